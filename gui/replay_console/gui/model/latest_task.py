"""A background task that is cancelled when the next one starts."""

import asyncio
from collections.abc import Coroutine
from typing import Any


class LatestTask:
    def __init__(self) -> None:
        self._task: asyncio.Task[None] | None = None

    @property
    def is_busy(self) -> bool:
        return self._task is not None and not (self._task.done() or self._task.cancelling())

    def start(self, work: Coroutine[Any, Any, None]) -> None:
        self.cancel()
        self._task = asyncio.ensure_future(work)
        self._task.add_done_callback(_raise_any_bug)

    def cancel(self) -> None:
        if self._task:
            self._task.cancel()

    def forget(self) -> None:
        """Called by the task as it ends, so that those whom it then tells do not find it busy."""
        self._task = None

    async def ended(self) -> None:
        if self._task:
            await asyncio.wait([self._task])


def _raise_any_bug(task: asyncio.Task[None]) -> None:
    if not task.cancelled():
        task.result()
