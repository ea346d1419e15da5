"""Marks messages with their faults, and carries those out.

Dropping and corrupting wait until a message is routed and checked, so they
neither cause a failure nor hide one.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import compress

from replay_console.core.batch import Batch
from replay_console.core.batch.views import Computed
from replay_console.core.job.model import Job
from replay_console.core.stages.base import Stage
from replay_console.core.stages.faults.reorder import reordered, rows_of
from replay_console.core.stages.faults.rules import CORRUPT, DELAY, DROP, DUPLICATE, KINDS, rules_of
from replay_console.core.system.workers import Workers

_USERS_ID = re.compile(rb"(?im)^Nats-Msg-Id:[^\r]*")


def _table(wanted: int, unless: int = 0) -> bytes:
    """For `bytes.translate`: turns a row's faults into 1 if it has the wanted one, and otherwise 0."""
    return bytes(bool(bits & wanted and not bits & unless) for bits in range(256))


_IS_DROPPED, _IS_CORRUPT, _IS_COPY = _table(DROP), _table(CORRUPT, DROP), _table(DUPLICATE, DROP)
_IS_DELAYED = _table(DELAY, DROP)
_IS_KEPT = bytes(not dropped for dropped in _IS_DROPPED)


class Faults(Stage):
    def __init__(self, job: Job) -> None:
        self._rules = rules_of(job)
        self._seed = job.seed
        self.holds_records = "reorder" in self._rules

    def apply(self, batches: Iterator[Batch], workers: Workers) -> Iterator[Batch]:
        """Without a seed, as in the preview of a job that will draw one, there are no faults."""
        if (seed := self._seed) is None:
            return batches
        batches = (self._marked(batch, seed) if batch else batch for batch in batches)
        if "reorder" in self._rules:
            batches = reordered(batches, self._rules["reorder"], seed)
        return (self._duplicated_and_delayed(batch) if batch else batch for batch in batches)

    def _marked(self, batch: Batch, seed: int) -> Batch:
        numbers, faults = batch.numbers or (), bytearray(len(batch))
        for rule in self._rules.values():
            hits, bit = rule.moves if rule.kind == "reorder" else rule.hits, KINDS[rule.kind]
            for number, _ in hits(seed, batch.pass_index, numbers[0], numbers[-1]):
                for row in rows_of(numbers, number):
                    faults[row] |= bit
        return replace(batch, faults=faults)

    def _duplicated_and_delayed(self, batch: Batch) -> Batch:
        faults = bytearray(batch.faults or ())
        if any(is_duplicated := faults.translate(_IS_COPY)):
            batch = batch.repeated(is_duplicated.translate(b"\1\2".ljust(256)))
            faults = bytearray(batch.faults or ())
            for copies_before, row in enumerate(compress(range(len(batch)), is_duplicated)):
                first = row + copies_before
                faults[first + 1] &= DUPLICATE | CORRUPT
                faults[first] &= ~DUPLICATE
        batch = replace(batch, faults=faults)
        if "delay" in self._rules:
            batch.delays = Computed(self._rules["delay"].amount.__mul__, faults.translate(_IS_DELAYED))
        return batch

    def after_routing(self, routed: Batch, piece: Batch) -> Batch:
        if piece.faults is None:
            return routed
        faults, slots = bytes(routed.faults or b""), routed.slots or ()
        # If a message fails, its copy is not counted as one more failure.
        copies = [failure.slot for failure in routed.failures if _IS_COPY[piece.faults[failure.slot]]]
        batch = replace(routed, failures=[one for one in routed.failures if one.slot not in copies])
        if any(is_corrupt := faults.translate(_IS_CORRUPT)):
            batch.payloads = payloads = list(batch.payloads)
            for row in compress(range(len(batch)), is_corrupt):
                payloads[row] = _corrupted(payloads[row])
        if batch.headers is not None:  # a stream would drop a copy that has the same id
            batch.headers = headers = list(batch.headers)
            for row in compress(range(len(batch)), faults.translate(_IS_COPY)):
                headers[row] = _USERS_ID.sub(rb"\g<0>-duplicate", headers[row])
        batch.withheld = [*copies, *compress(slots, faults.translate(_IS_DROPPED))]
        if len(batch.withheld) > len(copies):
            batch = batch.rearranged(list(compress(range(len(batch)), faults.translate(_IS_KEPT))))
        return batch


def _corrupted(payload: bytes) -> bytes:
    """The first half and a tilde, which is never valid JSON. Text stays valid UTF-8."""
    half = len(payload) // 2
    while half and payload[half] & 0xC0 == 0x80:
        half -= 1
    return payload[:half] + (b"^" if payload[half:] == b"~" else b"~")
