"""Hands each paced piece to every output, and follows it until it is confirmed."""

import asyncio
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator

from replay_console.core.batch import Batch
from replay_console.core.errors import DestinationError, ReplayError
from replay_console.core.events import Note
from replay_console.core.job.model import Job
from replay_console.core.outputs.base import Delivery
from replay_console.core.run.destinations import Lane
from replay_console.core.run.ledger import Ledger
from replay_console.core.system.units import counted


class Dispatcher:
    def __init__(
        self, job: Job, lanes: list[Lane], ledger: Ledger, end_run: Callable[[Exception], None]
    ) -> None:
        self._lanes = lanes
        self._ledger = ledger
        self._end_run = end_run
        self._errors_allowed = 0 if job.fail_fast else job.max_errors
        self._has_windows = job.window is not None
        self._answered = asyncio.Event()

    @property
    def most_rows(self) -> int:
        return min(lane.output.most_rows for lane in self._lanes)

    async def send(self, piece: Batch, lap_id: str) -> None:
        prepared = self._prepare(piece)
        if (last := self._last_tolerable(piece, prepared)) is None:
            await self._deliver(piece, prepared, lap_id)
            return
        for part in _up_to(piece, last, self._has_windows):
            await self._deliver(part, self._prepare(part), lap_id)

    async def _deliver(self, piece: Batch, prepared: list[tuple[Lane, Batch]], lap_id: str) -> None:
        deliveries = [
            (lane, Delivery(batch, f"{lap_id}.{lane.number:x}".encode(), self._settle, done=not batch))
            for lane, batch in prepared
        ]
        self._ledger.enter(piece, deliveries)
        for lane, delivery in deliveries:
            if not delivery.done and lane.counts.error is None:
                try:
                    await lane.output.send(delivery)
                except DestinationError as error:
                    self.lose(lane, error)
        self._settle()

    async def drain(self) -> None:
        """Wait for every answer that can still come."""
        while self._ledger.awaits_answers:
            self._answered.clear()
            await self._answered.wait()

    def lose(self, lane: Lane, error: DestinationError) -> None:
        """A required output takes the run with it, and so does the last one left."""
        if lane.counts.error is None:
            lane.counts.error = str(error)
            lane.is_last = all(other.counts.error for other in self._lanes)
            if lane.is_required:
                self._end_run(error)
            else:
                lane.output.context.note(
                    Note(f"Going on without output {lane.name!r}: {error}", warning=True)
                )
            self._settle()

    def _prepare(self, piece: Batch) -> list[tuple[Lane, Batch]]:
        return [(lane, lane.prepare(piece)) for lane in self._lanes if piece and not lane.is_left_behind]

    def _last_tolerable(self, piece: Batch, prepared: list[tuple[Lane, Batch]]) -> int | None:
        """The number of the record that passes the error limit, if this piece holds it."""
        if self._errors_allowed is None:
            return None
        tipping = self._ledger.failures_foreseen(piece, prepared)[
            max(self._errors_allowed - self._ledger.errors, 0) :
        ]
        return tipping[0] if tipping else None

    def _settle(self) -> None:
        self._answered.set()
        try:
            self._ledger.settle()
        except Exception as error:  # outputs call this, and a failure of ours is not theirs to handle
            self._end_run(error)
        allowed = self._errors_allowed
        if allowed is not None and self._ledger.errors > allowed:
            reason = f"after more than {counted(allowed, 'failure')}" if allowed else "at the first failure"
            self._end_run(ReplayError(f"stopped {reason}"))


def _up_to(piece: Batch, number: int, has_windows: bool) -> Iterator[Batch]:
    """As far as the record that ends the run. Inside a window there is no place to resume at."""
    if has_windows and 0 < (whole := bisect_left(piece.numbers or (), number)) < len(piece):
        yield piece.cut(0, whole)
        piece = piece.cut(whole, len(piece))
    rows = bisect_right(piece.numbers or (), number)
    last = piece[:rows].between(0, number + 1)
    next_window = piece.resumes[rows - 1] if rows and piece.resumes else None
    if has_windows and (next_window is None or next_window <= number):
        last.cursor_after = None
    yield last
