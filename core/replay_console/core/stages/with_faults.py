"""Marks messages with their faults, and carries those out.

Dropping and corrupting wait until a message is routed and checked, so they
neither cause a failure nor hide one.
"""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from replay_console.core.batch import Batch
from replay_console.core.batch.views import Computed
from replay_console.core.job.model import Job
from replay_console.core.stages.base import Stage
from replay_console.core.stages.faults.drawing import Drawing, as_array
from replay_console.core.stages.faults.reorder import reordered
from replay_console.core.stages.faults.rules import CORRUPT, DELAY, DROP, DUPLICATE, rules_of
from replay_console.core.system.workers import Workers

_USERS_ID = re.compile(rb"(?im)^Nats-Msg-Id:[^\r]*")


class Faults(Stage):
    def __init__(self, job: Job) -> None:
        self._rules = rules_of(job)
        self._drawing = None if job.seed is None else Drawing(self._rules, job.seed)
        self.holds_records = "reorder" in self._rules

    def apply(self, batches: Iterator[Batch], workers: Workers) -> Iterator[Batch]:
        """Without a seed, as in the preview of a job that will draw one, there are no faults."""
        if (drawing := self._drawing) is None:
            return batches
        numbered = ((batch, as_array(batch.numbers or ())) for batch in batches)
        return (
            self._marked(batch, drawing.faults(numbers, batch.pass_index)) if batch else batch
            for batch, numbers in (reordered(batches, drawing) if self.holds_records else numbered)
        )

    def _marked(self, batch: Batch, faults: NDArray[np.uint8]) -> Batch:
        faults[faults & DROP > 0] = DROP
        if len(duplicated := np.flatnonzero(faults & DUPLICATE)):
            rows = np.insert(np.arange(len(batch)), duplicated, duplicated)
            batch, faults = batch.repeated(rows.tolist()), faults[rows]
            originals = duplicated + np.arange(len(duplicated))
            faults[originals + 1] &= DUPLICATE | CORRUPT
            faults[originals] ^= DUPLICATE
        batch = replace(batch, faults=faults.tobytes())
        if "delay" in self._rules:
            batch.delays = Computed(self._rules["delay"].amount.__mul__, (faults & DELAY > 0).tobytes())
        return batch

    def after_routing(self, routed: Batch, piece: Batch) -> Batch:
        marks = bytes(routed.faults or b"")
        if piece.faults is None or (not routed.failures and marks.count(0) == len(marks)):
            return routed
        faults, slots = np.frombuffer(marks, np.uint8), routed.slots or ()
        # If a message fails, its copy is not counted as one more failure.
        copies = {failure.slot for failure in routed.failures if piece.faults[failure.slot] & DUPLICATE}
        batch = replace(routed, failures=[one for one in routed.failures if one.slot not in copies])
        if corrupt := _rows_with(faults, CORRUPT):
            batch.payloads = payloads = list(batch.payloads)
            for row in corrupt:
                payloads[row] = _corrupted(payloads[row])
        if batch.headers is not None:  # a stream would drop a copy that has the same id
            batch.headers = headers = list(batch.headers)
            for row in _rows_with(faults, DUPLICATE):
                headers[row] = _USERS_ID.sub(rb"\g<0>-duplicate", headers[row])
        dropped = _rows_with(faults, DROP)
        batch.withheld = [*copies, *map(slots.__getitem__, dropped)]
        kept = faults != DROP
        return batch.selected(kept.tobytes(), np.flatnonzero(kept).data) if dropped else batch


def _rows_with(faults: NDArray[np.uint8], bit: int) -> list[int]:
    return list(np.flatnonzero(faults & bit).tolist())


def _corrupted(payload: bytes) -> bytes:
    """The first half and a tilde, which is never valid JSON. Text stays valid UTF-8."""
    half = len(payload) // 2
    while half and payload[half] & 0xC0 == 0x80:
        half -= 1
    return payload[:half] + (b"^" if payload[half:] == b"~" else b"~")
