"""Keeps the records that a job asks for: time slice, skip and limit, the target of a seek, and shard."""

import re
import zlib
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from replay_console.core.batch import Batch
from replay_console.core.cursor import NO_TIME, Cursor
from replay_console.core.errors import JobError
from replay_console.core.events import Note
from replay_console.core.job.model import Job, Moment
from replay_console.core.sources.base import NEVER


class Target(NamedTuple):
    """The first record numbered at least `number`, from 0, with a time of at least `time`."""

    number: int = 0
    time: int = NO_TIME


def parse_shard(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"\s*(\d+)\s*/\s*(\d+)\s*", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise JobError(f"{text!r} is not a shard; write K/N with K from 1 to N, as in 2/3", "shard")
    return int(match[1]), int(match[2])


def read_moment(value: Moment, job: Job, field: str | None, default: int, near: int | None) -> int:
    """A time with no date or no year is taken to be `near`."""
    if value is None:
        return default
    from replay_console.core.stamps.finder import parse_moment

    return parse_moment(value, job, field, near=near)


class Slice:
    def __init__(self, job: Job, first_stamp: int | None = None) -> None:
        """Raises JobError."""
        self.is_timed = job.from_ is not None or job.to is not None
        self.start = read_moment(job.from_, job, "from_", NO_TIME, first_stamp)
        self.end = read_moment(job.to, job, "to", NEVER, first_stamp if job.from_ is None else self.start)
        if self.end < self.start:
            raise JobError("the slice ends before it starts: --to is earlier than --from", "to")
        self._first = job.skip
        self._last = NEVER if job.limit is None else job.skip + job.limit
        self._shard = None if job.shard is None else parse_shard(job.shard)

    def apply(self, batches: Iterable[Batch], cursor: Cursor, target: Target | None) -> Iterator[Batch]:
        passed = cursor.in_slice
        if self._first == self._last or (passed if self.is_timed else cursor.number) >= self._last:
            return
        for batch in batches:
            sought = 0
            if target is not None:
                sought, target = _find(batch, target)
            if self.is_timed:
                batch, place = self._in_time(batch, passed), passed
                passed += len(batch)
            else:
                place = batch.number(0) if batch else 0
            is_last = place + len(batch) >= self._last
            if is_last:
                batch = _first(batch, self._last - place)
            unwanted = max(self._first - place, bisect_left(batch.numbers or (), sought))
            if 0 < unwanted < len(batch):
                yield batch.cut(0, unwanted)[:0]  # it still moves the progress and the cursor
                batch = batch.cut(unwanted, len(batch))
            elif unwanted > 0:
                batch = batch[:0]
            yield self._own_share(batch)
            if is_last:
                return

    def _in_time(self, batch: Batch, passed: int) -> Batch:
        times = batch.times or [NO_TIME] * len(batch)
        start, end = self.start, self.end
        if times and not start <= min(times) <= max(times) < end:
            batch = batch.pick([index for index, time in enumerate(times) if start <= time < end])
        counted = partial(_count_in_slice, passed, batch.numbers or ())
        cursor_before, cursor_after = batch.cursor_before, batch.cursor_after
        assert cursor_before and cursor_after
        batch.cursor_before = lambda number: counted(cursor_before(number))
        batch.cursor_after = lambda: counted(cursor_after())
        return batch

    def _own_share(self, batch: Batch) -> Batch:
        if self._shard is None or not batch:
            return batch
        share, shares = self._shard
        turn: Callable[[str], int] = lambda key: zlib.crc32(key.encode(errors="surrogateescape")) - share  # noqa: E731
        if isinstance(batch.lasting_numbers, range):
            return batch[-(turn(batch.origins[0].key) + batch.ordinals[0]) % shares :: shares]
        turns = {key: turn(key) for key in {origin.key for origin in batch.origins}}
        rows = enumerate(zip(batch.origins, batch.lasting_numbers, strict=True))
        own = [index for index, (origin, at) in rows if not (turns[origin.key] + at) % shares]
        if batch.errors and batch.subjects and batch.origins[0].sequences is not None:
            gaps = (index for index, subject in enumerate(batch.subjects) if subject is None)
            own = sorted({*own, *gaps})  # a gap in a stream concerns every shard
        return batch.pick(own)


def _first(batch: Batch, count: int) -> Batch:
    """The first `count` records. Files that end among them are still reported."""
    if count <= 0:
        return batch[:0]
    played = batch[:count].between(0, batch.number(count - 1) + 1)
    unfinished = {origin.file for origin in batch.origins[count:]}
    played.reports = [
        report for report in batch.reports if isinstance(report, Note) or report.file_id not in unfinished
    ]
    return played


def _find(batch: Batch, target: Target) -> tuple[int, Target | None]:
    """The number to play from, and the target if it is still ahead."""
    if batch and batch.number(len(batch) - 1) >= target.number:
        times = batch.times or [NO_TIME] * len(batch)
        for number, time in zip(batch.numbers or (), times, strict=True):
            if number >= target.number and time >= target.time:
                return number, None
    return NEVER, target


def _count_in_slice(passed: int, numbers: Sequence[int], cursor: Cursor) -> Cursor:
    return replace(cursor, in_slice=passed + bisect_left(numbers, cursor.number))
