"""A numeric field along the whole archive, reduced to a few points for a plot."""

import math
from collections.abc import Generator
from contextlib import closing
from time import monotonic

from msgspec import Struct

from replay_console.core.batch import Batch
from replay_console.core.batch.fields import Field, map_or
from replay_console.core.inspection.browser import whole_archive
from replay_console.core.inspection.scans import REPORT_SECONDS
from replay_console.core.job.model import Job
from replay_console.core.job.secrets import Secrets
from replay_console.core.run.checks import check
from replay_console.core.sources.choice import open_source
from replay_console.core.timeline.timeline import Timeline


class Series(Struct, frozen=True):
    """Each point stands for a stretch of records. It keeps their extremes, so that no spike is lost."""

    numbers: list[int]  # of the first record in each stretch that has the field, from 1
    times: list[int] | None
    lows: list[float]
    highs: list[float]
    share: float  # of the archive, from 0 to 1
    done: bool


class _Point(Struct):
    number: int
    time: int | None
    low: float
    high: float


def sample_field(
    job: Job, field: str, points: int = 2000, secrets: Secrets | None = None
) -> Generator[Series]:
    """Each answer replaces the last. A string that spells a number counts as one. Raises JobError."""
    stretches, picked = _Stretches(points), Field(field)
    size, due = 0, monotonic() + REPORT_SECONDS
    with closing(Timeline(open_source(check(whole_archive(job)), secrets))) as timeline:
        for batch in timeline.batches(keep_unreadable=True):
            size += batch.disk_bytes
            if batch:
                texts = picked.joined(batch.documents).replace(b'"', b"").split(b"\0")
                stretches.add(batch, map_or(float, [text or b"nan" for text in texts], math.nan))
            if monotonic() >= due:
                yield stretches.series(timeline.is_timed, min(size / (timeline.size or 1), 1), done=False)
                due = monotonic() + REPORT_SECONDS
    yield stretches.series(timeline.is_timed, 1, done=True)


class _Stretches:
    """Equal stretches of records, which double in length whenever there are too many."""

    def __init__(self, most: int) -> None:
        self._most = max(most, 1)
        self._length = 1
        self._points: list[_Point] = []

    def add(self, batch: Batch, values: list[float]) -> None:
        start = 0
        while start < len(values):
            stop = start + self._length - batch.number(start) % self._length
            if finite := list(filter(math.isfinite, values[start:stop])):
                first = values.index(finite[0], start)
                self._join(_Point(batch.number(first), batch.time(first), min(finite), max(finite)))
            while len(self._points) > self._most:
                earlier, self._points, self._length = self._points, [], 2 * self._length
                for point in earlier:
                    self._join(point)
            start = stop

    def _join(self, point: _Point) -> None:
        if self._points and (last := self._points[-1]).number // self._length == point.number // self._length:
            last.low, last.high = min(last.low, point.low), max(last.high, point.high)
        else:
            self._points.append(point)

    def series(self, is_timed: bool, share: float, *, done: bool) -> Series:
        points = [point for point in self._points if point.time is not None or not is_timed]
        return Series(
            [point.number + 1 for point in points],
            [point.time or 0 for point in points] if is_timed else None,
            [point.low for point in points],
            [point.high for point in points],
            share,
            done,
        )
