"""Sorts records by time, stably, spilling to disk so that memory stays flat."""

import pickle
import tempfile
from collections.abc import Generator, Iterable, Iterator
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
    ends: int  # the file's length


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

    def batches(self) -> Iterator[Batch]:
        return _merged(self._runs)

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
        for batch in filter(None, batches):
            for block in in_blocks(batch, _SPILL_BLOCK):
                pickle.dump(block, file, pickle.HIGHEST_PROTOCOL)
            yield Batch()
        file.flush()
    except OSError as error:
        raise ReplayError(f"cannot sort in {tempfile.gettempdir()}: {error.strerror}; set TMPDIR") from error
    return _Run(level, file, file.tell())


def _merged(runs: list[_Run]) -> Iterator[Batch]:
    return by_time([Track(NO_TIME, rank, _read(run)) for rank, run in enumerate(runs)])


def _read(run: _Run) -> Generator[Batch]:
    run.file.seek(0)
    while run.file.tell() < run.ends:
        yield pickle.load(run.file)
