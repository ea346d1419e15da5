"""Reads one file into batches that know where they came from and when they happened."""

from collections.abc import Generator, Iterator
from contextlib import closing
from functools import partial
from itertools import accumulate

from msgspec.structs import replace

from replay_console.core.archive.files import ArchiveFile
from replay_console.core.archive.stream import BLOCK_SIZE, Stream
from replay_console.core.batch import OUT_OF_ORDER, UNSTAMPED, Batch, Origin
from replay_console.core.cursor import NO_TIME, Position
from replay_console.core.errors import ArchiveError, JobError
from replay_console.core.events import FileReport, Note
from replay_console.core.job.model import Job
from replay_console.core.readers.base import Records
from replay_console.core.readers.formats import Formats
from replay_console.core.system.workers import Workers

_ADVICE_BYTES = 4096


class FileReader:
    """Reads the files of one job."""

    def __init__(self, job: Job, workers: Workers) -> None:
        self.job = job
        self.formats = Formats(job)
        self.workers = workers
        self.stamps = None
        if job.has_timestamp:
            from replay_console.core.stamps.finder import Stamps

            self.stamps = Stamps(job)

    def batches(
        self,
        file: ArchiveFile,
        file_id: int,
        position: Position,
        *,
        stream: Stream | None = None,
        block_size: int = BLOCK_SIZE,
        strict: bool = False,
    ) -> Generator[Batch]:
        """The file's records from `position` on, then an empty batch with the file's report.

        Whatever goes wrong fails this file alone, but `strict` lets a JobError through.
        Closes `stream`, which stands in for opening the file.
        """
        reading = _Reading(self, file, file_id, position)
        error: Exception | None = None
        try:
            with closing(stream or file.open(self.job)) as opened:
                opened.block_size = block_size
                yield from reading.batches(opened)
        except (ArchiveError, JobError, OSError) as caught:
            if strict and isinstance(caught, JobError):
                raise JobError(f"{file.name}: {caught}", caught.field) from caught
            error = caught
        yield reading.ending(error)


class _Reading:
    """One pass through one file."""

    def __init__(self, reader: FileReader, file: ArchiveFile, file_id: int, position: Position) -> None:
        self._reader = reader
        self._file = file
        self._file_id = file_id
        self._first_wanted = position.record
        self._position = replace(position, record=position.before_mark)
        self._time, self._latest = position.time, position.latest
        self._format = ""
        self._head = b""  # the first bytes, kept until a record has parsed
        self._failed = 0
        self._disk_offset = 0

    def batches(self, stream: Stream) -> Iterator[Batch]:
        formats = self._reader.formats
        while (format := formats.format_of(stream)) is None:
            yield Batch()
        self._format = format
        if not self._first_wanted:
            self._head = stream.peek()[:_ADVICE_BYTES]
        for records in self._reader.workers.results(formats.reader(format).read(stream, self._position.mark)):
            if records.notes:
                yield Batch(reports=[Note(f"{self._file.name}: {note}") for note in records.notes])
            batch = self._batch(records)
            disk_offset = min(stream.disk_offset, self._file.size)
            batch.disk_bytes, self._disk_offset = disk_offset - self._disk_offset, disk_offset
            yield batch

    def ending(self, error: Exception | None) -> Batch:
        report = FileReport(
            file=self._file.name,
            file_id=self._file_id,
            state="done" if error is None else "failed",
            records=self._position.record,
            failed=self._failed,
            error=None if error is None else self._advised(getattr(error, "strerror", None) or str(error)),
            line=getattr(error, "line", None),
        )
        return Batch(reports=[report], disk_bytes=self._file.size - self._disk_offset)

    def _batch(self, records: Records) -> Batch:
        before, count = self._position, len(records.payloads)
        batch = Batch(
            payloads=records.payloads,
            lines=records.lines,
            ordinals=range(before.record, before.record + count),
            errors=self._errors(records),
            plain=records.plain,
            subjects=records.subjects,
            headers=records.headers,
        )
        if count:
            self._stamp(batch, records)
        self._position = replace(before, record=before.record + count)
        if records.end is not None:
            reached = partial(Position, mark=records.end, time=self._time, latest=self._latest)
            self._position = reached(before_mark=self._position.record, record=self._position.record)
        origin = Origin(
            file=self._file_id,
            name=self._file.name,
            key=self._file.key,
            format=self._format,
            position=before,
            end=self._position,
            prologue=records.prologue,
        )
        batch.origins = [origin] * count
        played = self._first_wanted - before.record
        return batch[played:] if played > 0 else batch

    def _errors(self, records: Records) -> list[str | None] | None:
        if len(records.errors) < len(records.payloads):
            self._head = b""
        if not records.errors:
            return None
        self._failed += len(records.errors)
        column: list[str | None] = [None] * len(records.payloads)
        for index, error in records.errors.items():
            column[index] = error
        if self._head:
            column[0] = self._advised(records.errors[0])
        return column

    def _advised(self, error: str) -> str:
        """Where nothing has parsed so far, add what the file looks like. Only once."""
        head, self._head = self._head, b""
        advice = head and "--encoding" not in error and self._reader.formats.advice(self._format, head)
        return f"{error}; {advice}" if advice else error

    def _stamp(self, batch: Batch, records: Records) -> None:
        stamps: list[int | None]
        if self._reader.stamps is not None:
            stamps = self._reader.stamps.read(batch.payloads, None if self._time == NO_TIME else self._time)
        elif records.times is not None:
            stamps = list(records.times)
        else:
            return
        times: list[int] = stamps  # type: ignore[assignment]
        if not all(stamps) and None in stamps:  # the first test is the quicker
            last = self._time
            times = [last := last if stamp is None else stamp for stamp in stamps]
            batch.stamp_flags = [UNSTAMPED if stamp is None else 0 for stamp in stamps]
        ascending = sorted(times)
        if not self._reader.job.sort and (times[0] < self._latest or times != ascending):
            rows = zip(stamps, accumulate(times, max, initial=self._latest), strict=False)
            batch.stamp_flags = [
                UNSTAMPED if at is None else OUT_OF_ORDER * (at < latest) for at, latest in rows
            ]
        batch.times = times
        self._time, self._latest = times[-1], max(self._latest, ascending[-1])
