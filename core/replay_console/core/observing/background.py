"""The tasks that run beside the sending."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any


class Background:
    def __init__(self, end_run: Callable[[Exception], None]) -> None:
        self._end_run = end_run
        self._tasks: list[asyncio.Task[None]] = []

    async def start(self, work: Coroutine[Any, Any, None], is_ready: asyncio.Event) -> asyncio.Task[None]:
        """Return once it is ready. A failure before that is raised here, and a later one ends the run."""
        task, readiness = asyncio.create_task(work), asyncio.create_task(is_ready.wait())
        self._tasks += [task, readiness]  # type: ignore[list-item]
        await asyncio.wait([task, readiness], return_when=asyncio.FIRST_COMPLETED)
        if task.done():
            task.result()
        task.add_done_callback(self._report)
        return task

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        if self._tasks:
            await asyncio.wait(self._tasks)

    def _report(self, task: asyncio.Task[None]) -> None:
        if not task.cancelled() and isinstance(error := task.exception(), Exception):
            self._end_run(error)
