"""Finds the stamps in a job's records, and reads the moments that users type."""

import re
import sys
from collections.abc import Sequence
from contextlib import suppress
from itertools import repeat

from replay_console.core.errors import JobError
from replay_console.core.job.model import Job
from replay_console.core.timeline.layouts import LAST_SECOND
from replay_console.core.timeline.stamp_parser import StampParser
from replay_console.core.units import SECOND

# From 1827 on. Outside lie only placeholders, such as the year 1 or 9999.
_SECONDS = range(-LAST_SECOND // 2, LAST_SECOND)
_WORTH_AN_ARRAY = 32  # stamps in a block
_WORTH_AN_IMPORT = 10_000  # stamps read one by one in the time that numpy takes to load


class Stamps:
    """The stamps of one job."""

    def __init__(self, job: Job) -> None:
        """Raises JobError."""
        self.parser = StampParser(job.timestamp_format, job.timezone)
        self.pattern = None if job.timestamp_pattern is None else _compiled(job.timestamp_pattern)
        self.group = 1 if self.pattern and self.pattern.groups else 0
        self._field = None if job.timestamp is None else Field(job.timestamp)
        self._count = 0
        # Where the next file's first stamp is expected, should it lack a year.
        bounds = (parse_moment(value, job, name) for name, value in _bounds(job) if value is not None)
        self._near = next(bounds, None)

    def texts(self, payloads: list[bytes]) -> Sequence[bytes]:
        """Each record's stamp as it is spelled there; empty where it has none."""
        if self._field is not None:
            return self._field.raw(payloads)
        assert self.pattern is not None
        lines = map(bytes.decode, payloads, repeat("utf-8"), repeat("replace"))
        group = self.group
        return [(match[group] or "").encode() if match else b"" for match in map(self.pattern.search, lines)]

    def read(self, payloads: list[bytes], previous: int | None) -> list[int | None]:
        """Each record's time, or None. `previous` is that of the record before these in their file.

        Raises JobError for a stamp that can be read in two ways.
        """
        texts = self.texts(payloads)
        self._count += len(texts)
        if previous is None:
            previous = self._first_time(texts)
        if len(texts) >= _WORTH_AN_ARRAY and (self._count > _WORTH_AN_IMPORT or "numpy" in sys.modules):
            from replay_console.core.timeline.stamp_arrays import Declined, read_block

            with suppress(Declined):
                return read_block(self.parser, texts, previous, _SECONDS)
        times = []
        for text in texts:
            times.append(time := self._time(text, previous))
            previous = previous if time is None else time
        return times

    def _first_time(self, texts: Sequence[bytes]) -> int | None:
        """Files without years are placed near one another, so that a set of logs may span New Year."""
        for text in filter(None, texts):
            if (found := self.parser.reading(bytes(text))) and found[0] // SECOND in _SECONDS:
                if not found[1].period:
                    return found[0]
                self._near = self._time(text, self._near)
                return self._near
        return None

    def _time(self, text: bytes, near: int | None) -> int | None:
        time = self.parser.parse(bytes(text), near)
        return time if time is not None and time // SECOND in _SECONDS else None


def parse_moment(
    value: str | int | float, job: Job, field: str | None = None, near: int | None = None
) -> int:
    """Read a time in the job's format or a usual spelling. Raises JobError.

    `near` is the start of the archive. With it, `02:10` is the first such time in the archive, or just before.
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


def _bounds(job: Job) -> list[tuple[str, str | int | float | None]]:
    return [("from_", job.from_), ("to", job.to)]


def _compiled(pattern: str) -> re.Pattern[str]:
    try:
        return re.compile(pattern)
    except (re.error, RecursionError, OverflowError) as error:
        raise JobError(
            f"--timestamp-pattern is not a regular expression: {error}", "timestamp_pattern"
        ) from None


class Field:
    def __init__(self, name: str) -> None:
        self._name = name

    def raw(self, payloads: list[bytes]) -> list[bytes]:
        return [self._one(payload, self._name) for payload in payloads]

    def _one(self, payload: bytes, name: str) -> bytes:
        import msgspec

        with suppress(ValueError, RecursionError, KeyError):
            members = msgspec.json.decode(payload, type=dict[str, msgspec.Raw])
            head, _, rest = name.partition(".")
            return bytes(members[name]) if name in members else self._one(bytes(members[head]), rest)
        return b""
