"""Sorts records by time, stably, spilling to disk so that memory stays flat."""

import pickle
import tempfile
from bisect import bisect_left, bisect_right
from collections.abc import Generator, Iterable, Iterator
from itertools import count
from typing import IO, NamedTuple

from replay_console.core.batch import Batch
from replay_console.core.cursor import NO_TIME
from replay_console.core.errors import ReplayError
from replay_console.core.events import FileReport, Note
from replay_console.core.timeline.merge import Track, by_time, in_blocks

RUN_BYTES = 24 * 1024 * 1024
FAN_IN = 48
_ROW_BYTES = 200  # what a record's columns take in memory
_SPILL_BLOCK = 64 * 1024


class _Run(NamedTuple):
    level: int  # how many merges made it
    file: IO[bytes]
    latest: list[int]  # the last time in each stretch of blocks
    offsets: list[int]  # where each stretch starts, and then where the file ends
    counts: list[int]  # the records before each of those offsets


class Sorted:
    """Fill it once, then read it any number of times."""

    def __init__(self) -> None:
        self.reports: list[FileReport | Note] = []  # of all that went in
        self.count = 0
        self._runs: list[_Run] = []

    def fill(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        """Yields only empty batches, so that the caller can stop a long sort."""
        held: list[Batch] = []
        size = 0
        for batch in batches:
            self.reports += batch.reports
            self.count += len(batch)
            if batch:
                held.append(batch)
                size += batch.size + _ROW_BYTES * len(batch)
            if size >= RUN_BYTES:
                yield from self._add_run(held)
                held, size = [], 0
            yield Batch()
        yield from self._add_run(held)

    def batches(self, time: int = NO_TIME) -> Iterator[Batch]:
        """All but `skipped_before(time)` records. Those earlier than `time` may have gaps."""
        return _merged(self._runs, time)

    def skipped_before(self, time: int) -> int:
        return sum(run.counts[bisect_left(run.latest, time)] for run in self._runs)

    def time_before(self, number: int) -> int:
        """A time from which to read, so that there is no gap from the record `number` on."""

        def most_records_before(time: int) -> int:
            return sum(
                run.counts[min(bisect_left(run.latest, time) + 1, len(run.latest))] for run in self._runs
            )

        times = sorted(time for run in self._runs for time in run.latest)
        safe = bisect_right(times, number, key=most_records_before)
        return times[safe - 1] if safe else NO_TIME

    def _add_run(self, batches: list[Batch]) -> Iterator[Batch]:
        whole = Batch.join(batches)
        if whole.times:
            whole = whole.pick(sorted(range(len(whole)), key=whole.times.__getitem__))
        self._runs.append((yield from _spill([whole], level=0)))
        while len(self._runs) >= FAN_IN and self._runs[-FAN_IN].level == self._runs[-1].level:
            merging = self._runs[-FAN_IN:]
            self._runs[-FAN_IN:] = [(yield from _spill(_merged(merging), merging[0].level + 1))]
            for run in merging:
                run.file.close()

    def close(self) -> None:
        for run in self._runs:
            run.file.close()


def _spill(batches: Iterable[Batch], level: int) -> Generator[Batch, None, _Run]:
    try:
        file = tempfile.TemporaryFile(prefix="replay-console-sort-")  # noqa: SIM115 - the run owns it
        run = _Run(level, file, [], [0], [0])
        starts_stretch = (not block % FAN_IN**level for block in count())  # so every run has about as many
        for batch in filter(None, batches):
            for block in in_blocks(batch, _SPILL_BLOCK):
                pickle.dump(block, file, pickle.HIGHEST_PROTOCOL)
                if next(starts_stretch):
                    run.latest.append(NO_TIME)
                    run.offsets.append(0)
                    run.counts.append(run.counts[-1])
                run.latest[-1] = max(block.times[-1], NO_TIME) if block.times else NO_TIME
                run.offsets[-1] = file.tell()
                run.counts[-1] += len(block)
            yield Batch()
        file.flush()
    except OSError as error:
        raise ReplayError(f"cannot sort in {tempfile.gettempdir()}: {error.strerror}; set TMPDIR") from error
    return run


def _merged(runs: list[_Run], time: int = NO_TIME) -> Iterator[Batch]:
    return by_time([Track(NO_TIME, rank, _read(run, time)) for rank, run in enumerate(runs)])


def _read(run: _Run, time: int) -> Generator[Batch]:
    run.file.seek(run.offsets[bisect_left(run.latest, time)])
    while run.file.tell() < run.offsets[-1]:
        yield pickle.load(run.file)
