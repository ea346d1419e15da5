"""Keeps a run's checkpoint current."""

import asyncio
from collections.abc import Awaitable, Callable

from replay_console.core.run.checkpoint import CheckpointFile
from replay_console.core.run.confirmations import Confirmed

_SHORTEST_PAUSE = 0.1  # seconds


class CheckpointSaver:
    def __init__(
        self,
        file: CheckpointFile,
        confirmed: Callable[[], Confirmed | None],
        sync: Callable[[], Awaitable[None]],
    ) -> None:
        self._file = file
        self._confirmed = confirmed
        self._sync = sync
        self._saved: object = None
        self._lock = asyncio.Lock()

    async def save_repeatedly(self) -> None:
        """Spends at most a fifth of the time on saving."""
        loop = asyncio.get_running_loop()
        while True:
            began = loop.time()
            await self.save()
            await asyncio.sleep(max(_SHORTEST_PAUSE, 4 * (loop.time() - began)))

    async def save(self, *, is_finished: bool = False, is_synced: bool = False) -> None:
        async with self._lock:
            if (confirmed := self._confirmed()) is None:
                return
            progress = confirmed._asdict() | {"cursor": confirmed.cursor(), "is_finished": is_finished}
            if progress != self._saved:
                if not is_synced:
                    await self._sync()
                await asyncio.to_thread(self._file.save, **progress)
                self._saved = progress
