"""Counts and logs the deliberate faults of a run, and settles its seed."""

from collections import Counter
from collections.abc import Iterator
from itertools import compress
from random import SystemRandom

from msgspec.structs import replace

from replay_console.core.batch import Batch
from replay_console.core.job.model import Job
from replay_console.core.stages.faults.rules import DUPLICATE, kinds_in
from replay_console.core.system.json_values import dump_json

FIRST_BYTES = b'{"kind":"'


def with_seed(job: Job, earlier: int | None = None) -> Job:
    """A job with faults and no seed gets the one of the run that it resumes, or else a new one."""
    if not job.fault or job.seed is not None:
        return job
    return replace(job, seed=SystemRandom().randrange(1_000_000) if earlier is None else earlier)


def happened(piece: Batch, failed: set[int], unsent: set[int]) -> bytearray:
    """The faults of each row, apart from those of messages that failed or were never sent."""
    faults = bytearray(piece.faults or ())
    copies = {slot + 1 for slot in failed if slot + 1 < len(faults) and faults[slot + 1] & DUPLICATE}
    for slot in failed | unsent | copies:
        faults[slot] = 0
    return faults


def fault_counts(before: dict[str, int], faults: bytearray) -> dict[str, int]:
    counts = Counter(before)
    for bits, count in Counter(faults.replace(b"\0", b"")).items():
        for kind in _logged_kinds(bits):
            counts[kind] += count
    return dict(counts)


def fault_lines(piece: Batch, faults: bytearray) -> Iterator[bytes]:
    for row in compress(range(len(piece)), faults):
        place = {"n": piece.number(row) + 1, "file": piece.origins[row].name, "line": piece.lines[row]}
        for kind in _logged_kinds(faults[row]):
            yield dump_json({"kind": kind, **place, "pass": piece.pass_index + 1}) + b"\n"


def _logged_kinds(bits: int) -> list[str]:
    """A copy is as corrupt as its original, which has the line for that."""
    return ["duplicate"] if bits & DUPLICATE else kinds_in(bits)
