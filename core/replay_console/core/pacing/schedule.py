"""When messages would be due if nothing disturbed the run, for previews and estimates."""

import math
from collections.abc import Sequence
from itertools import accumulate, pairwise

from replay_console.core.batch import Batch
from replay_console.core.cursor import NO_TIME
from replay_console.core.pacing.pace import Pace


class Schedule:
    def __init__(self, pace: Pace, max_gap: int | None) -> None:
        self.count = 0
        self.length = 0  # nanoseconds from the first message to the last
        self._pace = pace
        self._max_gap = math.inf if max_gap is None or pace.speed is None else max_gap
        self._last_place = NO_TIME

    def add(self, batch: Batch) -> Sequence[int]:
        """For each message, the nanoseconds since the first one of all."""
        self.count += len(batch)
        if self._pace.is_flat_out or not batch:
            return [self.length] * len(batch)
        places = self._pace.places(batch, self._last_place)
        first = next((place for place in (self._last_place, *places) if place != NO_TIME), 0)
        elapsed = map(self._pace.elapsed_at, (max(place, first) for place in (first, *places)))
        gaps = (int(min(later - earlier, self._max_gap)) for earlier, later in pairwise(elapsed))
        dues = list(accumulate(gaps, initial=self.length))[1:]
        self._last_place, self.length = places[-1], dues[-1]
        return dues
