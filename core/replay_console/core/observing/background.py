"""The tasks that run beside the sending."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any


class Background:
    def __init__(self, end_run: Callable[[Exception], None]) -> None:
        self._end_run = end_run
        self._tasks: set[asyncio.Task[Any]] = set()

    def add(self, work: Coroutine[Any, Any, Any]) -> asyncio.Task[Any]:
        self._tasks.add(task := asyncio.create_task(work))
        return task

    async def watch(self, task: asyncio.Task[None], is_ready: asyncio.Event) -> None:
        """Return once it is ready. A failure before that is raised here, and a later one ends the run."""
        self._tasks.add(task)
        await asyncio.wait([task, self.add(is_ready.wait())], return_when=asyncio.FIRST_COMPLETED)
        if task.done():
            task.result()
        task.add_done_callback(self._report)

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        if self._tasks:
            await asyncio.wait(self._tasks)

    def _report(self, task: asyncio.Task[None]) -> None:
        if not task.cancelled() and isinstance(error := task.exception(), Exception):
            self._end_run(error)
