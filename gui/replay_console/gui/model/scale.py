"""The timeline's axis. Its values are times if the records have any, and else counts of records."""

import math
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from msgspec.structs import replace

from replay_console.core import Job, JobError, Overview, Slice, Snapshot, units
from replay_console.gui.model import wording

WHOLE: dict[str, Any] = {"from_": None, "to": None, "skip": 0, "limit": None}


class RecordOrTime(NamedTuple):
    """A record's number from 1, a time, or both."""

    record: int | None = None
    time: int | None = None


@dataclass(frozen=True)
class Scale:
    """The whole archive, or the part of it that is in view. A place on it runs from 0 to 1."""

    start: int
    span: int
    is_timed: bool

    @classmethod
    def of(cls, overview: Overview) -> "Scale":
        if overview.start is None or overview.end is None or overview.start == overview.end:
            return cls(0, max(overview.records, 1), False)
        return cls(overview.start, overview.end - overview.start, True)

    @property
    def end(self) -> int:
        return self.start + self.span

    def part(self, start: float, span: float) -> "Scale":
        """Moved and cut to lie within this one."""
        span = min(max(round(span), 10 * units.MILLISECOND if self.is_timed else 10), self.span)
        return Scale(min(max(round(start), self.start), self.end - span), span, self.is_timed)

    def place(self, value: int) -> float:
        return (value - self.start) / self.span

    def value_at(self, place: float) -> int:
        """Rounded to what a pixel can tell apart, so that From and To read well."""
        if not 0 < place < 1:
            return self.end if place > 0 else self.start
        value = self.start + round(place * self.span)
        grains = (units.SECOND, units.MILLISECOND) if self.is_timed else ()
        return max(
            value - value % next((grain for grain in grains if self.span > 500 * grain), 1), self.start
        )

    def value_of(self, position: RecordOrTime | None) -> int | None:
        if position is None:
            return None
        return position.time if self.is_timed else position.record and position.record - 1

    def position_at(self, value: int) -> RecordOrTime:
        return RecordOrTime(time=value) if self.is_timed else RecordOrTime(record=min(value + 1, self.end))

    def label(self, value: int) -> str:
        return self._spell(value) if self.is_timed else f"record {min(value + 1, self.end):,}"

    def ticks(self, most: int) -> dict[int, str]:
        """Both ends, and round values between them."""
        tidy = [round(seconds * units.SECOND) for seconds in wording.TIME_STEPS] if self.is_timed else []
        unit = 86400 * units.SECOND if self.is_timed else 1
        fallback = math.ceil(wording.round_up(self.span / most / unit)) * unit
        step = next((step for step in tidy if self.span / step <= most), fallback)
        values = range(self.start - self.start % step, self.end, step)
        between = {
            value: self._spell(value) for value in values if 0.9 < self.place(value) * most < most - 0.9
        }
        return {self.start: self.label(self.start), **between, self.end: self.label(self.end)}

    def range_options(self, low: int, high: int) -> dict[str, Any]:
        """The options that play only these values."""
        if self.is_timed:
            first = units.format_time(low) if low > self.start else None
            return WHOLE | {"from_": first, "to": units.format_time(high) if high < self.end else None}
        return WHOLE | {"skip": low, "limit": max(high - low, 1) if high < self.end else None}

    def range_of(self, job: Job) -> tuple[int, int]:
        """The first value that the job plays, and the one before which it ends."""
        if not self.is_timed:
            return job.skip, self.end if job.limit is None else job.skip + job.limit
        try:
            chosen = Slice(job, self.start)
        except JobError:
            return self.start, self.end + 1
        return max(chosen.start, self.start), min(chosen.end, self.end + 1)

    def leaves_out(self, job: Job) -> Callable[[RecordOrTime], bool]:
        """Whether the job's range is known to leave out a record."""
        # Skip and Limit count within From and To, so with those they do not tell a record's number.
        scale = self if job.given(("from_", "to")) else Scale(0, sys.maxsize, is_timed=False)
        low, high = scale.range_of(job)
        return lambda position: (value := scale.value_of(position)) is not None and not low <= value < high

    def by_time(self, now: Snapshot, job: Job) -> Snapshot:
        """Progress and time left at the records' own timing, where the engine's count of bytes misleads."""
        if (
            not (self.is_timed and now.speed)
            or now.time is None
            or job.given(("loop", "repeat", "limit", "max_gap"))
        ):
            return now
        low, high = self.range_of(job)
        high = min(high, self.end)
        reached = high if now.summary.status == "finished" else min(max(now.time, low), high)
        seconds_left = (high - reached) / units.SECOND / now.speed
        return replace(now, progress=(reached - low) / max(high - low, 1), seconds_left=seconds_left)

    def _spell(self, value: int) -> str:
        if not self.is_timed:
            return f"{value:,}"
        is_long, is_short = self.span > 12 * 3600 * units.SECOND, self.span < 20 * units.SECOND
        return wording.moment(value, with_date=is_long, with_milliseconds=is_short)
