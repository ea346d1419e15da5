"""Joins the parts of a long line, which a container runtime writes as several tagged `P` and a last `F`."""

import re
from collections.abc import Iterator

from replay_console.core.errors import ArchiveError
from replay_console.core.readers.base import Records, too_long

_HEADER = re.compile(rb"(\d{4}-\S++ (stdout|stderr)) ([FP])\S*+ ?")


class PartialLines:
    """A joined line has the time and line number of its first part, and comes out with its last."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._begun: dict[bytes, tuple[int, bytes, bytearray]] = {}  # by stream: line, header and message

    def joined(self, blocks: Iterator[Records]) -> Iterator[Records]:
        try:
            for records in blocks:
                has_parts = self._begun or b" P" in b"".join(records.payloads)
                yield self._join(records) if has_parts else records
        except ArchiveError:
            yield self._unfinished()
            raise
        yield self._unfinished()

    def _join(self, records: Records) -> Records:
        rows: list[tuple[int, bytes, str | None]] = []
        for index, (line, payload) in enumerate(zip(records.lines, records.payloads, strict=True)):
            header = None if index in records.errors else _HEADER.match(payload)
            if header is None or (header[3] == b"F" and header[2] not in self._begun):
                rows.append((line, payload, records.errors.get(index)))
                continue
            message = self._begun.setdefault(header[2], (line, header[1], bytearray()))[2]
            if len(message) <= self._limit:
                message += payload[header.end() :]
            if header[3] == b"F":
                rows.append(self._take(header[2], b"F"))
        joined = _records(rows)
        joined.end = None if self._begun else records.end
        return joined

    def _unfinished(self) -> Records:
        return _records([self._take(stream, b"P") for stream in list(self._begun)])

    def _take(self, stream: bytes, tag: bytes) -> tuple[int, bytes, str | None]:
        line, header, message = self._begun.pop(stream)
        payload = b"%b %b %b" % (header, tag, bytes(message))
        if len(payload) > self._limit:
            return line, b"", too_long(payload, self._limit)
        return line, payload, None


def _records(rows: list[tuple[int, bytes, str | None]]) -> Records:
    errors = {index: error for index, (_, _, error) in enumerate(rows) if error}
    return Records(payloads=[row[1] for row in rows], lines=[row[0] for row in rows], errors=errors)
