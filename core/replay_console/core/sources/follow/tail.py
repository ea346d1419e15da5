"""Reads one open log as far as it has been written."""

import io
import sys
import time
from collections.abc import Generator, Iterator

from replay_console.core.archive.stream import Stream
from replay_console.core.batch import Batch
from replay_console.core.cursor import Position
from replay_console.core.job.model import Job
from replay_console.core.readers.formats import Formats
from replay_console.core.sources.batching import Batcher, Part
from replay_console.core.sources.follow.content import Content, Fingerprint
from replay_console.core.sources.reading import read_blocks
from replay_console.core.system.workers import Workers

PATIENCE = 5.0  # seconds of quiet after which a writer that stopped midway is taken to have left


class GrowingFile:
    """Gives None for "nothing yet", and never a byte of anything that has taken the log's place."""

    is_growing = True

    def __init__(self, content: Content, seen: Fingerprint, limit: int = sys.maxsize) -> None:
        self.content = content
        self.seen = seen
        self.is_broken = False  # the file no longer holds what was read from it
        self.is_sealed = False  # no more will come
        self.dry_reads = 0  # in a row
        self.read_at = time.monotonic()
        self._limit = limit
        self._offset = 0

    def read(self, size: int) -> bytes | None:
        data = b"" if self.is_broken else self._checked(min(size, self._limit - self._offset))
        if data:
            self._offset += len(data)
            self.dry_reads, self.read_at = 0, time.monotonic()
            return data
        if self.content.damage is not None:
            if self.is_sealed or self.content.quiet_seconds > PATIENCE:
                raise self.content.damage
        elif self.is_sealed or self.content.is_compressed:
            return b""
        self.dry_reads += 1
        return None

    def _checked(self, size: int) -> bytes:
        data = self.content.read(self._offset, max(size, 0))
        end = self._offset + len(data)
        seen = self.content.fingerprint(end) if data and end > self.seen.size else self.seen
        # Last, so that it vouches for both of the reads above.
        self.is_broken = not (self.content.is_compressed or self.content.starts_with(self.seen))
        if self.is_broken:
            return b""
        self.seen = seen
        return data

    def tell(self) -> int:
        return self._offset

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._offset = offset + {io.SEEK_SET: 0, io.SEEK_CUR: self._offset}[whence]
        return self._offset

    def close(self) -> None:
        """The content outlives its stream: whoever opened it closes it."""


class LogReader:
    """Turns the bytes of a job's logs into batches."""

    def __init__(self, job: Job, workers: Workers) -> None:
        self.job = job
        self.formats = Formats(job)
        self._batcher = Batcher(job)
        self._workers = workers

    def stream(self, file: GrowingFile, part: Part) -> Stream:
        return Stream(file, part.name, encoding=self.job.encoding)

    def batches(self, stream: Stream, part: Part, position: Position) -> Generator[Batch]:
        blocks = read_blocks(stream, part, position, self.formats, self._workers)
        return self._batcher.batches(part, position, blocks)


class Tail:
    def __init__(self, source: GrowingFile, reader: LogReader, part: Part, position: Position) -> None:
        self.source = source
        self._played_to = position.mark.offset
        self._stream = reader.stream(source, part)
        self._batches = reader.batches(self._stream, part, position)

    @property
    def is_holding(self) -> bool:
        """Its reader has bytes that are no record yet."""
        return self._stream.offset > self._played_to

    @property
    def is_fresh(self) -> bool:
        return time.monotonic() - self.source.read_at <= PATIENCE

    def catch_up(self) -> Iterator[Batch]:
        """What is there now. A writer that outruns us does not keep the other logs waiting."""
        source = self.source
        is_open_ended = not (source.is_sealed or source.content.is_compressed)
        goal = source.content.extent() if is_open_ended else sys.maxsize
        source.dry_reads = 0
        for batch in self._batches:
            if batch and (end := batch.origins[-1].end) is not None:
                self._played_to = end.mark.offset
            if batch or batch.reports or not source.dry_reads:
                yield batch
            elif source.dry_reads > 1:  # at the first, a reader may still have been looking ahead
                return
            if self._played_to > goal:
                return

    def close(self) -> None:
        self._batches.close()
        self.source.content.close()
