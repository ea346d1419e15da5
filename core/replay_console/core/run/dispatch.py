"""Hands each paced piece to every output, and follows it until it is confirmed."""

import asyncio
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator

from replay_console.core.batch import Batch
from replay_console.core.errors import DestinationError, ReplayError
from replay_console.core.events import Note
from replay_console.core.job.model import Job
from replay_console.core.outputs.base import Delivery
from replay_console.core.run.confirmations import Confirmations
from replay_console.core.run.destinations import Destination
from replay_console.core.system.units import counted


class Dispatcher:
    def __init__(
        self,
        job: Job,
        destinations: list[Destination],
        confirmations: Confirmations,
        end_run: Callable[[Exception], None],
    ) -> None:
        self._destinations = destinations
        self._confirmations = confirmations
        self._end_run = end_run
        self._errors_allowed = 0 if job.fail_fast else job.max_errors
        self._has_windows = job.window is not None
        self._answered = asyncio.Event()

    @property
    def most_rows(self) -> int:
        return min(destination.output.most_rows for destination in self._destinations)

    async def send(self, piece: Batch, id_prefix: str) -> None:
        prepared = self._prepare(piece)
        if (last := self._first_over_limit(piece, prepared)) is None:
            await self._deliver(piece, prepared, id_prefix)
            return
        for part in _up_to(piece, last, self._has_windows):
            await self._deliver(part, self._prepare(part), id_prefix)

    async def _deliver(self, piece: Batch, prepared: list[tuple[Destination, Batch]], id_prefix: str) -> None:
        deliveries = [
            (
                destination,
                Delivery(
                    batch, f"{id_prefix}.{destination.number:x}".encode(), self._on_answer, done=not batch
                ),
            )
            for destination, batch in prepared
        ]
        self._confirmations.add(piece, deliveries)
        for destination, delivery in deliveries:
            if not delivery.done and destination.counts.error is None:
                try:
                    await destination.output.send(delivery)
                except DestinationError as error:
                    self.lose(destination, error)
        self._on_answer()

    async def drain(self) -> None:
        """Wait for every answer that can still come."""
        while self._confirmations.awaits_answers:
            self._answered.clear()
            await self._answered.wait()

    def lose(self, destination: Destination, error: DestinationError) -> None:
        """Losing a required output, or the last one left, ends the run."""
        if destination.counts.error is None:
            destination.counts.error = str(error)
            destination.is_last = all(other.counts.error for other in self._destinations)
            if destination.is_required:
                self._end_run(error)
            else:
                destination.output.context.note(
                    Note(f"Going on without output {destination.name!r}: {error}", warning=True)
                )
            self._on_answer()

    def _prepare(self, piece: Batch) -> list[tuple[Destination, Batch]]:
        return [
            (destination, destination.prepare(piece))
            for destination in self._destinations
            if piece and not destination.is_given_up
        ]

    def _first_over_limit(self, piece: Batch, prepared: list[tuple[Destination, Batch]]) -> int | None:
        """The number of the record that passes the error limit, if this piece holds it."""
        if self._errors_allowed is None:
            return None
        beyond_limit = self._confirmations.failures_before_sending(piece, prepared)[
            max(self._errors_allowed - self._confirmations.errors, 0) :
        ]
        return beyond_limit[0] if beyond_limit else None

    def _on_answer(self) -> None:
        self._answered.set()
        try:
            self._confirmations.count_answered()
        except Exception as error:  # outputs call this, and a failure of ours is not theirs to handle
            self._end_run(error)
        allowed = self._errors_allowed
        if allowed is not None and self._confirmations.errors > allowed:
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
