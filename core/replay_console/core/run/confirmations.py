"""Keeps each piece from when it is sent until it is answered, and then counts it, in order."""

from collections import deque
from collections.abc import Callable, Iterable
from copy import copy
from dataclasses import dataclass
from typing import Any, NamedTuple

from replay_console.core.batch import OUT_OF_ORDER, UNSTAMPED, Batch
from replay_console.core.cursor import Cursor
from replay_console.core.errors import DestinationError
from replay_console.core.events import Event, Failure, FileReport
from replay_console.core.outcome import Summary
from replay_console.core.outputs.base import Delivery
from replay_console.core.run.dead_letters import dead_letter
from replay_console.core.run.destinations import Destination
from replay_console.core.run.fault_log import fault_counts, fault_lines, happened
from replay_console.core.run.past_cursor import PastCursor
from replay_console.core.run.resumable_log import Kept, ResumableLog

Deliveries = list[tuple[Destination, Delivery]]


class Confirmed(NamedTuple):
    """A position before which every record is confirmed, filtered, or failed for good, as in a Checkpoint."""

    cursor: Callable[[], Cursor]  # it is worked out only when it is saved
    past_cursor: PastCursor
    summary: Summary
    outputs: dict[str, Any]
    dead_letters: Kept | None
    fault_log: Kept | None


@dataclass
class _Undelivered:
    """Which messages of a piece, by slot, some required output did not confirm."""

    failed: set[int]
    unconfirmed: set[int]
    unsent: set[int]
    taken: set[int] | None  # by any output; None for all of them


class Confirmations:
    def __init__(
        self,
        destinations: list[Destination],
        summary: Summary,
        dead_letters: ResumableLog,
        fault_log: ResumableLog,
        tell: Callable[[Event], None],
        end_run: Callable[[Exception], None],
        *,
        tracks_position: bool,
        counts_past_cursor: bool,
        files_end_first: bool,
    ) -> None:
        self.confirmed: Confirmed | None = None
        self.errors = 0  # of this run alone, counted as soon as they are known
        self.records_read = 0  # by the files that have ended
        self.unreadable = 0
        self.advanced: dict[str, int] = {}  # unfinished files and their records so far; the meter clears it
        self._playing: set[str] = set()
        self._destinations = destinations
        self._summary = summary
        self._dead_letters = dead_letters
        self._fault_log = fault_log
        self._tell = tell
        self._end_run = end_run
        self._tracks_position = tracks_position
        self._counts_past_cursor = counts_past_cursor
        self._confirmed_prefix = ""  # of the ids at the confirmed cursor; a seek changes it
        self._files_end_first = files_end_first  # a sort reads them all before it plays
        self._pending: deque[tuple[Batch, Deliveries, str]] = deque()

    @property
    def awaits_answers(self) -> bool:
        waiting = (to for _, deliveries, _ in self._pending for to, one in deliveries if not one.done)
        return any(to.counts.error is None for to in waiting)

    def failures_before_sending(self, piece: Batch, deliveries: Deliveries) -> list[int]:
        """The numbers of the records of a piece that have failed before anything is sent, in order."""
        counted = (delivery.batch for to, delivery in deliveries if self._counts_for_run(to))
        by_slot = {failure.slot: failure.number for batch in counted for failure in batch.failures}
        return sorted([failure.number for failure in piece.failures] + list(by_slot.values()))

    def add(self, piece: Batch, deliveries: Deliveries, id_prefix: str) -> None:
        self.errors += len(self.failures_before_sending(piece, deliveries)) + len(piece.failed_files)
        self._pending.append((piece, deliveries, id_prefix))

    def count_answered(self) -> None:
        """Count the oldest pieces, up to the first that still awaits an answer."""
        while self._pending:
            piece, deliveries, id_prefix = self._pending[0]
            if not all(delivery.done or destination.is_given_up for destination, delivery in deliveries):
                return
            self._pending.popleft()
            self._count(piece, deliveries)
            self._report(piece)
            if self._tracks_position:
                self._advance(piece, id_prefix)

    def close(self) -> None:
        """Count what is left as it stands. The confirmed position stays where it is."""
        self.count_answered()
        while self._pending:
            self._count(*self._pending.popleft()[:2])
        self._summary.files += len(self._playing)
        self._playing.clear()
        if self.confirmed is not None:
            saved = self.confirmed.outputs
            states = {one.name: one.output.state_at_end(saved[one.name]) for one in self._destinations}
            self.confirmed = self.confirmed._replace(outputs=states)

    def confirm_position(self, cursor_after: Callable[[], Cursor], past: PastCursor, id_prefix: str) -> None:
        self._confirmed_prefix = id_prefix
        states = {destination.name: destination.state for destination in self._destinations}
        self.confirmed = Confirmed(
            cursor_after, past, self.summary(), states, self._dead_letters.kept, self._fault_log.kept
        )

    def summary(self) -> Summary:
        """A copy of the counts. Any thread may ask."""
        summary = copy(self._summary)
        summary.total = summary.success + summary.failed
        summary.outputs = {destination.name: copy(destination.counts) for destination in self._destinations}
        for destination in self._destinations:
            output, counts = destination.output, summary.outputs[destination.name]
            summary.gaps += output.gaps * destination.is_required
            for total in (summary, counts):
                total.resent += output.resent
                total.out_of_order += output.late
                total.evicted += output.evicted
        return summary

    def _advance(self, piece: Batch, id_prefix: str) -> None:
        if piece.cursor_after is not None:
            self.confirm_position(piece.cursor_after, PastCursor(), id_prefix)
        elif (last := self.confirmed) and self._counts_past_cursor and id_prefix == self._confirmed_prefix:
            self.confirm_position(last.cursor, last.past_cursor.plus(piece), id_prefix)

    def _counts_for_run(self, destination: Destination) -> bool:
        """Whether the run's own counts follow this output. If none is required, all that still work do."""
        any_required = any(one.is_required for one in self._destinations)
        return destination.is_required if any_required else not destination.is_given_up

    def _count(self, piece: Batch, deliveries: Deliveries) -> None:
        summary = self._summary
        undelivered = _Undelivered(set(), set(), set(), set())
        errors: dict[int, str] = {}
        for destination, delivery in deliveries:
            label = f"{destination.name}: " if len(self._destinations) > 1 else ""
            for failure in self._count_destination(destination, delivery, undelivered):
                earlier = f"{errors[failure.slot]}; " if failure.slot in errors else ""
                errors[failure.slot] = earlier + label + failure.error
        # Dead letters hold messages from before routing, so that playing them routes them again.
        failures = piece.failures + [piece.failure(slot, error) for slot, error in errors.items()]
        failures.sort(key=lambda failure: failure.number)
        self._write(self._dead_letters, map(dead_letter, failures))
        for failure in failures:
            self._tell(failure)
        self.unreadable += len(piece.failures)

        short = undelivered.failed | undelivered.unconfirmed | undelivered.unsent
        untaken = set() if undelivered.taken is None else set(range(len(piece))) - undelivered.taken - short
        withheld = {slot for _, delivery in deliveries for slot in delivery.batch.withheld} - short
        untaken -= withheld
        missing = short | untaken | withheld
        if piece.faults is not None:
            faults = happened(piece, undelivered.failed, undelivered.unsent | untaken)
            summary.faults = fault_counts(summary.faults, faults)
            self._write(self._fault_log, fault_lines(piece, faults))
        summary.success += len(piece) - len(missing)
        summary.bytes += piece.size - sum(map(piece.sizes.__getitem__, missing))
        summary.failed += len(piece.failures) + len(undelivered.failed)
        summary.unconfirmed += len(undelivered.unconfirmed - undelivered.failed)
        summary.filtered += len(piece.filtered) + len(untaken)
        if piece.stamp_flags is not None:
            summary.unstamped += piece.stamp_flags.count(UNSTAMPED)
            summary.out_of_order += piece.stamp_flags.count(OUT_OF_ORDER)
        if piece and not self._files_end_first:
            self._playing.add(piece.origins[-1].name)
            self.advanced[piece.origins[-1].name] = piece.ordinals[-1] + 1

    def _count_destination(
        self, destination: Destination, delivery: Delivery, undelivered: _Undelivered
    ) -> list[Failure]:
        batch, counts = delivery.batch, destination.counts
        slots = batch.slots or ()
        refused = [batch.failure(index, error) for index, error in delivery.refused.items()]
        failures = batch.failures + refused
        answered, sent = delivery.answered, max(delivery.sent, delivery.answered)
        refused_in_answered = [index for index in delivery.refused if index < answered]
        counts.success += answered - len(refused_in_answered)
        counts.bytes += (batch if answered == len(batch) else batch[:answered]).size
        counts.bytes -= sum(map(batch.sizes.__getitem__, refused_in_answered))
        counts.failed += len(failures)
        counts.filtered += len(batch.filtered)
        counts.unconfirmed += sum(index not in delivery.refused for index in range(answered, sent))
        if delivery.done and batch:
            destination.state = delivery.state

        if undelivered.taken is not None:
            undelivered.taken = undelivered.taken.union(slots) if batch.filtered else None
        if self._counts_for_run(destination):
            undelivered.failed.update(failure.slot for failure in failures)
            undelivered.unconfirmed.update(slots[answered:sent])
            undelivered.unsent.update(slots[sent:])
            self.errors += len(refused)
        return failures

    def _write(self, log: ResumableLog, lines: Iterable[bytes]) -> None:
        try:
            log.write(lines)
        except DestinationError as error:
            self._tracks_position = False  # a resumed run must meet these records again
            self._end_run(error)

    def _report(self, piece: Batch) -> None:
        for report in piece.reports:
            if isinstance(report, FileReport):
                self._playing.discard(report.file)
                self.advanced.pop(report.file, None)
                self.records_read += report.records
                self._summary.files += 1
                self._summary.failed_files += report.state == "failed"
            else:
                self._summary.gaps += report.is_gap
            self._tell(report)
