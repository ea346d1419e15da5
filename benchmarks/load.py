"""Ramps and deliberate faults."""

import subprocess
import time
from bisect import bisect_left
from itertools import pairwise
from statistics import median

from benchmarks.inputs import Inputs
from benchmarks.rig import Rig
from benchmarks.timing import QUIET

_TOP_RATE, _SECONDS = 500_000, 10
_FAULTS = ["drop=5%", "duplicate=5%", "reorder=5%:20"]


def three_faults(rig: Rig, inputs: Inputs, interface: str) -> str:
    """Faults change the count, so the two runs are compared by their rates."""
    plain = {"path": inputs.get("small.jsonl"), "interval": "0"}
    jobs = (plain | {"fault": _FAULTS, "seed": 1}, plain)
    runs = [[rig.run(rig.line(interface, job)) for job in jobs] for _ in range(3)]
    faulty, clean = (median(run.received / run.seconds for run in same) for same in zip(*runs, strict=True))
    return f"{faulty:,.0f} messages/s, {faulty / clean:.0%} of the rate without faults"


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


MEASURES = {"three faults": three_faults, "ramp to 500,000/s": ramp}
