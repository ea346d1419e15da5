"""Reads any records of an archive by number, with little work between one request and the next."""

from bisect import bisect_right
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from operator import attrgetter

from replay_console.core.batch import Batch
from replay_console.core.cursor import Cursor
from replay_console.core.errors import JobError
from replay_console.core.job.model import Job
from replay_console.core.job.secrets import Secrets
from replay_console.core.sources.choice import open_source, traits_of
from replay_console.core.timeline.timeline import Timeline

_CHOOSING_RECORDS = ("from_", "to", "skip", "limit", "shard", "follow", "from_end", "checkpoint")
_RECENT_BYTES = 8 * 1024 * 1024
_ROW_BYTES = 200  # what a record's columns take in memory
_NEAR = 500  # records; a jump starts this much earlier, for a view that then scrolls back
_MOST_POSITIONS = 20_000  # in all the cursors that are remembered
_NUMBER = attrgetter("number")


def whole_archive(job: Job) -> Job:
    """The job with all its records, as they are now. Raises JobError."""
    job = job.without(("workers", *_CHOOSING_RECORDS))
    if traits_of(job).is_read_once:
        raise JobError("a pipe can be read only once, so it cannot be browsed", "path")
    return job


class Browser:
    """Numbers count from 0 here. Until the index is built, it starts from the places that it has passed."""

    def __init__(self, job: Job, secrets: Secrets | None) -> None:
        self._timeline = Timeline(open_source(job, secrets))
        self._timeline.source.expect_jumps()
        self._recent: deque[Batch] = deque()
        self._reading: Generator[Batch] | None = None
        self._reached = 0  # the number that `_reading` gives next
        self._passed = [Cursor()]
        self._spacing = 1  # the least count of records between those cursors

    def close(self) -> None:
        self._stop_reading()
        self._timeline.close()

    def records(self, numbers: Sequence[int]) -> Iterator[Batch]:
        """The records with these ascending numbers, as far as the archive has them."""
        done = 0
        while done < len(numbers) and (batch := self._batch_with(numbers[done])) is not None:
            first = batch.number(0)
            stop = bisect_right(numbers, first + len(batch) - 1, done)
            yield batch.pick([number - first for number in numbers[done:stop]])
            done = stop

    def number_at(self, time: int) -> int | None:
        """The first record in playing order whose time is at least `time`."""
        self._start_at(self._timeline.cursor_before_time(time))
        for batch in filter(None, self._reading or ()) if self._timeline.is_timed else ():
            if batch.times and max(batch.times) >= time:
                row = next(row for row, at in enumerate(batch.times) if at >= time)
                self._keep(batch[row:])
                return batch.number(row)
        self._stop_reading()
        return None

    def _batch_with(self, number: int) -> Batch | None:
        for recent in self._recent:
            if recent.number(0) <= number < recent.number(0) + len(recent):
                return recent
        nearest, right_from = self._passed[bisect_right(self._passed, number, key=_NUMBER) - 1], 0
        can_go_on = self._reading is not None and nearest.number <= self._reached <= number
        start = self._reached if can_go_on else nearest.number
        is_far = number - start > _NEAR
        if is_far and self._timeline.job.sort:
            nearest, can_go_on = Cursor(number=number - _NEAR), False
        elif is_far and (index := self._timeline.cached_index()) is not None:  # another process may build it
            indexed = index.cursor_before_number(number - _NEAR)
            if indexed.number > start:  # in a merge, the numbers before the one asked for may be wrong
                nearest, right_from, can_go_on = indexed, number - _NEAR, False
        if not can_go_on:
            self._start_at(nearest)
        for batch in filter(None, self._reading or ()):
            if (unsure := right_from - batch.number(0)) < len(batch):
                self._keep(batch[unsure:] if unsure > 0 else batch)
                if self._reached > number:
                    return self._recent[0]
        self._stop_reading()
        return None

    def _start_at(self, cursor: Cursor) -> None:
        self._stop_reading()
        self._reading, self._reached = self._timeline.batches(cursor, keep_unreadable=True), cursor.number

    def _stop_reading(self) -> None:
        if self._reading is not None:
            self._reading.close()
        self._reading = None

    def _keep(self, batch: Batch) -> None:
        self._reached = batch.number(0) + len(batch)
        self._recent.appendleft(batch)
        while len(self._recent) > 2 and sum(map(_weight, self._recent)) > _RECENT_BYTES:
            self._recent.pop()
        if batch.cursor_after is not None:
            self._remember(batch.cursor_after())

    def _remember(self, cursor: Cursor) -> None:
        if cursor.number >= self._passed[-1].number + self._spacing:
            self._passed.append(cursor)
            if len(self._passed) * (len(cursor.positions) + 4) > _MOST_POSITIONS:
                self._passed = self._passed[::2]
                self._spacing = cursor.number // len(self._passed)


def _weight(batch: Batch) -> int:
    return batch.size + _ROW_BYTES * len(batch)
