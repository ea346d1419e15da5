"""Rewrites each record's stamp to the time of sending, and no other byte."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import msgspec

from replay_console.core.batch import Batch
from replay_console.core.batch.fields import Field
from replay_console.core.batch.raw_json import elements_of, members_of
from replay_console.core.errors import JobError
from replay_console.core.job.model import Job
from replay_console.core.stages.base import Stage
from replay_console.core.stamps.finder import Stamps, stamp_spans

_SCALAR = re.compile(rb'"(?:[^"\\]+|\\.)*+"|-?\d[\d.eE+-]*')


class Retime(Stage):
    def __init__(self, job: Job) -> None:
        self._stamps = Stamps(job)
        self._wrap = job.wrap
        self._is_windowed = job.window is not None

    def at_send(self, batch: Batch, now: int) -> Batch:
        """A record with no readable stamp stays as it is."""
        if batch.fields is not None and self._stamps.pattern is None:
            return batch.with_documents(self._records(batch.fields, now))
        if self._wrap is None and not self._is_windowed:
            return replace(batch, payloads=self._records(batch.payloads, now))
        return replace(batch, payloads=[self._message(payload, now) for payload in batch.payloads])

    def _message(self, payload: bytes, now: int) -> bytes:
        """Shaping has put the records in an array, under a key, or both."""
        with suppress(msgspec.DecodeError, KeyError, RecursionError):
            inner = payload if self._wrap is None else bytes(members_of(payload)[self._wrap])
            records = list(map(bytes, elements_of(inner))) if self._is_windowed else [inner]
            if self._stamps.pattern is None:
                rewritten = self._records(records, now)
            else:
                rewritten = [self._quoted_line(record, now) for record in records]
            before, _, after = payload.rpartition(inner)
            return before + _each_replaced(inner, records, rewritten) + after
        return payload

    def _records(self, records: Sequence[bytes], now: int) -> list[bytes]:
        old = self._stamps.texts(records)
        try:
            new = self._stamps.parser.respell_all(old, now)
        except JobError:  # shaping has made a stamp ambiguous
            return [self._records([one], now)[0] for one in records] if len(records) > 1 else list(records)
        return list(map(self._record, records, old, new))

    def _record(self, record: bytes, old: bytes, new: bytes) -> bytes:
        if old == new:
            return record
        if record.count(old) == 1:
            return record.replace(old, new)
        if self._stamps.pattern is not None:
            return self._line(record, new)
        for piece in self._stamps.pieces(record, old, new):
            record = _with_value(record, *piece)
        return record

    def _line(self, record: bytes, new: bytes) -> bytes:
        assert self._stamps.pattern is not None
        text = record.decode(errors="surrogateescape")
        [(start, stop)] = self._stamps.pattern.run(stamp_spans, [text])
        return (text[:start] + new.decode() + text[stop:]).encode(errors="surrogateescape")

    def _quoted_line(self, record: bytes, now: int) -> bytes:
        """Inside a JSON message, a line of text is a string."""
        if not record.startswith(b'"'):
            return self._records([record], now)[0]
        line = msgspec.json.decode(record, type=str).encode()
        rewritten = self._records([line], now)[0]
        return record if rewritten == line else msgspec.json.encode(rewritten.decode())


def _with_value(record: bytes, field: Field, old: bytes, new: bytes) -> bytes:
    """Numbers each place where `old` stands, to see which of them is the field."""
    tokens = re.compile(re.escape(old)) if old.startswith(b"{") else _SCALAR
    places = [token.span() for token in tokens.finditer(record) if token[0] == old]
    numbered = iter(range(len(places)))
    probe = tokens.sub(lambda token: b'"%d"' % next(numbered) if token[0] == old else token[0], record)
    start, stop = places[int(field.raw([probe])[0][1:-1])]
    return record[:start] + new + record[stop:]


def _each_replaced(whole: bytes, parts: Sequence[bytes], replacements: Sequence[bytes]) -> bytes:
    """`parts` stand in `whole` in this order, with only punctuation between them."""
    pieces, done = [], 0
    for part, replacement in zip(parts, replacements, strict=True):
        start = whole.index(part, done)
        pieces += [whole[done:start], replacement]
        done = start + len(part)
    return b"".join([*pieces, whole[done:]])
