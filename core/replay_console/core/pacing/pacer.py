"""Cuts batches into what is due. It does no waiting and reads no clock: `now` is always given.

Every message has a place: its time at original timing, and a second after its predecessor's otherwise.
One anchor ties a place to a moment, and all due times derive from it, so oversleeping never adds up.
A pause, a step, a stall, a long gap and a change of pace only move the anchor.
"""

import sys
from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate

from replay_console.core.batch import Batch
from replay_console.core.cursor import NO_TIME
from replay_console.core.pacing.pace import Pace
from replay_console.core.system.units import MILLISECOND, SECOND

STALL = 100 * MILLISECOND  # later than this, a replay carries on from now instead of catching up


class Pacer:
    def __init__(self, pace: Pace, max_gap: int | None = None) -> None:
        self.pace = pace
        self.lateness = 0  # of the last piece
        self.max_lateness = 0
        self._max_gap = max_gap
        self._paused_at: int | None = None
        self._batch: Batch | None = None
        self._next = 0  # the first row of the batch not yet taken
        self._places: Sequence[int] = ()
        self._anchor = (NO_TIME, 0)  # a place, and the moment at which it is due
        self._last = (NO_TIME, 0)  # the same for the last message; NO_TIME makes the next one the first
        self._not_before = 0

    @property
    def is_paused(self) -> bool:
        return self._paused_at is not None

    @property
    def is_empty(self) -> bool:
        return self._batch is None

    def load(self, batch: Batch, now: int, *, was_awaited: bool = False) -> None:
        """`was_awaited` says that the batch did not exist until now, so it is not late."""
        self._batch, self._next = batch, 0
        self._lay_out()
        if (
            was_awaited
            and batch
            and not self.is_paused
            and not self.pace.is_flat_out
            and self._due(now) < now
        ):
            self._anchor = (self._places[0], now)

    def restart(self, not_before: int = 0) -> None:
        """Drop what is loaded. The next message is due at once, or at `not_before`."""
        self._batch, self._last, self._not_before = None, (NO_TIME, 0), not_before

    def pause(self, now: int) -> None:
        if self._paused_at is None:
            self._paused_at = now

    def resume(self, now: int) -> None:
        if self._paused_at is not None:
            rested, self._paused_at = now - self._paused_at, None
            self._anchor = (self._anchor[0], self._anchor[1] + rested)
            self._last = (self._last[0], self._last[1] + rested)
            self._not_before += rested if self._not_before else 0

    def change(self, pace: Pace, now: int) -> None:
        """The rest of the present gap passes at the new pace."""
        now = now if self._paused_at is None else self._paused_at
        same_kind = (pace.rate and self.pace.rate) or (pace.speed and self.pace.speed)
        if same_kind:
            self._anchor = (self._place_at(now), now)
        else:
            self._last = (NO_TIME, 0)
        self.pace = pace
        if not same_kind:
            self._lay_out()

    def next_due(self, now: int) -> int | None:
        """When the next message is due; None while paused or empty. A batch with no message never waits."""
        if self._batch is None or (self.is_paused and (self._batch or self._batch.failures)):
            return None
        return self._due(now) if self._batch else now

    def take(self, now: int, most_rows: int = sys.maxsize) -> Batch | None:
        """All that is due."""
        due = self.next_due(now)
        if self._batch is None or due is None or due > now:
            return None
        stop = min(self._next + most_rows, len(self._batch))
        if self.pace.is_flat_out or not self._batch:
            return self._cut(self._batch, stop)
        self.lateness = now - due
        self.max_lateness = max(self.max_lateness, self.lateness)
        place = self._places[self._next]
        if self.lateness > STALL:
            self._anchor = (place, now)
        stop = bisect_right(self._places, max(place, self._place_at(now)), self._next, stop)
        self._last = (self._places[stop - 1], self._moment_of(self._places[stop - 1]))
        return self._cut(self._batch, stop)

    def step(self, now: int) -> Batch | None:
        """The next message, whenever it is due. A resume then waits the whole gap that follows it."""
        if self._batch is None:
            return None
        self._paused_at = now
        if self._batch and not self.pace.is_flat_out:
            self._anchor = self._last = (self._places[self._next], now)
        return self._cut(self._batch, self._next + 1)

    def _cut(self, batch: Batch, stop: int) -> Batch:
        piece = batch.cut(self._next, stop)
        self._next = stop
        if stop >= len(batch):
            self._batch = None
        if piece:
            self._not_before = 0
        return piece

    def _lay_out(self) -> None:
        if not self._batch or self.pace.is_flat_out:
            return
        last = self._last[0]
        if self.pace.speed is None:
            first = (0 if last == NO_TIME else last + SECOND) - self._next * SECOND
            self._places = range(first, first + len(self._batch) * SECOND, SECOND)
        else:  # a record with an earlier stamp takes the place of the latest before it
            times = self._batch.times or [NO_TIME] * len(self._batch)
            self._places = list(accumulate(times, max, initial=last))[1:]

    def _due(self, now: int) -> int:
        if self.pace.is_flat_out:
            return max(now, self._not_before)
        place = self._places[self._next]
        if self._last[0] == NO_TIME:
            self._anchor = (place, max(now, self._not_before))
        elif self._max_gap is not None and self.pace.speed is not None:
            longest = self._last[1] + self._max_gap
            if self._moment_of(place) > longest:
                self._anchor = (place, longest)
        return self._moment_of(place)

    def _scale(self) -> tuple[int, int]:
        """Places pass `numerator` to every `denominator` nanoseconds."""
        scale = self.pace.speed or self.pace.rate
        assert scale is not None
        return scale.numerator, scale.denominator

    def _moment_of(self, place: int) -> int:
        numerator, denominator = self._scale()
        return self._anchor[1] - (self._anchor[0] - place) * denominator // numerator  # rounds up

    def _place_at(self, moment: int) -> int:
        numerator, denominator = self._scale()
        return self._anchor[0] + (moment - self._anchor[1]) * numerator // denominator
