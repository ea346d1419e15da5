"""Runs a reader as the timeline does, on bytes that arrive in blocks of any size."""

import io
import json
import pickle
from dataclasses import dataclass, field

from replay_console.core.archive.stream import Stream
from replay_console.core.cursor import Mark
from replay_console.core.errors import ArchiveError
from replay_console.core.job.model import Job


@dataclass
class Outcome:
    rows: list = field(default_factory=list)  # (line, payload, error)
    marks: list = field(default_factory=list)  # (records before it, mark)
    notes: list = field(default_factory=list)
    prologue: bytes = b""
    fault: ArchiveError | None = None

    @property
    def payloads(self):
        return [payload for _, payload, error in self.rows if error is None]

    @property
    def values(self):
        return [json.loads(payload) for payload in self.payloads]

    @property
    def failures(self):
        return [row for row in self.rows if row[2] is not None]

    def add(self, result):
        records = pickle.loads(pickle.dumps(result))() if callable(result) else result
        errors = map(records.errors.get, range(len(records.payloads)))
        self.rows += zip(records.lines, records.payloads, errors, strict=True)
        self.notes += records.notes
        self.prologue = records.prologue or self.prologue
        if records.end is not None:
            self.marks.append((len(self.rows), records.end))


class _Trickle(Stream):
    """Keeps to its block size even for bytes that were put back."""

    def read(self):
        block = super().read()
        self.unread(block[self.block_size :])
        return block[: self.block_size]


def read(reader, data, *, block_size=None, start=None, job=None, **options):
    job = job or Job(**options)
    source = (
        io.BytesIO(data.encode() if isinstance(data, str) else data) if not hasattr(data, "read") else data
    )
    stream = _Trickle(source, "sample", encoding=job.encoding)
    stream.block_size = block_size or stream.block_size
    outcome = Outcome()
    try:
        for result in reader(job).read(stream, start or Mark()):
            outcome.add(result)
    except ArchiveError as fault:
        outcome.fault = fault
    return outcome


class Growing(io.BytesIO):
    """A file that is still being written, and a reader that follows it."""

    def __init__(self, reader, **options):
        super().__init__()
        self.outcome = Outcome()
        self._results = reader(Job(**options)).read(Stream(self, "sample"), Mark())

    def read(self, size=-1):
        return super().read(size) or None

    def append(self, data):
        """All the values so far."""
        at = self.tell()
        self.seek(0, io.SEEK_END)
        self.write(data)
        self.seek(at)
        for _ in range(20):
            self.outcome.add(next(self._results))
        return self.outcome.values
