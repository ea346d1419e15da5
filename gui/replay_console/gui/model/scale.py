"""Converts between places on the timeline, from 0 to 1, and the archive's times or record numbers."""

import math
from dataclasses import dataclass
from typing import Any

from msgspec.structs import replace

from replay_console.core import Job, JobError, Overview, Slice, Snapshot, units
from replay_console.gui.model import wording

WHOLE: dict[str, Any] = {"from_": None, "to": None, "skip": 0, "limit": None}


@dataclass(frozen=True)
class Scale:
    start: int
    span: int
    is_timed: bool

    @classmethod
    def of(cls, overview: Overview) -> "Scale":
        if overview.start is None or overview.end is None or overview.start == overview.end:
            return cls(0, max(overview.records, 1), False)
        return cls(overview.start, overview.end - overview.start, True)

    def place(self, record: int, time: int | None) -> float | None:
        value = time if self.is_timed else record
        return None if value is None else self._place(value)

    def target(self, place: float) -> dict[str, int]:
        """The arguments of a seek."""
        value = self._value(place)
        return {"time": value} if self.is_timed else {"record": min(value + 1, self.span)}

    def label(self, place: float) -> str:
        return (
            self._spell(self._value(place)) if self.is_timed else f"record {self.target(place)['record']:,}"
        )

    def marks(self, most: int) -> dict[float, str]:
        """Both ends, and round values between them, by their place."""
        tidy = [round(seconds * units.SECOND) for seconds in wording.TIME_STEPS] if self.is_timed else []
        unit = 86400 * units.SECOND if self.is_timed else 1
        fallback = math.ceil(wording.round_up(self.span / most / unit)) * unit
        step = next((step for step in tidy if self.span / step <= most), fallback)
        values = range(self.start - self.start % step, self.start + self.span, step)
        between = {
            place: self._spell(value)
            for value in values
            if 0.8 / most < (place := self._place(value)) < 1 - 0.8 / most
        }
        return {0: self.label(0), **between, 1: self.label(1)}

    def slice_options(self, low: float, high: float) -> dict[str, Any]:
        first, last = self._value(low), self._value(high)
        if self.is_timed:
            ends = {
                "from_": units.format_time(first) if low else None,
                "to": units.format_time(last) if high < 1 else None,
            }
            return WHOLE | ends
        return WHOLE | {"skip": first, "limit": max(last - first, 1) if high < 1 else None}

    def slice_of(self, job: Job) -> tuple[float, float]:
        if not self.is_timed:
            return self._place(job.skip), 1 if job.limit is None else self._place(job.skip + job.limit)
        try:
            chosen = Slice(job)
        except JobError:
            return 0, 1
        return self._place(chosen.start), self._place(chosen.end)

    def by_time(self, now: Snapshot, job: Job) -> Snapshot:
        """Progress and time left at the records' own timing, where the engine's count of bytes misleads."""
        low, high = self.slice_of(job)
        is_one_plain_pass = not (job.loop or job.repeat or job.limit or job.max_gap)
        if not (self.is_timed and is_one_plain_pass and now.speed and now.time is not None and low < high):
            return now
        head = high if now.summary.status == "finished" else min(max(self._place(now.time), low), high)
        seconds_left = (high - head) * self.span / units.SECOND / now.speed
        return replace(now, progress=(head - low) / (high - low), seconds_left=seconds_left)

    def _spell(self, value: int) -> str:
        if not self.is_timed:
            return f"{value:,}"
        is_long, is_short = self.span > 12 * 3600 * units.SECOND, self.span < 20 * units.SECOND
        return wording.moment(value, with_date=is_long, with_milliseconds=is_short)

    def _place(self, value: int) -> float:
        return min(max((value - self.start) / self.span, 0), 1)

    def _value(self, place: float) -> int:
        """Rounded to what a pixel can tell apart, so that a slice reads well."""
        value = self.start + round(place * self.span)
        grains = (units.SECOND, units.MILLISECOND) if self.is_timed and 0 < place < 1 else ()
        return value - value % next((grain for grain in grains if self.span > 500 * grain), 1)
