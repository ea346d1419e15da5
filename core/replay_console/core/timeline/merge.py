"""Combines the batches of several files: one file after another, or merged by time."""

import heapq
from bisect import bisect_right
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from itertools import accumulate
from typing import NamedTuple

from replay_console.core.archive.stream import BLOCK_SIZE
from replay_console.core.batch import Batch
from replay_console.core.events import FileReport

_FILES_IN_A_BATCH = 200


class Track(NamedTuple):
    """One file in a merge. Its batches are first asked for when the timeline reaches `start`."""

    start: int
    rank: int  # breaks ties; less than the merge's `ranks`
    batches: Generator[Batch]


def in_sequence(files: Iterable[tuple[bool, Generator[Batch]]]) -> Iterator[Batch]:
    """Each file in turn. Those marked as small share a batch, so that thousands of them play quickly."""
    held: list[Batch] = []
    size = 0
    for is_small, batches in files:
        if held and not is_small:
            yield _together(held)
            held, size = [], 0
        with closing(batches):
            for batch in batches:
                held.append(batch)
                size += batch.size if is_small else BLOCK_SIZE
                if size >= BLOCK_SIZE or len(held) >= 2 * _FILES_IN_A_BATCH or _fails_a_file(batch):
                    yield _together(held)
                    held, size = [], 0
    if held:
        yield _together(held)


def _fails_a_file(batch: Batch) -> bool:
    return any(isinstance(report, FileReport) and report.error for report in batch.reports)


def _together(batches: Sequence[Batch]) -> Batch:
    filled = [batch for batch in batches if batch]
    joined = filled[0] if len(filled) == 1 else Batch.join(filled)
    joined.reports = [report for batch in batches for report in batch.reports]
    joined.disk_bytes = sum(batch.disk_bytes for batch in batches)
    return joined


def by_time(tracks: Iterable[Track], ranks: int) -> Iterator[Batch]:
    """Merge without reordering a track: a record sorts by the latest time that its track has shown."""
    # A sort key is time * ranks + rank. A track's floor is the lowest key that it can still give.
    floors = [(track.start * ranks + track.rank, track) for track in tracks]
    heapq.heapify(floors)
    pool = _Waiting()
    with ExitStack() as open_tracks:
        for _, track in floors:
            open_tracks.callback(track.batches.close)
        while floors:
            floor, track = floors[0]
            batch = next(track.batches, None)
            if batch is None:
                heapq.heappop(floors)
                continue
            latest = floor // ranks
            times = batch.times or [latest] * len(batch)
            reached = max(latest, max(times, default=latest)) * ranks + track.rank
            heapq.heapreplace(floors, (reached, track))
            if not pool and floors[0][0] == reached:
                yield batch
                continue
            keys = [time * ranks + track.rank for time in accumulate(times, max, initial=latest)]
            pool.add(batch, keys[1:])
            yield from pool.take(floors[0][0]) if pool.is_worth_sorting else [Batch()]
    if pool:
        yield from pool.take(None)


class _Waiting:
    """Records that are read, but may still have to wait for earlier ones from another file."""

    def __init__(self) -> None:
        self._batches: list[Batch] = []
        self._keys: list[int] = []
        self._left_over = 0

    def __bool__(self) -> bool:
        return bool(self._batches)

    @property
    def is_worth_sorting(self) -> bool:
        """Waiting until the pool has doubled keeps a record's cost the same for any number of files."""
        return len(self._keys) >= 2 * self._left_over

    def add(self, batch: Batch, keys: list[int]) -> None:
        self._batches.append(batch)
        self._keys += keys

    def take(self, up_to: int | None) -> Iterator[Batch]:
        whole = _together(self._batches)
        order = sorted(range(len(whole)), key=self._keys.__getitem__)
        due = len(order) if up_to is None else bisect_right(order, up_to, key=self._keys.__getitem__)
        taken, rest = whole.pick(order[:due]), whole.pick(order[due:])
        taken.disk_bytes = whole.disk_bytes * due // len(order) if order else whole.disk_bytes
        rest.disk_bytes, rest.reports = whole.disk_bytes - taken.disk_bytes, []
        self._batches = [rest] if rest else []
        self._keys = [self._keys[index] for index in order[due:]]
        self._left_over = len(rest)
        return in_blocks(taken)


def in_blocks(batch: Batch, block_size: int = BLOCK_SIZE) -> Iterator[Batch]:
    """Cut a large batch into ordinary ones."""
    rows = max(1, len(batch) * block_size // (batch.size + 16 * len(batch) + 1))
    for start in range(0, len(batch) or 1, rows):
        yield batch.cut(start, start + rows)
