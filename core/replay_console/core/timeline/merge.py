"""Combines the batches of several files: one file after another, or merged by time."""

import heapq
from bisect import bisect_left, bisect_right
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from operator import attrgetter
from typing import NamedTuple

from replay_console.core.archive.stream import BLOCK_SIZE
from replay_console.core.batch import Batch
from replay_console.core.batch.times import in_order
from replay_console.core.sources.base import NEVER

_FILES_IN_A_BATCH = 64  # more would outlive the garbage collector's quick passes, and slow a run by a tenth


class Track(NamedTuple):
    """One file in a merge. Its batches are first asked for when the timeline reaches `start`."""

    start: int
    rank: int  # breaks ties, so each track has its own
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
                if size >= BLOCK_SIZE or len(held) >= 2 * _FILES_IN_A_BATCH or batch.failed_files:
                    yield _together(held)
                    held, size = [], 0
    if held:
        yield _together(held)


def _together(batches: Sequence[Batch]) -> Batch:
    filled = [batch for batch in batches if batch]
    joined = filled[0] if len(filled) == 1 else Batch.join(filled)
    joined.reports = [report for batch in batches for report in batch.reports]
    joined.disk_bytes = sum(batch.disk_bytes for batch in batches)
    return joined


def by_time(tracks: Iterable[Track], block_size: int = BLOCK_SIZE) -> Iterator[Batch]:
    """Merge without reordering a track: a record sorts by the latest time that its track has shown."""
    # A track's floor is that latest time and its rank. Nothing that it has yet to give sorts before that.
    floors = [(track.start, track.rank, track.batches) for track in tracks]
    heapq.heapify(floors)
    waiting = _Waiting()
    with ExitStack() as open_tracks:
        for *_, batches in floors:
            open_tracks.callback(batches.close)
        while floors:
            latest, rank, batches = floors[0]
            if (batch := next(batches, None)) is None:
                heapq.heappop(floors)
                continue
            keys = batch.latest_times(latest)
            heapq.heapreplace(floors, (keys[-1] if keys else latest, rank, batches))
            if not waiting and floors[0][1] == rank:
                yield batch
                continue
            waiting.add(batch, keys, rank)
            is_due = waiting.is_worth_sorting
            yield from in_blocks(waiting.take(*floors[0][:2]), block_size) if is_due else [Batch()]
    if waiting:
        yield from in_blocks(waiting.take(NEVER, 0), block_size)


class _Rows(NamedTuple):
    """The rows of a batch from `start` on."""

    rank: int
    batch: Batch
    keys: Sequence[int]
    start: int = 0


class _Waiting:
    """Records that are read, but may still have to wait for earlier ones from another file."""

    def __init__(self) -> None:
        self._rows: list[_Rows] = []
        self._added = self._left_over = 0

    def __bool__(self) -> bool:
        return bool(self._rows)

    @property
    def is_worth_sorting(self) -> bool:
        """Waiting until they have doubled keeps a record's cost the same for any number of files."""
        return self._added >= self._left_over

    def add(self, batch: Batch, keys: Sequence[int], rank: int) -> None:
        self._rows.append(_Rows(rank, batch, keys))
        self._added += len(batch)

    def take(self, time: int, last_rank: int) -> Batch:
        """All before `time`, and those at that time up to `last_rank`."""
        reports = [report for rows in self._rows for report in rows.batch.reports]
        waiting, self._rows = sorted(self._rows, key=attrgetter("rank")), []
        due: list[tuple[Batch, slice]] = []
        keys: list[Sequence[int]] = []
        disk_bytes = self._added = self._left_over = 0
        for rows in waiting:
            rank, batch, all_keys, start = rows
            stop = (bisect_right if rank <= last_rank else bisect_left)(all_keys, time, start)
            size, count = batch.disk_bytes, len(batch)
            disk_bytes += size * stop // count - size * start // count if count else size
            batch.reports = []
            if stop > start:
                due.append((batch, slice(start, stop)))
                keys.append(all_keys[start:stop])
            if stop < count:
                self._rows.append(rows._replace(start=stop))
                self._left_over += count - stop
        order, sorted_keys = in_order(keys)
        keys_are_times = all(rows.keys is rows.batch.times for rows in waiting if rows.batch)
        taken = Batch.merged(due, order, sorted_keys if due and keys_are_times else None)
        taken.reports, taken.disk_bytes = reports, disk_bytes
        return taken


def in_blocks(batch: Batch, block_size: int = BLOCK_SIZE) -> Iterator[Batch]:
    """Cut a large batch into ordinary ones."""
    rows = max(1, len(batch) * block_size // (batch.size + 16 * len(batch) + 1))
    for start in range(0, len(batch) or 1, rows):
        yield batch.cut(start, start + rows)
