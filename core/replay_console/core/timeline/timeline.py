"""The timeline of a job: its source's records in playing order, from any cursor or place."""

import sys
import threading
from bisect import bisect_left
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from itertools import chain, pairwise, takewhile
from typing import Any

from msgspec.structs import replace

from replay_console.core.archive.stream import BLOCK_SIZE
from replay_console.core.batch import Batch
from replay_console.core.batch.views import UnparsedLines
from replay_console.core.cursor import NO_TIME, Cursor, Position
from replay_console.core.sources.base import ReadOptions, Source
from replay_console.core.sources.batching.numbering import Numbering
from replay_console.core.sources.fingerprint import Fingerprint
from replay_console.core.sources.first_records import FirstRecords
from replay_console.core.system.storing import encodable
from replay_console.core.timeline.index import MOST_POINTS, Index, IndexCache
from replay_console.core.timeline.merge import Track, by_time, in_sequence
from replay_console.core.timeline.slicing import Slice, Target
from replay_console.core.timeline.sort import Sorted

_SMALLEST_BLOCK = 8 * 1024
_MOST_PARALLEL_FILES = 4  # each keeps blocks in flight to the workers
_MERGE_BYTES = 4 * 1024 * 1024  # shared by the blocks of the files that are open together


class Timeline:
    def __init__(self, source: Source) -> None:
        """Looks at the first records. Raises JobError if they cannot be read. `close` closes `source`."""
        self.source = source
        self.job = source.job
        self.traits = source.traits
        self.block_size = BLOCK_SIZE
        self.skips_parsing: Callable[[UnparsedLines], bool] | None = None  # see ReadOptions
        self._sorted: Sorted | None = None
        self._index: Index | None = None
        try:
            self._look_at_parts()
        except BaseException:
            source.close()
            raise

    def _look_at_parts(self) -> None:
        first = FirstRecords(self.source)
        self.parts = self.source.parts()
        self.size = sum(part.size for part in self.parts)
        self.is_timed, self.has_own_subjects = first.is_timed, first.has_own_subjects
        self.first_stamp, self._starts = first.earliest, first.starts
        self._was_unmerged = first.looked_past_first_release
        self.slice = Slice(self.job, self.first_stamp)
        self._order = sorted(range(len(self.parts)), key=self._starts.__getitem__)

    def check_mask(self) -> None:
        """Reads on until each masked field is found, so that a misspelled one is refused at the start."""
        if (mask := self.source.batcher.mask) and mask.unseen and not self.traits.is_live:
            with closing(self.unsorted(Cursor(), inline=True)) as batches:
                records = sum(map(len, takewhile(lambda _: mask.unseen, batches)))
            if mask.unseen and records:
                raise mask.refusal()

    def fingerprints(self) -> list[Fingerprint]:
        """For a checkpoint, by part. An endless source keeps its own in the cursor."""
        return [] if self.traits.is_endless else self.source.fingerprints()

    def prepare_resume(
        self, known: Sequence[Fingerprint], cursor: Cursor, *, is_finished: bool
    ) -> str | None:
        """Arrange the parts as an earlier run had them. Returns why that run cannot resume, or None."""
        if self.traits.is_endless:
            return None
        self.source.resume_with(known)
        if self.source.parts() != self.parts:
            self._look_at_parts()
        if len(known) != len(self.parts):
            odd = sorted({one.name for one in known} ^ {encodable(part.name) for part in self.parts})
            return f"it knows {len(known)} files and the job now has {len(self.parts)}: see {odd[0]}"
        cursor = self.migrated(known, cursor)
        finished = set(self._order[: cursor.opened]) - cursor.positions.keys()
        changes = (
            self.source.change_since(part, was, is_finished=is_finished or part.id in finished)
            for part, was in zip(self.parts, known, strict=True)
        )
        return next(filter(None, changes), None)

    def migrated(self, known: Sequence[Fingerprint], cursor: Cursor) -> Cursor:
        """Release 0.1 played some captures in turn that are now merged, so `opened` counted other files."""
        is_old = all(one.modified is None for one in known) and any(part.modified for part in self.parts)
        if not (is_old and self._was_unmerged and cursor.opened):
            return cursor
        opened = 1 + max(place for place, file_id in enumerate(self._order) if file_id < cursor.opened)
        unread = {at: Position(time=self._starts[at]) for at in self._order[:opened] if at >= cursor.opened}
        return replace(cursor, opened=opened, positions=cursor.positions | unread)

    def _reading(self, block_size: int = BLOCK_SIZE, uses_workers: bool = True, **more: Any) -> ReadOptions:
        times = (self.slice.start, self.slice.end)
        return ReadOptions(block_size, uses_workers, times, skips_parsing=self.skips_parsing, **more)

    def batches(
        self, cursor: Cursor | None = None, target: Target | None = None, *, keep_unreadable: bool = False
    ) -> Generator[Batch]:
        """One pass, sliced, from `cursor` or `target` on. It yields often, even while it searches."""
        cursor = cursor or Cursor()
        index = self._usable_index(target)
        if index is not None and not (cursor.number or cursor.opened):
            cursor = replace(
                self._cursor_near(index, target or Target()),
                run_id=cursor.run_id,
                pass_index=cursor.pass_index,
                earlier_records=cursor.earlier_records,
            )
        with closing(self._unsliced(cursor)) as whole:
            batches: Iterable[Batch] = whole
            if index is not None and self.job.to is not None:
                batches = _until(whole, index.last_time_needed(self.slice.end))
            batches = self.slice.apply(batches, cursor, target)
            yield from batches if keep_unreadable else map(Batch.readable, batches)

    def order_needs_times(self) -> bool:
        """Whether each record's time must be read to tell which records play, and in what order."""
        if self.job.sort or self.slice.is_timed or not self.is_timed or len(self.parts) == 1:
            return self.job.sort or self.slice.is_timed
        if (index := self.cached_index()) is None:
            return True
        files = index.files
        # Where one file ends at the time that the next starts, the merge takes the lower id first.
        return any(
            (files[one].points[-1].latest, one) > (files[following].start, following)
            for one, following in pairwise(file_id for file_id in self._order if files[file_id].points)
        )

    def _unsliced(self, cursor: Cursor) -> Generator[Batch]:
        if self.traits.is_endless:
            yield from self.source.follow(cursor, self._reading())
        elif self.job.sort:
            yield from self._in_time_order(cursor)
        else:
            yield from self.unsorted(cursor)

    def unsorted(self, cursor: Cursor, *, inline: bool = False) -> Generator[Batch]:
        """The files in turn, or merged by time, and not yet sliced.

        `inline` is for a look before the run: it starts no workers, and waits for no checksum.
        """
        numbering = Numbering(cursor)
        finished = (file_id for file_id in self._order[: cursor.opened] if file_id not in cursor.positions)
        if skipped := sum(self.parts[file_id].size for file_id in finished):
            yield numbering.numbered(Batch(disk_bytes=skipped))

        next_part = {one: self.parts[following] for one, following in pairwise(self._order)}

        def read(file_id: int) -> Generator[Batch]:
            position = cursor.positions.get(file_id)
            if position is None:
                numbering.begin(file_id, position := Position(time=self._starts[file_id]))
            sharing = numbering.open_files if merging else 1
            block_size = min(self.block_size, max(_SMALLEST_BLOCK, _MERGE_BYTES // sharing))
            uses_workers = not inline and sharing <= _MOST_PARALLEL_FILES
            reading = self._reading(
                block_size, uses_workers, awaits_checksum=not inline, next_part=next_part.get(file_id)
            )
            yield from self.source.read(self.parts[file_id], position, reading)

        merging = self.is_timed and len(self.parts) > 1
        ahead = chain(sorted(cursor.positions), self._order[cursor.opened :])
        if merging:
            _allow_open_files(len(self.parts))
            tracks = (
                Track(NO_TIME if at in cursor.positions else self._starts[at], at, read(at)) for at in ahead
            )
            batches = by_time(tracks, self.block_size)
        else:
            batches = in_sequence((0 < self.parts[at].size < BLOCK_SIZE // 4, read(at)) for at in ahead)
        yield from map(numbering.numbered, batches)

    def _in_time_order(self, cursor: Cursor) -> Iterator[Batch]:
        if self._sorted is None:
            spilled = Sorted()
            for _ in spilled.fill(chain.from_iterable(self._each_part(self._reading()))):
                yield _numbered_from(Batch(), cursor, cursor.number)
            self._sorted = spilled
        if not cursor.opened:
            cursor = replace(cursor, opened=len(self.parts))
            yield _numbered_from(Batch(reports=self._sorted.reports), cursor, cursor.number)
        time, count = self._sorted.time_before(cursor.number), self._sorted.count or 1
        number, done_bytes = self._sorted.skipped_before(time), 0
        for batch in self._sorted.batches(time):
            first, number = number, number + len(batch)
            batch.disk_bytes = self.size * number // count - done_bytes
            done_bytes += batch.disk_bytes
            yield _numbered_from(batch[max(cursor.number - first, 0) :], cursor, max(first, cursor.number))

    def cursor_before_time(self, time: int) -> Cursor:
        """It has passed only earlier records. It is the start, until an index or a sort tells more."""
        if self.job.sort:
            return Cursor(number=0 if self._sorted is None else self._sorted.skipped_before(time))
        index = self.cached_index()
        return Cursor() if index is None else index.cursor_before_time(time)

    def _each_part(self, reading: ReadOptions) -> Iterator[Generator[Batch]]:
        for part in self.parts:
            yield self.source.read(part, Position(time=self._starts[part.id]), reading)

    @property
    def last_stamp(self) -> int | None:
        """Known once there is an index."""
        return None if self._index is None else self._index.latest

    def cached_index(self) -> Index | None:
        if self._index is None and not self.traits.is_live:
            self._index = IndexCache(self.source, self._starts).load()
        return self._index

    def build_index(self, cancel: threading.Event | None = None) -> Index | None:
        """Reads the whole archive, unless its index is cached. Any thread may call it."""
        if self.cached_index() is None and not self.traits.is_live:
            cache, index = IndexCache(self.source, self._starts), Index(salvage=self.job.salvage)
            files = self._parts_to_index(index)
            for _ in index.build(zip(self._starts, files, strict=True), self.size):
                if cancel is not None and cancel.is_set():
                    return None
            cache.save(index)
            self._index = index
        return self._index

    def _parts_to_index(self, index: Index) -> Iterator[Generator[Batch]]:
        """A jump reads a stretch of every file that is open there, so many of those need short stretches."""
        starts, sharing = sorted(self._starts), 1
        for part in self.parts:
            if index.files and (before := index.files[-1]).points and self.is_timed:
                within = bisect_left(starts, before.points[-1].latest) - bisect_left(starts, before.start)
                sharing = max(sharing, within)
            block_size = min(
                BLOCK_SIZE, max(_SMALLEST_BLOCK, _MERGE_BYTES // sharing, self.size // MOST_POINTS)
            )
            yield self.source.read(part, Position(time=self._starts[part.id]), ReadOptions(block_size))

    def _usable_index(self, target: Target | None) -> Index | None:
        # The index numbers records from the start of the archive, and these count from that of the slice.
        counts_in_slice = self.slice.is_timed and (
            self.job.skip or self.job.limit is not None or self.traits.skips_by_time
        )
        is_wanted = target is not None or self.slice.is_timed or self.job.skip
        return self.cached_index() if is_wanted and not (self.job.sort or counts_in_slice) else None

    def _cursor_near(self, index: Index, target: Target) -> Cursor:
        by_number = index.cursor_before_number(max(target.number, self.job.skip))
        by_time = index.cursor_before_time(max(target.time, self.slice.start))
        return max(Cursor(), by_number, by_time, key=lambda cursor: cursor.number)

    def close(self) -> None:
        if self._sorted is not None:
            self._sorted.close()
        self.source.close()


def _numbered_from(batch: Batch, cursor: Cursor, first: int) -> Batch:
    """Number a batch of sorted records. In a sorted run, the cursor is only a count."""
    end = first + len(batch)
    batch.numbers = range(first, end)
    batch.cursor_before = lambda number: replace(cursor, number=number)
    batch.cursor_after = lambda: replace(cursor, number=end)
    return batch


def _until(batches: Iterable[Batch], last_time: int) -> Iterator[Batch]:
    for batch in batches:
        yield batch
        if batch.times and max(batch.times) > last_time:
            return


def _allow_open_files(count: int) -> None:
    """Files that overlap in time are open together, and the usual soft limit is only 1,024."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = count + 256 if hard == resource.RLIM_INFINITY else min(count + 256, hard)
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))
