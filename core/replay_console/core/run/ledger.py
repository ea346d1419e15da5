"""The books of a run. Pieces are entered as they are sent, and counted in order once they are confirmed."""

from collections import deque
from collections.abc import Callable
from copy import copy
from dataclasses import dataclass
from typing import Any, NamedTuple

from replay_console.core.batch import OUT_OF_ORDER, UNSTAMPED, Batch
from replay_console.core.cursor import Cursor
from replay_console.core.errors import DestinationError
from replay_console.core.events import Event, Failure, FileReport
from replay_console.core.outcome import Summary
from replay_console.core.outputs.base import Delivery
from replay_console.core.run.dead_letters import DeadLetters, Kept
from replay_console.core.run.destinations import Lane

Deliveries = list[tuple[Lane, Delivery]]


class Confirmed(NamedTuple):
    """A place before which every record is confirmed, filtered, or failed for good."""

    cursor_after: Callable[[], Cursor]
    summary: Summary
    states: dict[str, Any]
    dead_letters: Kept | None


@dataclass
class _Verdict:
    """Which messages of a piece, by slot, fell short at some required output."""

    failed: set[int]
    unconfirmed: set[int]
    unsent: set[int]
    taken: set[int] | None  # by any output; None for all of them


class Ledger:
    def __init__(
        self,
        lanes: list[Lane],
        summary: Summary,
        dead_letters: DeadLetters,
        tell: Callable[[Event], None],
        end_run: Callable[[Exception], None],
        *,
        keeps_place: bool,
        files_end_first: bool,
    ) -> None:
        self.confirmed: Confirmed | None = None
        self.errors = 0  # of this run alone, counted as soon as they are known
        self.records_read = 0  # by the files that have ended
        self.unreadable = 0
        self.advanced: dict[str, int] = {}  # files that play on, with their records so far; for taking
        self._playing: set[str] = set()
        self._lanes = lanes
        self._summary = summary
        self._dead_letters = dead_letters
        self._tell = tell
        self._end_run = end_run
        self._keeps_place = keeps_place
        self._files_end_first = files_end_first  # a sort reads them all before it plays
        self._entries: deque[tuple[Batch, Deliveries]] = deque()

    @property
    def awaits_answers(self) -> bool:
        waiting = (
            lane for _, deliveries in self._entries for lane, delivery in deliveries if not delivery.done
        )
        return any(lane.counts.error is None for lane in waiting)

    def failures_foreseen(self, piece: Batch, prepared: list[tuple[Lane, Batch]]) -> list[int]:
        """The numbers of the records of a piece that have failed before anything is sent, in order."""
        failures = (one for lane, batch in prepared if self._decides(lane) for one in batch.failures)
        by_slot = {failure.slot: failure.number for failure in failures}
        return sorted([failure.number for failure in piece.failures] + list(by_slot.values()))

    def enter(self, piece: Batch, deliveries: Deliveries) -> None:
        self.errors += len(self.failures_foreseen(piece, [(lane, one.batch) for lane, one in deliveries]))
        self.errors += sum(isinstance(report, FileReport) and bool(report.error) for report in piece.reports)
        self._entries.append((piece, deliveries))

    def settle(self) -> None:
        """Count the oldest pieces, as far as they are answered."""
        while self._entries:
            piece, deliveries = self._entries[0]
            if not all(delivery.done or lane.is_left_behind for lane, delivery in deliveries):
                return
            self._entries.popleft()
            self._count(piece, deliveries)
            self._report(piece)
            if self._keeps_place and piece.cursor_after is not None:
                self.keep_place(piece.cursor_after)

    def close(self) -> None:
        """Count what is left as it stands. The confirmed place stays where it is."""
        self.settle()
        while self._entries:
            self._count(*self._entries.popleft())
        self._summary.files += len(self._playing)
        self._playing.clear()

    def keep_place(self, cursor_after: Callable[[], Cursor]) -> None:
        states = {lane.name: lane.state for lane in self._lanes}
        self.confirmed = Confirmed(cursor_after, self.summary(), states, self._dead_letters.kept)

    def summary(self) -> Summary:
        """A copy of the counts. Any thread may ask."""
        summary = copy(self._summary)
        summary.total = summary.success + summary.failed
        summary.outputs = {lane.name: copy(lane.counts) for lane in self._lanes}
        for lane in self._lanes:
            summary.outputs[lane.name].resent += lane.output.resent
            summary.resent += lane.output.resent
            summary.out_of_order += lane.output.late
        return summary

    def _decides(self, lane: Lane) -> bool:
        """Whether the run's own counts follow this output. With none required, all that are left decide."""
        return lane.is_required or not (lane.is_left_behind or any(one.is_required for one in self._lanes))

    def _count(self, piece: Batch, deliveries: Deliveries) -> None:
        summary = self._summary
        verdict = _Verdict(set(), set(), set(), set())
        errors: dict[int, str] = {}
        for lane, delivery in deliveries:
            label = f"{lane.name}: " if len(self._lanes) > 1 else ""
            for failure in self._count_lane(lane, delivery, verdict):
                earlier = f"{errors[failure.slot]}; " if failure.slot in errors else ""
                errors[failure.slot] = earlier + label + failure.error
        # As the outputs were given them, so that playing the dead letters takes the same way again.
        failures = piece.failures + [piece.failure(slot, error) for slot, error in errors.items()]
        if failures:
            self._fail(sorted(failures, key=lambda failure: failure.number))
        self.unreadable += len(piece.failures)

        short = verdict.failed | verdict.unconfirmed | verdict.unsent
        untaken = set() if verdict.taken is None else set(range(len(piece))) - verdict.taken - short
        missing = short | untaken
        summary.success += len(piece) - len(missing)
        summary.bytes += piece.size - sum(len(piece.payloads[slot]) for slot in missing)
        summary.failed += len(piece.failures) + len(verdict.failed)
        summary.unconfirmed += len(verdict.unconfirmed - verdict.failed)
        summary.filtered += len(piece.filtered) + len(untaken)
        if piece.stamp_flags is not None:
            summary.unstamped += piece.stamp_flags.count(UNSTAMPED)
            summary.out_of_order += piece.stamp_flags.count(OUT_OF_ORDER)
        if piece and not self._files_end_first:
            self._playing.add(piece.origins[-1].name)
            self.advanced[piece.origins[-1].name] = piece.ordinals[-1] + 1

    def _count_lane(self, lane: Lane, delivery: Delivery, verdict: _Verdict) -> list[Failure]:
        batch, counts = delivery.batch, lane.counts
        slots = batch.slots or ()
        refused = [batch.failure(index, error) for index, error in delivery.refused.items()]
        failures = batch.failures + refused
        answered, sent = delivery.answered, max(delivery.sent, delivery.answered)
        refused_in_answered = [index for index in delivery.refused if index < answered]
        counts.success += answered - len(refused_in_answered)
        counts.bytes += (batch if answered == len(batch) else batch[:answered]).size
        counts.bytes -= sum(len(batch.payloads[index]) for index in refused_in_answered)
        counts.failed += len(failures)
        counts.filtered += len(batch.filtered)
        counts.unconfirmed += sum(index not in delivery.refused for index in range(answered, sent))
        if delivery.done and batch:
            lane.state = delivery.state

        if verdict.taken is not None:
            verdict.taken = verdict.taken.union(slots) if batch.filtered else None
        if self._decides(lane):
            verdict.failed.update(failure.slot for failure in failures)
            verdict.unconfirmed.update(slots[answered:sent])
            verdict.unsent.update(slots[sent:])
            self.errors += len(refused)
        return failures

    def _fail(self, failures: list[Failure]) -> None:
        try:
            self._dead_letters.write(failures)
        except DestinationError as error:
            self._keeps_place = False  # a resumed run must meet these records again
            self._end_run(error)
        for failure in failures:
            self._tell(failure)

    def _report(self, piece: Batch) -> None:
        for report in piece.reports:
            if isinstance(report, FileReport):
                self._playing.discard(report.file)
                self.advanced.pop(report.file, None)
                self.records_read += report.records
                self._summary.files += 1
                self._summary.failed_files += report.state == "failed"
            self._tell(report)
