"""Reads one open log as far as it has been written."""

import io
import sys
import time
from collections.abc import Generator, Iterator
from itertools import chain

from replay_console.core.archive.stream import Stream
from replay_console.core.batch import Batch
from replay_console.core.cursor import Position
from replay_console.core.errors import ArchiveError
from replay_console.core.job.model import Job
from replay_console.core.readers.formats import Formats
from replay_console.core.sources.batching.batcher import Batcher, Part
from replay_console.core.sources.batching.file_blocks import read_blocks
from replay_console.core.sources.follow.log_file import LogFile, Prefix
from replay_console.core.system.workers import Workers

QUIET_SECONDS = 5.0  # after which an unfinished line or compressed file is taken to be final
_LOOKS_AHEAD = 16  # empty reads that a reader may make at the start of a file before it takes any bytes
LOST = "the file was deleted or truncated before all of it was read"


class GrowingFile:
    """A log as a raw file. It returns None for "nothing yet", and stops if the file is overwritten."""

    is_growing = True

    def __init__(self, content: LogFile, seen: Prefix, limit: int = sys.maxsize) -> None:
        self.content = content
        self.seen = seen
        self.is_overwritten = False  # the file no longer holds what was read from it
        self.is_complete = False  # no more will come
        self.empty_reads = 0  # in a row
        self.read_at = time.monotonic()
        self._limit = limit
        self._offset = 0
        self._size = 0  # of the file, when it was last read

    @property
    def has_unread(self) -> bool:
        return self._offset < self._size

    def read(self, size: int) -> bytes | None:
        is_final = self.content.damage is not None and (
            self.is_complete or self.content.quiet_seconds > QUIET_SECONDS
        )
        limit = min(self._limit, self.content.readable(is_final=is_final))
        data = b"" if self.is_overwritten else self._checked(min(size, limit - self._offset))
        if data:
            self._offset += len(data)
            self.empty_reads, self.read_at = 0, time.monotonic()
            return data
        if self.content.damage is not None:
            if is_final:
                raise self.content.damage
        elif self.is_complete and self.is_overwritten and self.has_unread:
            raise ArchiveError(LOST)
        elif self.is_complete or self.content.is_compressed:
            return b""
        self.empty_reads += 1
        return None

    def _checked(self, size: int) -> bytes:
        data = self.content.read(self._offset, max(size, 0))
        end = self._offset + len(data)
        seen = self.content.prefix(end) if data and end > self.seen.size else self.seen
        file_size = end if self.content.is_compressed else self.content.extent()
        # Check last, so that an overwrite during either read above is noticed.
        self.is_overwritten = not (self.content.is_compressed or self.content.starts_with(self.seen))
        if self.is_overwritten:
            return b""
        self.seen, self._size = seen, file_size
        return data

    def tell(self) -> int:
        return self._offset

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._offset = offset + {io.SEEK_SET: 0, io.SEEK_CUR: self._offset}[whence]
        return self._offset

    def close(self) -> None:
        """Whoever opened the log's file closes it."""


class LogReader:
    """Turns the bytes of a job's logs into batches."""

    def __init__(self, job: Job, workers: Workers, batcher: Batcher) -> None:
        self.job = job
        self.formats = Formats(job, is_endless=True)
        self._batcher = batcher
        self._workers = workers

    def stream(self, file: GrowingFile, part: Part) -> Stream:
        return Stream(file, part.name, encoding=self.job.encoding)

    def batches(self, stream: Stream, part: Part, position: Position) -> Generator[Batch]:
        blocks = read_blocks(stream, part, position, self.formats, self._workers)
        return self._batcher.batches(part, position, blocks)


class Tail:
    def __init__(self, file: GrowingFile, reader: LogReader, part: Part, position: Position) -> None:
        self.file = file
        self._played_to = position.mark.offset
        self._stream = reader.stream(file, part)
        self._batches = reader.batches(self._stream, part, position)
        self.put_back: Batch | None = None  # read, but left for a later turn

    @property
    def has_partial_record(self) -> bool:
        """Its reader has bytes that are no record yet."""
        return self._stream.offset > self._played_to

    @property
    def is_active(self) -> bool:
        return time.monotonic() - self.file.read_at <= QUIET_SECONDS

    def catch_up(self) -> Iterator[Batch]:
        """Reads only up to the present size, so that a fast writer does not keep the other logs waiting."""
        file = self.file
        is_open_ended = not (file.is_complete or file.content.is_compressed)
        goal = file.content.extent() if is_open_ended else sys.maxsize
        file.empty_reads = 0
        rest, self.put_back = self.put_back, None
        for batch in chain([rest] if rest else [], self._batches):
            if batch and (end := batch.origins[-1].end) is not None:
                self._played_to = end.mark.offset
            if batch or batch.reports or not file.empty_reads:
                yield batch
            elif file.empty_reads > (_LOOKS_AHEAD if self._stream.offset < file.tell() else 1):
                return
            if self._played_to > goal:
                return

    def close(self) -> None:
        self._batches.close()
        self.file.content.close()
