"""Ramps and deliberate faults."""

import subprocess
import time
from bisect import bisect_left
from itertools import pairwise

from benchmarks.inputs import Inputs
from benchmarks.rig import Rig
from benchmarks.throughput import Case
from benchmarks.timing import QUIET

_TOP_RATE, _SECONDS = 500_000, 10

CASES = {
    "three faults": Case(
        "small.jsonl", ("without fault",), {"fault": ["drop=5%", "duplicate=5%", "reorder=5%:20"], "seed": 1}
    )
}


def ramp(rig: Rig, inputs: Inputs, interface: str) -> str:
    """By the server's own count, since a Python subscriber would take the replay's core."""
    job = {"path": inputs.get("million.jsonl"), "ramp": f"{_TOP_RATE}:{_SECONDS}s"}
    before, samples = rig.received(), []
    with subprocess.Popen(rig.line(interface, job), **QUIET) as process:
        while process.poll() is None:
            asked, count = time.perf_counter(), rig.received() - before
            if (answered := time.perf_counter()) - asked < 0.003:  # a slow answer has no exact time
                samples.append(((asked + answered) / 2, count))
            time.sleep(0.01)
    began = min(
        moment - (2 * count * _SECONDS / _TOP_RATE) ** 0.5 for moment, count in samples if count > 1000
    )

    def planned(moment: float) -> float:
        return _TOP_RATE / _SECONDS * min(moment - began, _SECONDS) ** 2 / 2

    ends = [samples[min(bisect_left(samples, (began + at,)), len(samples) - 1)] for at in range(_SECONDS + 1)]
    errors = [(n - m) / (planned(b) - planned(a)) - 1 for (a, m), (b, n) in pairwise(ends)]
    total, worst = rig.received() - before, max(map(abs, errors))
    return f"every second within {worst:.2%} of the plan; {total:,} of {_TOP_RATE * _SECONDS // 2:,} sent"


MEASURES = {"ramp to 500,000/s": ramp}
