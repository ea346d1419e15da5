"""A sparse index of an archive: where a seek can start reading, and how the records spread over time."""

import hashlib
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from operator import attrgetter

import msgspec
from msgspec import Struct

from replay_console.core.batch import Batch
from replay_console.core.cursor import NO_TIME, Cursor, Position
from replay_console.core.job.model import READING_OPTIONS, STAMP_OPTIONS
from replay_console.core.sources.base import Source
from replay_console.core.system.storing import write_atomically

_VERSION = 1
MOST_POINTS = 16_384
_MOST_SAMPLES = 16_384
_MOST_CACHED = 50
_LATEST = attrgetter("latest")


class SeekPoint(Struct, array_like=True):
    """A place where reading can start, at the end of a stretch of records."""

    position: Position
    earliest: int  # in this stretch
    latest: int  # in the file so far


class FileIndex(Struct, array_like=True):
    start: int  # the time of its first stamp
    points: list[SeekPoint] = []
    failed: bool = False

    @property
    def records(self) -> int:
        return self.points[-1].position.record if self.points else 0


class Index(Struct):
    files: list[FileIndex] = []
    samples: list[int] = []  # the time of every `stride`th record
    stride: int = 1
    salvage: bool = False  # as in the job; it matters only if a file failed

    @property
    def records(self) -> int:
        return sum(file.records for file in self.files)

    @property
    def latest(self) -> int:
        return max((file.points[-1].latest for file in self.files if file.points), default=NO_TIME)

    def build(self, files: Iterable[tuple[int, Iterable[Batch]]], size: int) -> Iterator[None]:
        """Take each file's start and batches. Yields after every batch, so that the caller can stop it."""
        seen = 0
        for start, batches in files:
            self.files.append(file := FileIndex(start))
            stretch = size
            for batch in batches:
                file.failed |= bool(batch.failed_files)
                if batch:
                    self._sample(batch.times or (), seen)
                    seen += len(batch)
                    is_new_stretch = stretch >= size // MOST_POINTS
                    _extend(file.points, batch, is_new_stretch)
                    stretch = batch.disk_bytes + (0 if is_new_stretch else stretch)
                yield

    def _sample(self, times: Sequence[int], seen: int) -> None:
        self.samples += times[-seen % self.stride :: self.stride]
        while len(self.samples) > _MOST_SAMPLES:
            self.samples, self.stride = self.samples[::2], self.stride * 2

    def cursor_before_time(self, time: int) -> Cursor:
        """A cursor that has passed only records earlier than `time`."""
        passed = {
            file_id: bisect_left(file.points, time, key=_LATEST)
            for file_id, file in enumerate(self.files)
            if file.start < time
        }
        return self._cursor(passed)

    def cursor_before_number(self, number: int) -> Cursor:
        """A cursor at or before the record `number`, from which the records keep their numbers."""
        if any(file.start != NO_TIME for file in self.files) and len(self.files) > 1:
            times = sorted(point.latest for file in self.files for point in file.points)
            safe = bisect_right(times, number, key=self._most_records_before)
            return self.cursor_before_time(times[safe - 1]) if safe else Cursor()
        passed = {}
        for file_id, file in enumerate(self.files):
            passed[file_id] = bisect_right(file.points, number, key=attrgetter("position.record"))
            if (number := number - file.records) < 0:
                break
        return self._cursor(passed)

    def _most_records_before(self, time: int) -> int:
        begun = (file.points for file in self.files if file.start < time and file.points)
        return sum(
            points[bisect_left(points, time, hi=len(points) - 1, key=_LATEST)].position.record
            for points in begun
        )

    def _cursor(self, points_passed: dict[int, int]) -> Cursor:
        positions, number = {}, 0
        for file_id, passed in points_passed.items():
            file = self.files[file_id]
            position = file.points[passed - 1].position if passed else Position(time=file.start)
            number += position.record
            # A damaged file is read again, so that it is reported.
            if passed < len(file.points) or file.failed:
                positions[file_id] = position
        return Cursor(number=number, opened=len(points_passed), positions=positions)

    def last_time_needed(self, time: int) -> int:
        """Once the timeline has shown a later time than this, no record earlier than `time` follows."""
        points = (point for file in self.files for point in file.points)
        return max((point.latest for point in points if point.earliest < time), default=NO_TIME)


def _extend(points: list[SeekPoint], batch: Batch, is_new_stretch: bool) -> None:
    times = batch.times or [NO_TIME]
    earliest, latest = min(times), max(max(times), points[-1].latest if points else NO_TIME)
    if not is_new_stretch:
        earliest = min(earliest, points.pop().earliest)
    points.append(SeekPoint(batch.origins[-1].position_after(batch.ordinals[-1]), earliest, latest))


class IndexCache:
    """Keeps an index in the user's cache folder, under a name that changes when a file or an option does."""

    def __init__(self, source: Source, starts: Sequence[int]) -> None:
        from platformdirs import user_cache_path

        settings = [getattr(source.job, name) for name in READING_OPTIONS + STAMP_OPTIONS]
        key = repr([_VERSION, settings, starts, list(map(source.version, source.parts()))])
        self._salvage = source.job.salvage
        self._folder = user_cache_path("replay-console") / "indexes"
        self._path = self._folder / hashlib.sha256(key.encode(errors="replace")).hexdigest()

    def load(self) -> Index | None:
        with suppress(OSError, msgspec.DecodeError):
            index = msgspec.json.decode(self._path.read_bytes(), type=Index)
            if index.salvage == self._salvage or not any(file.failed for file in index.files):
                return index
        return None

    def save(self, index: Index) -> None:
        with suppress(OSError):  # an index can always be built again
            self._folder.mkdir(parents=True, exist_ok=True)
            write_atomically(self._path, msgspec.json.encode(index))
            for old in sorted(self._folder.iterdir(), key=lambda path: -path.stat().st_mtime)[_MOST_CACHED:]:
                old.unlink()
