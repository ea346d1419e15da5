"""Rewrites each record's stamp to the time of sending, and no other byte."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

import msgspec

from replay_console.core.batch import Batch
from replay_console.core.job.model import Job
from replay_console.core.timeline.stamps import Stamps

Respell = Callable[[bytes], bytes]

_SCALAR = re.compile(rb'"(?:[^"\\]+|\\.)*+"|-?\d[\d.eE+-]*')
_members = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode
_elements = msgspec.json.Decoder(list[msgspec.Raw]).decode


class Retimer:
    def __init__(self, job: Job) -> None:
        self._stamps = Stamps(job)
        self._wrap = job.wrap
        self._is_windowed = job.window is not None

    def rewrite(self, batch: Batch, now: int) -> Batch:
        """`now` is the wall clock, in nanoseconds. A record with no readable stamp stays as it is."""
        respell = self._stamps.parser.respeller(now)
        if self._wrap is None and not self._is_windowed:
            return replace(batch, payloads=self._records(batch.payloads, respell))
        return replace(batch, payloads=[self._message(payload, respell) for payload in batch.payloads])

    def _message(self, payload: bytes, respell: Respell) -> bytes:
        """Shaping has put the records in an array, under a key, or both."""
        with suppress(msgspec.DecodeError, KeyError, RecursionError):
            inner = payload if self._wrap is None else bytes(_members(payload)[self._wrap])
            records = list(map(bytes, _elements(inner))) if self._is_windowed else [inner]
            if self._stamps.pattern is None:
                rewritten = self._records(records, respell)
            else:
                rewritten = [self._quoted_line(record, respell) for record in records]
            before, _, after = payload.rpartition(inner)
            return before + _each_replaced(inner, records, rewritten) + after
        return payload

    def _records(self, records: list[bytes], respell: Respell) -> list[bytes]:
        if self._stamps.pattern is not None:
            return [self._line(record, respell) for record in records]
        stamps = self._stamps.texts(records)
        return [
            self._document(record, stamp, respell(stamp)) if stamp else record
            for record, stamp in zip(records, stamps, strict=True)
        ]

    def _document(self, record: bytes, old: bytes, new: bytes) -> bytes:
        if record.count(old) == 1:
            return record.replace(old, new)
        if old == new:
            return record
        # The same text stands elsewhere too. Number each place, and see which number the field then has.
        places = [token.span() for token in _SCALAR.finditer(record) if token[0] == old]
        numbered = iter(range(len(places)))
        probe = _SCALAR.sub(lambda token: b'"%d"' % next(numbered) if token[0] == old else token[0], record)
        start, stop = places[int(self._stamps.texts([probe])[0][1:-1])]
        return record[:start] + new + record[stop:]

    def _line(self, record: bytes, respell: Respell) -> bytes:
        assert self._stamps.pattern is not None
        text = record.decode(errors="surrogateescape")
        match = self._stamps.pattern.search(text)
        if match is None or not match[self._stamps.group]:
            return record
        start, stop = match.span(self._stamps.group)
        return _bytes(text[:start]) + respell(_bytes(text[start:stop])) + _bytes(text[stop:])

    def _quoted_line(self, record: bytes, respell: Respell) -> bytes:
        """Inside a JSON message, a line of text is a string."""
        if not record.startswith(b'"'):
            return self._line(record, respell)
        line = msgspec.json.decode(record, type=str).encode()
        rewritten = self._line(line, respell)
        return record if rewritten == line else msgspec.json.encode(rewritten.decode())


def _bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def _each_replaced(whole: bytes, parts: Sequence[bytes], replacements: Sequence[bytes]) -> bytes:
    """`parts` stand in `whole` in this order, with only punctuation between them."""
    pieces, done = [], 0
    for part, replacement in zip(parts, replacements, strict=True):
        start = whole.index(part, done)
        pieces += [whole[done:start], replacement]
        done = start + len(part)
    return b"".join([*pieces, whole[done:]])
