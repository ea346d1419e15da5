"""Decides which records get which fault, from the seed, the pass and their numbers alone.

Changing the arithmetic here changes the faults of every seed that users have noted down.
"""

from collections.abc import Iterable, Sequence
from hashlib import sha256

import numpy as np
from numpy.typing import NDArray

from replay_console.core.job.model import Job
from replay_console.core.stages.faults.rules import KINDS, Rule, kinds_in, rules_of

Numbers = NDArray[np.int64]


def as_array(numbers: Sequence[int]) -> Numbers:
    if isinstance(numbers, range):
        return np.arange(numbers.start, numbers.stop, numbers.step, dtype=np.int64)
    return np.fromiter(numbers, np.int64, len(numbers))


class Drawing:
    def __init__(self, rules: dict[str, Rule], seed: int) -> None:
        self._rules = rules
        self._seed = seed

    @property
    def stretch(self) -> int:
        """No record is moved past a multiple of this number, so that only so many are ever held back."""
        return max(1024, 16 * self._rules["reorder"].amount)

    def faults(self, numbers: Numbers, pass_index: int) -> NDArray[np.uint8]:
        """The bits of each record."""
        faults = np.zeros(len(numbers), np.uint8)
        for kind, rule in self._rules.items():
            if kind == "reorder":
                is_hit = self.places(numbers, pass_index) > numbers
            else:
                is_hit = self._random(numbers, kind, pass_index) < rule.share
            faults |= is_hit * np.uint8(KINDS[kind])
        return faults

    def places(self, numbers: Numbers, pass_index: int) -> Numbers:
        """For each record, the number of the one that it goes behind; its own if it does not move."""
        _, share, most = self._rules["reorder"]
        draws, stretch = self._random(numbers, "reorder", pass_index), self.stretch
        moved = np.flatnonzero(draws < share)
        distances = most - (draws[moved] / (share or 1) * ((most + 1) // 2)).astype(np.int64)
        places = numbers.copy()
        places[moved] += np.minimum(distances, stretch - 1 - numbers[moved] % stretch)
        return places

    def _random(self, numbers: Numbers, kind: str, pass_index: int) -> NDArray[np.float64]:
        """From 0 up to 1. This is SplitMix64, whose nth value needs none of those before it."""
        start = int.from_bytes(sha256(f"{self._seed} {kind} {pass_index}".encode()).digest()[:8])
        bits = numbers.view(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
        bits += np.uint64(start)
        for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
            bits ^= bits >> np.uint64(shift)
            bits *= np.uint64(factor)
        bits ^= bits >> np.uint64(31)
        bits >>= np.uint64(11)
        return bits.view(np.int64).astype(np.float64) * 2.0**-53


def faults_of(job: Job, records: Iterable[int]) -> list[list[str]]:
    """The kinds of fault of each record in the first pass. Records count from 1. The job needs a seed."""
    drawing = Drawing({} if job.seed is None else rules_of(job), job.seed or 0)
    return list(map(kinds_in, drawing.faults(as_array(list(records)) - 1, 0).tolist()))
