"""A job's pace is one choice of three: flat out, a steady rate, or the records' own timing."""

from dataclasses import dataclass
from fractions import Fraction

from replay_console.core.errors import JobError
from replay_console.core.job.model import DEFAULT_INTERVAL, Job
from replay_console.core.system.units import SECOND, format_duration, parse_duration


@dataclass(frozen=True)
class Pace:
    rate: Fraction | None = None  # messages per second
    speed: Fraction | None = None
    is_default: bool = False

    @property
    def is_flat_out(self) -> bool:
        return self.rate is None and self.speed is None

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


def pace_of(job: Job, *, is_timed: bool, only_files: bool) -> Pace:
    if job.rate is not None:
        return Pace(rate=exactly(job.rate))
    if job.interval is not None:
        interval = parse_duration(job.interval, "interval")
        return Pace(rate=Fraction(SECOND, interval) if interval else None)
    if job.speed is not None and not is_timed:
        raise JobError("--speed needs --timestamp or --timestamp-pattern; without one, use --rate", "speed")
    if job.has_timestamp or job.speed is not None or (is_timed and not only_files):
        return Pace(speed=exactly(job.speed or 1))
    if job.follow or job.addax is not None or only_files:
        return Pace()
    return Pace(rate=Fraction(SECOND, parse_duration(DEFAULT_INTERVAL)), is_default=True)
