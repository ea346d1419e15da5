"""Finds the stamps in a job's records, and reads the moments that users type."""

import re
from collections.abc import Sequence
from itertools import repeat
from time import time_ns

from replay_console.core.batch import Batch
from replay_console.core.batch.fields import Field
from replay_console.core.errors import JobError
from replay_console.core.job.model import Job
from replay_console.core.stamps.layouts import DAY, YEAR, Epoch
from replay_console.core.stamps.parser import NEW_YEAR_2000, StampParser, is_playable
from replay_console.core.stamps.spellings import unescaped
from replay_console.core.system.units import SECOND
from replay_console.core.system.user_pattern import UserPattern

_HOUR, _YEAR = 3600 * SECOND, YEAR * SECOND
_OTHER_COUNTS = {  # their values from about 1970 to 2100
    "excel": ("a spreadsheet's date", range(25_569, 73_051)),
    "filetime": ("a Windows file time", range(116 * 10**15, 158 * 10**15)),
    "ticks": ("a count of .NET ticks", range(621 * 10**15, 663 * 10**15)),
}


class Stamps:
    """The stamps of one job."""

    def __init__(self, job: Job) -> None:
        """Raises JobError."""
        # A table's typed dates have been read by the job's format already, and arrive in RFC 3339.
        has_typed_dates = job.addax is not None or bool(re.search(r"(?i)=\s*date", job.types or ""))
        self.parser = StampParser(job.timestamp_format, job.timezone, or_usual=has_typed_dates)
        self.pattern = (
            None if job.timestamp_pattern is None else UserPattern(job.timestamp_pattern, "timestamp_pattern")
        )
        self._field = None if job.timestamp is None else Field(job.timestamp)
        names = (job.timestamp or "").split(",")
        self._date_and_time = [Field(name.strip()) for name in names] if len(names) == 2 else []
        self.unreadable: str | None = None  # an example, for messages
        self._may_be_other_count = job.timestamp_format is None
        bounds = [(at, field) for field, at in (("from_", job.from_), ("to", job.to)) if at is not None]
        # A bound that has no year of its own follows `near`, and so says nothing about the year.
        moments = [
            {parse_moment(at, job, field, near) for near in (0, NEW_YEAR_2000)} for at, field in bounds
        ]
        self._bound = next((times.pop() for times in moments if len(times) == 1), None)
        self._previous_file: tuple[int, int] | None = None  # its modification time and first stamp

    def records_of(self, batch: Batch) -> Sequence[bytes]:
        """A pattern searches the record's own text, even if --parse has given it fields."""
        return batch.documents if self.pattern is None else batch.payloads

    def texts(self, documents: Sequence[bytes]) -> Sequence[bytes]:
        """Each record's stamp as it is spelled there; empty where it has none."""
        if self._field is None:
            assert self.pattern is not None
            return self.pattern.run(_texts_in_lines, documents)
        texts = self._field.raw(documents)
        if not self._date_and_time:
            return texts
        dates, times = (field.raw(documents) for field in self._date_and_time)
        return [text or _joined(date, time) for text, date, time in zip(texts, dates, times, strict=True)]

    def pieces(self, document: bytes, old: bytes, new: bytes) -> list[tuple[Field, bytes, bytes]]:
        """For a stamp that changes from `old` to `new`: each of its fields, with the old and new text."""
        assert self._field is not None
        if not self._date_and_time or self._field.raw([document])[0]:
            return [(self._field, old, new)]
        texts = [field.raw([document])[0] for field in self._date_and_time]
        words, count = new.strip(b'"').split(), len(texts[0].split())
        parts = [b" ".join(words[:count]), b" ".join(words[count:])]
        spelled = [
            b'"%b"' % part if text[:1] == b'"' else part for text, part in zip(texts, parts, strict=True)
        ]
        return list(zip(self._date_and_time, texts, spelled, strict=True))

    def read(
        self, documents: Sequence[bytes], previous: int | None, modified: int | None = None
    ) -> Sequence[int | None]:
        """Each record's time, or None. Raises JobError for a stamp that can be read in two ways.

        `previous` is the time of the record before these in their file, which was last `modified` then.
        """
        texts = self.texts(documents)
        if previous is None:
            previous = self._first_time(texts, time_ns() if modified is None else modified)
        return self.parser.parse_all(texts, previous)

    def _first_time(self, texts: Sequence[bytes], modified: int) -> int | None:
        for text in filter(None, texts):
            if (found := self.parser.reading(text)) and is_playable(found[0]):
                if self._may_be_other_count and isinstance(found[1], Epoch):
                    _refuse_other_count(text, found[1])
                self._may_be_other_count = False
                if not found[1].period:
                    return found[0]
                time = self._placed(text, found[1].period, modified)
                self._previous_file = modified, time
                return time
        return None

    def _placed(self, text: bytes, period: int, modified: int) -> int:
        """The time of a file's first stamp, if that lacks a year or a date."""

        def near(time: int) -> int:
            return self.parser.parse(text, time) or time

        # Files that were copied together have the time of the copy, so they are kept near one another.
        if self._previous_file and (period == DAY or abs(modified - self._previous_file[0]) < _HOUR):
            return near(self._previous_file[1])
        if period == DAY:
            return near(NEW_YEAR_2000 if self._bound is None else self._bound)
        limit = modified + DAY * SECOND  # the log's zone may be ahead of the job's
        years = (self.parser.parse(text, limit - back * _YEAR) for back in range(9))  # 29 February is rare
        latest = next((time for time in years if time is not None and time <= limit), modified)
        if self._bound is None:
            return latest
        is_named = abs(near(self._bound) - self._bound) < _YEAR // 12 or abs(latest - self._bound) > _YEAR
        return near(self._bound) if is_named else latest


def _joined(date: bytes, time: bytes) -> bytes:
    return b'"%b %b"' % (date.strip(b'"'), time.strip(b'"')) if date and time else b""


def _refuse_other_count(text: bytes, layout: Epoch) -> None:
    """A number that is a recent time in another count of time is unlikely to be an epoch time."""
    whole = re.findall(rb"-?\d+", unescaped(text))[0]
    for format, (kind, numbers) in _OTHER_COUNTS.items():
        if int(whole) in numbers:
            shown, unit = text.decode(errors="replace").strip('"'), layout.format(text)
            choice = f"give --timestamp-format {format} if it is {kind}, or {unit} if it counts from 1970"
            raise JobError(f"the stamp {shown!r} is ambiguous; {choice}", "timestamp_format")


def parse_moment(
    value: str | int | float, job: Job, field: str | None = None, near: int | None = None
) -> int:
    """Read a time in the job's format or a usual spelling. Raises JobError.

    `near` is the start of the archive. With it, `02:10` is the next such time, or one just before.
    """
    text = str(value).encode(errors="replace")
    for format in dict.fromkeys([job.timestamp_format, None]):
        parser = StampParser(format, job.timezone)
        try:
            found = parser.reading(text)
        except JobError as error:
            raise JobError(f"{error}, or write it like 2026-03-04", field) from None
        if found is not None:
            time, layout = found
            if near is not None and layout.period:
                return parser.parse(text, near + layout.period * SECOND * 11 // 24) or time
            return time
    raise JobError(f"{value!r} is not a time; write it like 2026-01-15T02:10:00Z or 1768443000", field)


def _texts_in_lines(pattern: re.Pattern[str], lines: Sequence[bytes]) -> list[bytes]:
    """The stamp is the first group, or the whole match if there is none."""
    texts = map(bytes.decode, lines, repeat("utf-8"), repeat("surrogateescape"))
    group = min(pattern.groups, 1)
    return [
        (match[group] or "").encode("utf-8", "replace") if match else b""
        for match in map(pattern.search, texts)
    ]


def stamp_spans(pattern: re.Pattern[str], lines: Sequence[str]) -> list[tuple[int, int]]:
    """Where the stamp stands, in the lines that have one."""
    return [match.span(min(pattern.groups, 1)) for match in map(pattern.search, lines) if match]
