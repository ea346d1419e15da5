"""Gathers records into arrays, by count or by record time.

A window depends only on the records from its first one on, so a run can resume where one starts.
While one is open, no batch carries a cursor.
"""

import re
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import pairwise, repeat
from typing import NamedTuple

from replay_console.core.batch import Batch
from replay_console.core.errors import JobError
from replay_console.core.events import FileReport, Note
from replay_console.core.job.model import Job
from replay_console.core.stages.base import Stage
from replay_console.core.stages.values import json_values
from replay_console.core.stages.wrap import Wrap
from replay_console.core.system.units import parse_duration, parse_size
from replay_console.core.system.workers import Workers


class _Size(NamedTuple):
    records: int | None
    span: int | None


def _window_size(value: str | int) -> _Size:
    text = str(value).strip()
    if re.fullmatch(r"-?[0-9]{1,18}", text):
        size = _Size(int(text), None)
    else:
        size = _Size(None, parse_duration(text, "window"))
    if (size.records or size.span or 0) < 1:
        raise JobError(f"--window must be a count or a duration above 0, not {text}", "window")
    return size


class Window(Stage):
    holds_records = True

    def __init__(self, job: Job) -> None:
        self._size = _window_size(job.window or 0)
        self._most_bytes = parse_size(job.max_record_size) - (Wrap(job).added_bytes if job.wrap else 0)
        self.needs_times = None if self._size.span is None else "window"

    def apply(self, batches: Iterator[Batch], workers: Workers) -> Iterator[Batch]:
        return _Windows(self._size, self._most_bytes, self.order_may_change).apply(batches)


class _Windows:
    """The windows of one pass."""

    def __init__(self, size: _Size, most_bytes: int, order_may_change: bool) -> None:
        self._order_may_change = order_may_change
        self._size = size
        self._most_bytes = most_bytes
        self._held: list[Batch] = []  # the rows of the open window
        self._held_reports: list[FileReport | Note] = []  # a file is not done while its records are held
        self._count = 0
        self._bytes = 0
        self._period = 0

    def apply(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        cursor_after = None
        for batch, values in map(json_values, batches):
            cursor_after = batch.cursor_after or cursor_after
            if batch or self._held:
                yield from self._take(replace(batch, payloads=values, plain=None, fields=None))
            else:
                yield batch
        if self._held:
            rows = Batch.join(self._held)
            yield replace(
                _arrays(rows, [len(rows)], self._order_may_change),
                cursor_after=cursor_after,
                reports=self._held_reports,
            )

    def _take(self, batch: Batch) -> Iterator[Batch]:
        stops = self._stops(batch)
        if batch:
            self._held.append(batch)
        rest = replace(batch[:0], cursor_after=None, cursor_before=None)
        if stops:
            rows = Batch.join(self._held)
            self._held = [rows[stops[-1] :]] if self._count else []
            closed = batch.with_rows_of(_arrays(rows, stops, self._order_may_change))
            if not self._held:
                yield from self._with_held_reports(closed)
                return
            opening, resume = rows.number(stops[-1]), _next_start(rows, stops[-1])
            closed = closed.between(0, opening if resume is None else resume)
            rest = rest.between(opening, None)
            if resume is None:
                closed.cursor_after = None
            yield from self._with_held_reports(replace(closed, disk_bytes=0))
        self._held_reports += [report for report in rest.reports if isinstance(report, FileReport)]
        yield replace(rest, reports=[report for report in rest.reports if isinstance(report, Note)])

    def _with_held_reports(self, closed: Batch) -> Iterator[Batch]:
        """They go with the first window, so that every later checkpoint has counted them."""
        reports, self._held_reports = self._held_reports, []
        if reports and len(closed) > 1:
            yield replace(closed.cut(0, 1), reports=reports)
            yield closed.cut(1, len(closed))
        else:
            yield replace(closed, reports=reports + closed.reports)

    def _stops(self, batch: Batch) -> list[int]:
        """Where windows end, counting from the first held row."""
        records, span = self._size
        periods: Iterable[int] = repeat(0)
        if span is not None and batch:
            if batch.times is None:
                raise JobError("a --window of time needs --timestamp or --timestamp-pattern", "window")
            periods = (time // span for time in batch.times)
        stops = []
        count, filled, current, room = self._count, self._bytes, self._period, self._most_bytes - len(b"[]")
        for row, (size, period) in enumerate(zip(map(len, batch.payloads), periods, strict=False), count):
            if count and (period > current or filled + size > room):
                stops.append(row)
                count = 0
            if not count:
                filled, current = 0, period
            count += 1
            filled += size + 1
            if count == records:
                stops.append(row + 1)
                count = 0
        self._count, self._bytes, self._period = count, filled, current
        return stops


def _arrays(rows: Batch, stops: list[int], order_may_change: bool) -> Batch:
    """One message for each window, with the columns of its last row."""
    spans = list(pairwise([0, *stops]))
    parts = rows.parts or [b""] * len(rows)
    arrays = rows.pick([stop - 1 for stop in stops])
    arrays.payloads = [b"[%b]" % b",".join(rows.payloads[start:stop]) for start, stop in spans]
    arrays.parts = [
        b"%bw%d.%d" % (parts[stop - 1], rows.origins[start].file, rows.ordinals[start])
        + (_turns(rows, start, stop) if order_may_change else b"")
        for start, stop in spans
    ]
    if rows.pauses is not None:
        arrays.pauses = [any(rows.pauses[start:stop]) for start, stop in spans]
    arrays.resumes = [_next_start(rows, stop) for stop in stops]
    return arrays


def _turns(rows: Batch, start: int, stop: int) -> bytes:
    """A resumed follow takes other turns if a file has lost records, so ends do not identify a window."""
    files = [origin.file for origin in rows.origins[start:stop]]
    if len(set(files)) == 1:
        return b""
    return b"t%x" % zlib.crc32(repr((files, list(rows.ordinals[start:stop]))).encode())


def _next_start(rows: Batch, stop: int) -> int | None:
    """None where the next window starts among a mapped record's results, unless those have cursors."""
    last = rows.number(stop - 1)
    if stop < len(rows) and rows.number(stop) != last:
        return rows.number(stop)
    return last + 1 if rows.resumes is None else rows.resumes[stop - 1]
