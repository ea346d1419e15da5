"""Keeps a run's checkpoint current."""

import asyncio
from collections.abc import Awaitable, Callable

from msgspec.structs import replace

from replay_console.core.batch import Batch
from replay_console.core.cursor import Turn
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
        self._turns = list(file.saved.cursor.turns) if file.saved else []
        self._has_new_turn = False

    async def before_sending(self, piece: Batch) -> None:
        if piece.turn is not None:
            self._add(piece.turn)
        if piece and self._has_new_turn:
            self._has_new_turn = False
            await self.save()

    def _add(self, turn: Turn) -> None:
        turns, self._has_new_turn = self._turns, True
        while turns and turns[-1].end > turn.start:  # a resumed follow could not take these again
            turns.pop()
        if turns and turns[-1].file == turn.file:
            turn = replace(turns.pop(), end=turn.end)
        turns.append(turn)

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
            cursor = confirmed.cursor()
            self._turns = [turn for turn in self._turns if turn.end > cursor.number]
            cursor = replace(cursor, turns=list(self._turns))
            progress = confirmed._asdict() | {"cursor": cursor, "is_finished": is_finished}
            if progress != self._saved:
                if not is_synced:
                    await self._sync()
                await asyncio.to_thread(self._file.save, **progress)
                self._saved = progress
