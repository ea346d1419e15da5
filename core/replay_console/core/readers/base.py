"""The interface of a reader."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import IO, ClassVar

from msgspec import Struct

from replay_console.core.archive.stream import Stream
from replay_console.core.cursor import Mark
from replay_console.core.errors import JobError
from replay_console.core.job.model import Job, options
from replay_console.core.system.units import format_size, parse_size

BEGINNING = 1024  # bytes that are kept of a record too large to hold
TABLE_OPTIONS = ("delimiter", "no_header", "header_line", "null", "types", "escape", "no_quotes", "all_rows")
TEXT_OPTIONS = ("encoding", "record_start", *TABLE_OPTIONS)
NUL_RUN = bytes(4)  # a single NUL may be data
LOST_DATA = "NUL bytes stand in place of data here, as a crash or a full disk leaves them"


class Records(Struct, kw_only=True):
    """The records of one block. With none, it means "nothing yet" or "still looking"."""

    payloads: Sequence[bytes] = []
    lines: Sequence[int] = ()  # where each record starts, from 1
    errors: dict[int, str] = {}  # by index; a bad record stays in `payloads`, as the bytes that it had
    end: Mark | None = None  # where reading can start after these; without it, from an earlier mark
    notes: list[str] = []  # for the user, such as a title row that was skipped
    prologue: bytes = b""  # what must precede a bad record for it to be read again, such as a header row
    share_read: float | None = None  # of the file, from 0 to 1, where the stream's offset does not tell

    # Columns of Batch that a format may know by itself.
    plain: Sequence[bool] | None = None
    times: Sequence[int] | None = None
    subjects: Sequence[bytes | None] | None = None
    headers: Sequence[bytes] | None = None


Deferred = Callable[[], Records]
"""Parsing that is left to a worker process, so it must pickle."""


class UnfitOption(JobError):
    """An option that does not apply to a format."""


class Reader(ABC):
    """Reads one format. One instance serves every file of a job, so it keeps nothing about a file."""

    extensions: ClassVar[tuple[str, ...]] = ()
    timed: ClassVar[bool] = False  # its records bring their own times
    binary: ClassVar[bool] = False  # its stream is decompressed, but not decoded as text
    whole_files: ClassVar[bool] = False  # each file is one record, so it cannot be read while it grows
    as_first_release = False  # count records as 0.1.0 did, to finish a file that it began

    def __init__(self, job: Job) -> None:
        """Raises JobError for options that this format cannot honour."""
        self.job = job
        self.max_record_size = parse_size(job.max_record_size, "max_record_size")

    @classmethod
    def recognises(cls, head: bytes) -> bool:
        """Whether a file that starts with `head` is surely of this format, whatever its name."""
        return False

    def refuse(self, *names: str, reading: str) -> None:
        """Raises JobError if the job gives one of these options, which would otherwise be ignored."""
        for name in self.job.given(names):
            raise UnfitOption(f"{options()[name].flag} does not apply to {reading}; see --format", name)

    @abstractmethod
    def read(self, stream: Stream, start: Mark) -> Iterator[Records | Deferred]:
        """Yield the records from `start` on, and something for every block that is read.

        The stream is at its beginning, and `start` is `Mark()` or an `end` that this reader gave.
        The records do not depend on how the stream is cut into blocks.
        Raises ArchiveError when the rest of the file cannot be read.
        """


class SeekingReader(Reader):
    """Reads a binary format that needs to jump about in its file, such as Parquet."""

    binary = True

    def read(self, stream: Stream, start: Mark) -> Iterator[Records | Deferred]:
        for file in stream.seekable_file():
            yield from [Records(share_read=0)] if file is None else self.read_file(file, start)

    @abstractmethod
    def read_file(self, file: IO[bytes], start: Mark) -> Iterator[Records | Deferred]:
        """As `read`. The marks may hold whatever suits the format. Set `share_read` for the progress."""


def count_of(byte: bytes, data: bytes) -> int:
    """Counts a rare byte three times as fast as `bytes.count`, because `replace` uses memchr."""
    return len(data) - len(data.replace(byte, b""))


def match_end(pattern: re.Pattern[bytes], data: bytes, start: int, stop: int) -> int:
    match = pattern.match(data, start, stop)
    return match.end() if match else start


def too_long(beginning: bytes, limit: int) -> str:
    """The cause for a record past the limit."""
    if beginning == NUL_RUN:
        return LOST_DATA
    quoted = beginning[: min(limit, 60)].decode(errors="replace")
    return f"the record is over {format_size(limit)} (--max-record-size); it begins {quoted!r}"
