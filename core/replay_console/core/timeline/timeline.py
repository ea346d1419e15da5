"""The timeline of a job: its files' records in playing order, from any cursor or place."""

import sys
import threading
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, suppress
from itertools import chain, islice
from pathlib import PurePath

from msgspec.structs import replace

from replay_console.core.archive.files import ArchiveFile
from replay_console.core.archive.stream import BLOCK_SIZE
from replay_console.core.batch import Batch
from replay_console.core.cursor import NO_TIME, Cursor, Position
from replay_console.core.errors import JobError
from replay_console.core.job.model import Job
from replay_console.core.sources.numbering import Walk
from replay_console.core.sources.reading import FileReader
from replay_console.core.system.workers import Workers
from replay_console.core.timeline.index import Index, IndexCache
from replay_console.core.timeline.merge import Track, by_time, in_sequence
from replay_console.core.timeline.slicing import Slice, Target
from replay_console.core.timeline.sort import Sorted

_PEEK_BYTES = 8 * 1024
_PEEK_BLOCKS = 256  # how long a first record is waited for, where its time does not matter
_PEEK_RECORDS = 1000  # how far into a file its first stamp is looked for
_MOST_PARALLEL_FILES = 4  # each keeps blocks in flight to the workers
_MERGE_BYTES = 4 * 1024 * 1024  # shared by the blocks of the files that are open together


class Timeline:
    def __init__(self, job: Job, files: list[ArchiveFile], workers: Workers | None = None) -> None:
        """Looks at the files' first records. Raises JobError if the job cannot read them."""
        self.job = job
        self.files = files
        self.size = sum(file.size for file in files)
        self.has_pipe = any(map(_is_pipe, files))
        self.has_own_subjects = False
        self.block_size = BLOCK_SIZE
        self._reader = FileReader(job, workers or Workers(1))
        self._inline_reader = FileReader(job, Workers(1))
        self._sorted: Sorted | None = None
        self._index: Index | None = None
        self._starts = [NO_TIME] * len(files)
        self.is_timed = job.has_timestamp or self._format_is_timed()
        self._survey()
        self.first_stamp = min(set(self._starts) - {NO_TIME}, default=None)
        self.slice = Slice(job, self.first_stamp)
        self.order = sorted(range(len(files)), key=self._starts.__getitem__)

    @property
    def is_live(self) -> bool:
        """Records arrive when they will, and can be read only once."""
        return self.job.follow or self.has_pipe

    def _format_is_timed(self) -> bool:
        format = self.job.format
        return format is not None and self._reader.formats.reader(format.lower()).timed and self.is_live

    def _survey(self) -> None:
        """Try one file of each kind, or find the first stamp of every file where time matters."""
        kinds: set[tuple[str, ...]] = set()
        has_records = False
        for file_id, file in enumerate(self.files):
            kind = tuple(suffix for suffix in PurePath(file.name).suffixes[-2:] if suffix[1:].isalpha())
            if _is_pipe(file) or (kind in kinds and not self.is_timed):
                continue
            kinds.add(kind)
            has_records |= self._peek(file_id)
            self.is_timed |= self._starts[file_id] != NO_TIME
        if self.job.has_timestamp and has_records and not self.is_live and set(self._starts) == {NO_TIME}:
            field = "timestamp" if self.job.timestamp is not None else "timestamp_pattern"
            raise JobError(
                f"none of the first records has a readable stamp at {getattr(self.job, field)!r}; "
                "`replay-console inspect` lists likely fields. Text needs --timestamp-pattern, "
                "and an unusual spelling --timestamp-format",
                field,
            )

    def _peek(self, file_id: int) -> bool:
        """Note the file's first stamp, and tell whether it has a readable record."""
        file, has_records = self.files[file_id], False
        batches = self._inline_reader.batches(file, file_id, Position(), block_size=_PEEK_BYTES, strict=True)
        with closing(batches):
            for batch in filter(None, batches if self.is_timed else islice(batches, _PEEK_BLOCKS)):
                has_records |= batch.errors is None or not all(batch.errors)
                self.has_own_subjects |= batch.subjects is not None
                for ordinal, time in zip(batch.ordinals, batch.times or (), strict=False):
                    if time != NO_TIME and ordinal < _PEEK_RECORDS:
                        self._starts[file_id] = time
                        return True
                if batch.times is None or batch.ordinals[-1] >= _PEEK_RECORDS:
                    break
        return has_records

    def batches(self, cursor: Cursor | None = None, target: Target | None = None) -> Generator[Batch]:
        """One pass, sliced, from `cursor` or `target` on. It yields often, even while it searches."""
        cursor = cursor or Cursor()
        index = self._usable_index(target)
        if index is not None and not (cursor.number or cursor.opened):
            cursor = replace(self._shortcut(index, target or Target()), run_id=cursor.run_id, lap=cursor.lap)
        with closing(self._whole(cursor)) as whole:
            batches: Iterable[Batch] = whole
            if index is not None and self.job.to is not None:
                batches = _until(whole, index.horizon(self.slice.end))
            yield from self.slice.apply(batches, cursor, target)

    def _whole(self, cursor: Cursor) -> Generator[Batch]:
        if self.job.follow:
            from replay_console.core.sources.follow.follower import follow

            yield from follow(self.job, cursor, self._reader, self.files)
        elif self.job.sort:
            yield from self._in_true_order(cursor)
        else:
            yield from self.unsorted(cursor)

    def unsorted(self, cursor: Cursor, *, inline: bool = False) -> Generator[Batch]:
        """The files in turn, or merged by time, and not yet sliced."""
        walk = Walk(cursor)
        finished = (file_id for file_id in self.order[: cursor.opened] if file_id not in cursor.positions)
        if skipped := sum(self.files[file_id].size for file_id in finished):
            yield walk.numbered(Batch(disk_bytes=skipped))

        def read(file_id: int) -> Generator[Batch]:
            position = cursor.positions.get(file_id)
            if position is None:
                walk.begin(file_id, position := Position(time=self._starts[file_id]))
            sharing = walk.open_files if merging else 1
            block_size = min(self.block_size, max(_PEEK_BYTES, _MERGE_BYTES // sharing))
            reader = self._inline_reader if inline or sharing > _MOST_PARALLEL_FILES else self._reader
            yield from reader.batches(self.files[file_id], file_id, position, block_size=block_size)

        merging = self.is_timed and len(self.files) > 1
        ahead = chain(sorted(cursor.positions), self.order[cursor.opened :])
        if merging:
            _allow_open_files(len(self.files))
            tracks = (
                Track(NO_TIME if at in cursor.positions else self._starts[at], at, read(at)) for at in ahead
            )
            batches = by_time(tracks, len(self.files))
        else:
            batches = in_sequence((0 < self.files[at].size < BLOCK_SIZE // 4, read(at)) for at in ahead)
        yield from map(walk.numbered, batches)

    def _in_true_order(self, cursor: Cursor) -> Iterator[Batch]:
        if self._sorted is None:
            spilled = Sorted()
            for _ in spilled.fill(chain.from_iterable(self._each_file(self._reader))):
                yield _at_number(Batch(), cursor, cursor.number)
            self._sorted = spilled
        if not cursor.opened:
            cursor = replace(cursor, opened=len(self.files))
            yield _at_number(Batch(reports=self._sorted.summary.reports), cursor, cursor.number)
        number, count = 0, self._sorted.count or 1
        for batch in self._sorted.batches():
            first, number = number, number + len(batch)
            batch.disk_bytes = self.size * number // count - self.size * first // count
            yield _at_number(batch[max(cursor.number - first, 0) :], cursor, max(first, cursor.number))

    def _each_file(self, reader: FileReader) -> Iterator[Generator[Batch]]:
        for file_id, file in enumerate(self.files):
            yield reader.batches(file, file_id, Position(time=self._starts[file_id]), block_size=BLOCK_SIZE)

    @property
    def last_stamp(self) -> int | None:
        """Known once there is an index."""
        return None if self._index is None else self._index.latest

    def cached_index(self) -> Index | None:
        if self._index is None and not self.is_live:
            self._index = IndexCache(self.job, self.files, self._starts).load()
        return self._index

    def build_index(self, give_up: threading.Event | None = None) -> Index | None:
        """Reads the whole archive, unless its index is cached. Any thread may call it."""
        if self.cached_index() is None and not self.is_live:
            cache, index = IndexCache(self.job, self.files, self._starts), Index()
            files = self._each_file(FileReader(self.job, Workers(1)))
            for _ in index.build(zip(self._starts, files, strict=True), self.size):
                if give_up is not None and give_up.is_set():
                    return None
            cache.save(index)
            self._index = index
        return self._index

    def _usable_index(self, target: Target | None) -> Index | None:
        counts_in_slice = self.slice.is_timed and (self.job.skip or self.job.limit is not None)
        is_wanted = target is not None or self.slice.is_timed or self.job.skip
        return self.cached_index() if is_wanted and not (self.job.sort or counts_in_slice) else None

    def _shortcut(self, index: Index, target: Target) -> Cursor:
        by_number = index.cursor_before_number(max(target.number, self.job.skip))
        by_time = index.cursor_before_time(max(target.time, self.slice.start))
        return max(Cursor(), by_number, by_time, key=lambda cursor: cursor.number)

    def close(self) -> None:
        if self._sorted is not None:
            self._sorted.close()


def _is_pipe(file: ArchiveFile) -> bool:
    return file.path is None or (file.size == 0 and file.path.exists() and not file.path.is_file())


def _at_number(batch: Batch, cursor: Cursor, first: int) -> Batch:
    """Number a sorted batch. There, a count is all that a cursor needs."""
    end = first + len(batch)
    batch.numbers = range(first, end)
    batch.cursor_before = lambda number: replace(cursor, number=number)
    batch.cursor_after = lambda: replace(cursor, number=end)
    return batch


def _until(batches: Iterable[Batch], horizon: int) -> Iterator[Batch]:
    for batch in batches:
        yield batch
        if batch.times and max(batch.times) > horizon:
            return


def _allow_open_files(count: int) -> None:
    """Files that overlap in time are open together, and the usual soft limit is only 1,024."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = count + 256 if hard == resource.RLIM_INFINITY else min(count + 256, hard)
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))
