"""Finds the stamps in a job's records, and reads the moments that users type."""

import re
from collections.abc import Sequence
from itertools import repeat

from replay_console.core.batch.fields import Field
from replay_console.core.errors import JobError
from replay_console.core.job.model import Job
from replay_console.core.stamps.parser import StampParser, is_playable
from replay_console.core.system.units import SECOND


class Stamps:
    """The stamps of one job."""

    def __init__(self, job: Job) -> None:
        """Raises JobError."""
        # A table's typed dates have been read by the job's format already, and arrive in RFC 3339.
        has_typed_dates = job.addax is not None or bool(re.search(r"(?i)=\s*date", job.types or ""))
        self.parser = StampParser(job.timestamp_format, job.timezone, or_usual=has_typed_dates)
        self.pattern = None if job.timestamp_pattern is None else _compiled(job.timestamp_pattern)
        self.group = 1 if self.pattern and self.pattern.groups else 0
        self._field = None if job.timestamp is None else Field(job.timestamp)
        # Where the next file's first stamp is expected, should it lack a year.
        bounds = (("from_", job.from_), ("to", job.to))
        self._near = next((parse_moment(at, job, field) for field, at in bounds if at is not None), None)

    def texts(self, payloads: Sequence[bytes]) -> Sequence[bytes]:
        """Each record's stamp as it is spelled there; empty where it has none."""
        if self._field is not None:
            return self._field.raw(payloads)
        assert self.pattern is not None
        lines = map(bytes.decode, payloads, repeat("utf-8"), repeat("surrogateescape"))
        group = self.group
        return [
            (match[group] or "").encode("utf-8", "replace") if match else b""
            for match in map(self.pattern.search, lines)
        ]

    def read(self, payloads: Sequence[bytes], previous: int | None) -> list[int | None]:
        """Each record's time, or None. `previous` is that of the record before these in their file.

        Raises JobError for a stamp that can be read in two ways.
        """
        texts = self.texts(payloads)
        return self.parser.parse_all(texts, self._first_time(texts) if previous is None else previous)

    def _first_time(self, texts: Sequence[bytes]) -> int | None:
        """Files without years are placed near one another, so that a set of logs may span New Year."""
        for text in filter(None, texts):
            if (found := self.parser.reading(text)) and is_playable(found[0]):
                if not found[1].period:
                    return found[0]
                self._near = self.parser.parse(text, self._near)
                return self._near
        return None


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


def _compiled(pattern: str) -> re.Pattern[str]:
    try:
        return re.compile(pattern)
    except (re.error, RecursionError, OverflowError) as error:
        raise JobError(
            f"--timestamp-pattern is not a regular expression: {error}", "timestamp_pattern"
        ) from None
