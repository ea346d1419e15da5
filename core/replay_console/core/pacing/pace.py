"""A pace says when each message is due.

It gives every message a place: the record's own time at original timing, and otherwise one second more than
the message before it. `elapsed_at` and `place_at` convert between places and time spent playing.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

from replay_console.core.batch import Batch
from replay_console.core.cursor import NO_TIME
from replay_console.core.system.units import SECOND, format_duration


@dataclass(frozen=True)
class Pace:
    """Flat out, a steady rate, or the records' own timing. Any other pace is a subclass."""

    rate: Fraction | None = None  # messages per second
    speed: Fraction | None = None
    is_default: bool = False

    @property
    def is_flat_out(self) -> bool:
        return self.rate is None and self.speed is None

    @property
    def length(self) -> int | None:
        """A pace that has a length keeps to its timetable, whatever delays the run, and ends the run."""
        return None

    def rate_at(self, elapsed: int) -> float | None:
        return float(self.rate) if self.rate else None

    def places(self, batch: Batch, previous: int) -> Sequence[int]:
        """`previous` is the place of the message before the batch, or NO_TIME."""
        if self.speed is None:
            first = 0 if previous == NO_TIME else previous + SECOND
            return range(first, first + len(batch) * SECOND, SECOND)
        # A record that is stamped earlier than one before it is due together with that one.
        return batch.latest_times(previous)

    def elapsed_at(self, place: int) -> int:
        """The nanoseconds that it takes to play from place 0 to `place`, rounded up."""
        places, nanoseconds = self._ratio
        return -(-place * nanoseconds // places)

    def place_at(self, elapsed: int) -> int:
        """The last place that is due after so many nanoseconds."""
        places, nanoseconds = self._ratio
        return elapsed * places // nanoseconds

    @cached_property
    def _ratio(self) -> tuple[int, int]:
        scale = self.speed or self.rate
        assert scale is not None
        return scale.as_integer_ratio()

    def __str__(self) -> str:
        if self.speed is not None:
            return "at the original timing" + ("" if self.speed == 1 else f", {float(self.speed):g}x")
        if self.rate is None:
            return "flat out"
        interval = SECOND / self.rate
        if self.rate <= 1000 and interval.denominator == 1:
            return f"one message every {format_duration(int(interval))}"
        return f"at {float(self.rate):,.10g} messages/s"


def exactly(number: float) -> Fraction:
    """The number as it was typed: 0.1 is a tenth."""
    return Fraction(str(number))
