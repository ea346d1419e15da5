"""Pairs each captured message with the sent one that has its key, to measure latency."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import compress, repeat
from operator import not_

from msgspec import json

from replay_console.core.batch import Batch
from replay_console.core.batch.decoder import Decoder
from replay_console.core.batch.fields import Field, map_or
from replay_console.core.errors import JobError
from replay_console.core.events import Note
from replay_console.core.job.model import Job
from replay_console.core.nats.protocol import Messages
from replay_console.core.nats.subjects import any_of
from replay_console.core.observing.latency import LatencyMeter
from replay_console.core.observing.waiting_keys import WaitingKeys
from replay_console.core.stages.faults.rules import CORRUPT, DUPLICATE
from replay_console.core.system.units import counted

_MOST_SUBJECTS = 10_000
_PLAIN_KEYS = re.compile(rb'(?:(?:"[^"\\]*+"|-?\d*+)\0)*+')  # unescaped strings, integers, or nothing


def key_fields(option: str) -> tuple[Field, Field]:
    """The key of a sent message and of a captured one. Raises JobError."""
    names = [name.strip() for name in option.split("=")]
    if len(names) > 2 or not all(names):
        raise JobError(f"--key {option!r}: write it like order_id, or id=order.id", "key")
    return Field(names[0]), Field(names[-1])


def keys_of(field: Field, documents: Sequence[bytes]) -> list[bytes]:
    """Empty where there is none. 17, 17.0 and "17" are one key, since a table's cells are all text."""
    joined = field.joined(documents)
    if _PLAIN_KEYS.fullmatch(joined + b"\0"):
        return joined.replace(b'"', b"").split(b"\0")
    return map_or(_canonical, joined.split(b"\0"), b"")


def _canonical(text: bytes) -> bytes:
    value = json.decode(text)
    if isinstance(value, str):
        return value.encode()
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return b"" if value is None else json.encode(value, order="sorted")


class KeyPairing:
    def __init__(self, job: Job, latency: LatencyMeter) -> None:
        """Raises JobError."""
        self.waiting = WaitingKeys()
        self._sent_field, self._captured_field = key_fields(job.key or "")
        self._captured = any_of(job.capture)
        self._named = {name.encode() for name in job.capture}
        self._latency = latency
        self._decoder: Decoder | None = None
        self._own_subjects: set[bytes] = set()
        self._unheard: Counter[bytes] = Counter()  # when there are too many: our messages still to come back
        self._sent_without_key = 0
        self._has_sent_key = self._has_captured = self._has_captured_key = False

    def add_own(self, subjects: Sequence[bytes]) -> None:
        """A wildcard may also capture what we send. That is no answer."""
        new = set(filter(self._captured.fullmatch, set(subjects) - self._own_subjects - self._named))
        if len(self._own_subjects) < _MOST_SUBJECTS:
            self._own_subjects |= new
        else:
            self._unheard.update(filter(new.__contains__, subjects))

    def _is_answer(self, subject: bytes) -> bool:
        if (count := self._unheard.pop(subject, 0)) > 1:
            self._unheard[subject] = count - 1
        return not count and subject not in self._own_subjects

    def add_sent(self, batch: Batch, now: int) -> None:
        """A message with no due time, as in a run that is flat out, is due `now`."""
        self._decoder = batch.origins[0].decoder
        keys = keys_of(self._sent_field, batch.documents)
        self._has_sent_key = self._has_sent_key or any(keys)
        self._sent_without_key += sum(
            not bits & CORRUPT for bits in compress(batch.faults or repeat(0), map(not_, keys))
        )
        if batch.faults is not None:  # a service is right not to answer a deliberate copy, or garbage
            keys = [
                b"" if bits & (DUPLICATE | CORRUPT) else key
                for key, bits in zip(keys, batch.faults, strict=True)
            ]
        self.waiting.add(compress(zip(map(hash, keys), batch.dues or repeat(now), strict=False), keys))

    def add_captured(self, messages: Messages, now: int) -> None:
        payloads = messages.payloads
        if self._unheard or not self._own_subjects.isdisjoint(messages.subjects):
            payloads = list(compress(payloads, map(self._is_answer, messages.subjects)))
        if not payloads:
            return
        keys = keys_of(self._captured_field, payloads)
        if self._decoder is not None and not any(keys):
            keys = keys_of(self._captured_field, self._decoder.decode(payloads)[0])
        self._has_captured, self._has_captured_key = True, self._has_captured_key or any(keys)
        self._latency.add([now - due for due in self.waiting.take(map(hash, filter(None, keys)))], now)

    @property
    def missing_field(self) -> str | None:
        """The key, if none of the sent messages had it. Those of a pipe cannot be checked in advance."""
        return self._sent_field.name if self._sent_without_key and not self._has_sent_key else None

    def warnings(self) -> Iterator[Note]:
        if self.missing_field:
            return
        if count := self._sent_without_key:
            yield Note(f"{counted(count, 'sent message')} had no {self._sent_field.name} to pair by.", True)
        if self._has_captured and not self._has_captured_key:
            yield Note(
                f"No captured message has the field {self._captured_field.name}. If they call it "
                f"something else, give --key {self._sent_field.name}=NAME.",
                warning=True,
            )
