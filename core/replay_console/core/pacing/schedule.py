"""When messages would be due if nothing disturbed the run, for previews and estimates."""

from collections.abc import Sequence
from itertools import accumulate, pairwise

from replay_console.core.batch import Batch
from replay_console.core.cursor import NO_TIME
from replay_console.core.pacing.pace import Pace
from replay_console.core.system.units import SECOND


class Schedule:
    def __init__(self, pace: Pace, max_gap: int | None) -> None:
        self.count = 0
        self.length = 0  # nanoseconds from the first message to the last
        self._pace = pace
        self._max_gap = float("inf") if max_gap is None else max_gap
        self._latest = NO_TIME

    def add(self, batch: Batch) -> Sequence[int]:
        """For each message, the nanoseconds since the first one of all."""
        first, self.count = self.count, self.count + len(batch)
        if self._pace.rate is not None:
            interval = float(SECOND / self._pace.rate)
            dues = [round(number * interval) for number in range(first, self.count)]
        elif self._pace.speed is not None and batch.times:
            speed = float(self._pace.speed)
            latest = list(accumulate(batch.times, max, initial=self._latest))
            gaps = (
                0 if a == NO_TIME else round(min((b - a) / speed, self._max_gap)) for a, b in pairwise(latest)
            )
            dues, self._latest = list(accumulate(gaps, initial=self.length))[1:], latest[-1]
        else:
            dues = [self.length] * len(batch)
        self.length = dues[-1] if dues else self.length
        return dues
