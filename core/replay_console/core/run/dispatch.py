"""Hands each paced piece to every output, and follows it until it is confirmed."""

import asyncio
from collections.abc import Callable

from replay_console.core.batch import Batch
from replay_console.core.errors import DestinationError, ReplayError
from replay_console.core.events import Note
from replay_console.core.job.model import Job
from replay_console.core.outputs.base import Delivery, Output
from replay_console.core.run.confirmations import Confirmations, Deliveries
from replay_console.core.run.destinations import Destination
from replay_console.core.run.past_cursor import split_at_last_cursor
from replay_console.core.system.units import counted


class Dispatcher:
    def __init__(
        self,
        job: Job,
        destinations: list[Destination],
        confirmations: Confirmations,
        end_run: Callable[[Exception], None],
        on_send: Callable[[Output, Batch], None],
    ) -> None:
        self._destinations = destinations
        self._confirmations = confirmations
        self._end_run = end_run
        self._on_send = on_send
        self._errors_allowed = 0 if job.fail_fast else job.max_errors
        self._has_checkpoint = job.checkpoint is not None
        self._answered = asyncio.Event()

    @property
    def most_rows(self) -> int:
        return min(destination.output.most_rows for destination in self._destinations)

    async def send(self, piece: Batch, id_prefix: str) -> None:
        deliveries = self._prepare(piece, id_prefix)
        allowed = self._within_error_limit(piece, deliveries)
        for part in split_at_last_cursor(allowed) if self._has_checkpoint else [allowed]:
            await self._deliver(
                part, deliveries if part is piece else self._prepare(part, id_prefix), id_prefix
            )

    async def _deliver(self, piece: Batch, deliveries: Deliveries, id_prefix: str) -> None:
        self._confirmations.add(piece, deliveries, id_prefix)
        for destination, delivery in deliveries:
            if not delivery.done and destination.counts.error is None:
                self._on_send(destination.output, delivery.batch)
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
                text = f"Going on without output {destination.name!r}: {error}"
                destination.output.context.note(Note(text, warning=True))
            self._on_answer()

    def _prepare(self, piece: Batch, id_prefix: str) -> Deliveries:
        prepared = ((to, to.prepare(piece)) for to in self._destinations if piece and not to.is_given_up)
        return [
            (to, Delivery(batch, f"{id_prefix}.{to.number:x}".encode(), self._on_answer, done=not batch))
            for to, batch in prepared
        ]

    def _within_error_limit(self, piece: Batch, deliveries: Deliveries) -> Batch:
        if self._errors_allowed is None:
            return piece
        failed = self._confirmations.failures_before_sending(piece, deliveries)
        left = max(self._errors_allowed - self._confirmations.errors, 0)
        return _up_to(piece, failed[left]) if len(failed) > left else piece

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


def _up_to(piece: Batch, number: int) -> Batch:
    """As far as the record that ends the run."""
    rows = max((row + 1 for row in range(len(piece)) if piece.number(row) <= number), default=0)
    part = piece[:rows].between(0, number + 1)
    if part.resumes is not None:  # the record may lie inside a window, where there is no cursor
        part.resumes = [None if at is None or at > number + 1 else at for at in part.resumes]
        part.cursor_after = None
    return part
