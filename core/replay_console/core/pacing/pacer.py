"""Cuts batches into what is due. It does no waiting and reads no clock: `now` is always given.

Every due time is computed from one origin, the moment at which place 0 is due, so oversleeping never adds up.
A pause, a step, a stall, a long gap and a change of pace only move the origin.
"""

import sys
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import accumulate, compress

from replay_console.core.batch import Batch
from replay_console.core.cursor import NO_TIME
from replay_console.core.pacing.pace import Pace
from replay_console.core.system.units import MILLISECOND, SECOND

STALL = 100 * MILLISECOND  # later than this, a replay carries on from now instead of catching up


class Pacer:
    def __init__(self, pace: Pace, max_gap: int | None = None, duration: int | None = None) -> None:
        self.pace = pace
        self.marks_dues = False  # fill in `Batch.dues`
        self.lateness = 0  # of the last piece
        self.max_lateness = 0
        self.missed = 0  # messages of a timetable that there was no time to send
        self.ends_at: int | None = None
        self._duration = duration
        self._max_gap = max_gap
        self._delayed: list[int] = []  # rows of the batch
        self._loaded_at = 0
        self._delay_ended = 0  # what waited behind a delayed message is late only from then
        self._paused_at: int | None = None
        self._batch: Batch | None = None
        self._next = 0  # the first row of the batch not yet taken
        self._places: Sequence[int] = ()  # of the rows from `_placed_from` on
        self._placed_from = 0
        self._origin = 0
        self._last_place = NO_TIME  # of the last message; NO_TIME makes the next one the first
        self._last_due = 0
        self._not_before = 0

    @property
    def is_paused(self) -> bool:
        return self._paused_at is not None

    @property
    def is_empty(self) -> bool:
        return self._batch is None

    @property
    def waiting(self) -> tuple[Batch, int] | None:
        """The batch that holds the next message, and its row."""
        return (self._batch, self._next) if self._batch else None

    def start(self, now: int) -> None:
        """The duration and a timetable count from here."""
        self._origin = self.playing_time(now)
        self.ends_at = None if self._duration is None else self._origin + self._duration

    def playing_time(self, now: int) -> int:
        """The present moment, which stands still during a pause."""
        return now if self._paused_at is None else self._paused_at

    def planned_rate(self, now: int) -> float | None:
        return self.pace.rate_at(self.playing_time(now) - self._origin)

    def is_over(self, now: int) -> bool:
        """Whether the duration has passed. What was due before its end may still be a little late."""
        if self.ends_at is None or self.is_paused or now < self.ends_at:
            return False
        if self.pace.is_flat_out or now >= self.ends_at + STALL:
            return True
        return bool(self._batch) and self._due(now) >= self.ends_at

    def load(self, batch: Batch, now: int, *, was_awaited: bool = False) -> None:
        """`was_awaited` says that the batch did not exist until now, so it is not late."""
        self._batch, self._next, self._loaded_at = batch, 0, now
        self._delayed = list(compress(range(len(batch)), batch.delays or ()))
        self._place_rows()
        is_running = not (self.is_paused or self.pace.is_flat_out)
        if was_awaited and batch and is_running and self._due(now) < now:
            self._go_on_from(now)

    def restart(self, now: int, wait: int = 0) -> None:
        """Drop what is loaded. The next message is due after `wait`, or that much later in a timetable."""
        self._batch = None
        if self.pace.length is None:
            self._last_place, self._not_before = NO_TIME, now + wait if wait else 0
        else:
            self._postpone(wait)

    def pause(self, now: int) -> None:
        if self._paused_at is None:
            self._paused_at = now

    def resume(self, now: int) -> None:
        if self._paused_at is not None:
            paused_for, self._paused_at = now - self._paused_at, None
            self._postpone(paused_for)

    def change(self, pace: Pace, now: int) -> None:
        """The rest of the present gap passes at the new pace."""
        now = self.playing_time(now)
        old, self.pace = self.pace, pace
        if (pace.rate and old.rate) or (pace.speed and old.speed):
            self._origin = now - pace.elapsed_at(old.place_at(now - self._origin))
        else:
            self._last_place = NO_TIME
            self._place_rows()

    def next_due(self, now: int) -> int | None:
        """When the next message is due; None while paused or empty. A batch with no message never waits."""
        if self._batch is None or (self.is_paused and (self._batch or self._batch.failures)):
            return None
        return self._leaves_at(self._next, now) if self._batch else now

    def take(self, now: int, most_rows: int = sys.maxsize) -> Batch | None:
        """All that is due."""
        due = self.next_due(now)
        if self._batch is None or due is None or due > now:
            return None
        stop = min(self._next + most_rows, len(self._batch))
        if not self._batch:
            return self._cut(self._batch, stop)
        if self._delay_of(self._next):
            self._delay_ended = due
        if not self.pace.is_flat_out:
            self.lateness = now - max(due, self._delay_ended)
            self.max_lateness = max(self.max_lateness, self.lateness)
            if self.lateness > STALL:
                self.missed += self._go_on_from(now)
        later_delayed = self._delayed[
            bisect_right(self._delayed, self._next) : bisect_left(self._delayed, stop)
        ]
        stop = next((row for row in later_delayed if self._leaves_at(row, now) > now), stop)
        if self.pace.is_flat_out:
            return self._cut(self._batch, stop)
        until = now if self.ends_at is None else min(now, self.ends_at - 1)
        reached = max(self._next_place, self.pace.place_at(until - self._origin))
        offset = self._placed_from
        count = bisect_right(self._places, reached, self._next - offset, stop - offset)
        self._last_place = self._places[count - 1]
        self._last_due = self._origin + self.pace.elapsed_at(self._last_place)
        dues = self._dues(due, offset + count) if self.marks_dues else None
        piece = self._cut(self._batch, offset + count)
        piece.dues = dues
        return piece

    def _dues(self, first: int, stop: int) -> list[int]:
        """After a stall, only `first` is from before the origin moved. A deliberate delay is added."""
        places = self._places[self._next + 1 - self._placed_from : stop - self._placed_from]
        dues = [self._origin + elapsed for elapsed in map(self.pace.elapsed_at, places)]
        if self._delayed:
            dues = [due + self._delay_of(row) for row, due in enumerate(dues, self._next + 1)]
        return list(accumulate(dues, max, initial=max(first, self._delay_ended)))

    def step(self, now: int) -> Batch | None:
        """The next message, whenever it is due. A resume then waits the whole gap that follows it."""
        if self._batch is None:
            return None
        self.resume(now)
        self.pause(now)
        if self._batch and not self.pace.is_flat_out:
            if self.pace.length is None:
                self._go_on_from(now)
            self._last_place, self._last_due = self._next_place, now
        return self._cut(self._batch, self._next + 1)

    def _cut(self, batch: Batch, stop: int) -> Batch:
        piece = batch.cut(self._next, stop)
        self._next = stop
        if stop >= len(batch):
            self._batch = None
        if piece:
            self._not_before = 0
        return piece

    def _place_rows(self) -> None:
        if self._batch and not self.pace.is_flat_out:
            rest = self._batch[self._next :] if self._next else self._batch
            self._places, self._placed_from = self.pace.places(rest, self._last_place), self._next

    @property
    def _next_place(self) -> int:
        return self._places[self._next - self._placed_from]

    def _go_on_from(self, now: int) -> int:
        """Make the next message due now. A timetable skips places instead of moving; returns how many."""
        if self.pace.length is None:
            self._origin = now - self.pace.elapsed_at(self._next_place)
            return 0
        skipped = max(self.pace.place_at(now - self._origin) - self._next_place, 0) // SECOND
        self._last_place = self._next_place + (skipped - 1) * SECOND
        self._place_rows()
        return skipped

    def _postpone(self, nanoseconds: int) -> None:
        self._origin += nanoseconds
        self._last_due += nanoseconds
        self._not_before += nanoseconds if self._not_before else 0
        self.ends_at = self.ends_at and self.ends_at + nanoseconds

    def _delay_of(self, row: int) -> int:
        return self._batch.delays[row] if self._batch and self._batch.delays else 0

    def _leaves_at(self, row: int, now: int) -> int:
        """A delay counts from when the message was due. Flat out, that is when its batch was loaded."""
        due, delay = self._due(now), self._delay_of(row)
        if self.pace.is_flat_out:
            return max(self._loaded_at, self._not_before) + delay if delay else due
        return self._origin + self.pace.elapsed_at(self._places[row - self._placed_from]) + delay

    def _due(self, now: int) -> int:
        if self.pace.is_flat_out:
            return max(now, self._not_before)
        elapsed = self.pace.elapsed_at(self._next_place)
        if self._last_place == NO_TIME and self.pace.length is None:
            first_due = self._loaded_at if self._delay_of(self._next) else now
            self._origin = max(first_due, self._not_before) - elapsed
        elif self._max_gap is not None and self.pace.speed is not None:
            self._origin = min(self._origin, self._last_due + self._max_gap - elapsed)
        return self._origin + elapsed
