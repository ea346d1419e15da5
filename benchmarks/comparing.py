"""Times `diff`."""

import random
import sys
from collections.abc import Iterable
from pathlib import Path

from benchmarks.generate import events, write
from benchmarks.inputs import SEED, Inputs
from benchmarks.rig import INTERFACES, Rig, Run

_API = "import sys; from replay_console.core import diff; print(diff(*sys.argv[1:3], **eval(sys.argv[3])))"


def _orders(numbers: Iterable[int], changed_every: int = 0) -> Iterable[dict]:
    return ({"id": n, "total": n % 977 + bool(changed_every and not n % changed_every)} for n in numbers)


def _shuffled_orders(path: Path, scale: float) -> None:
    numbers = list(range(int(10_000_000 * scale)))
    random.Random(SEED).shuffle(numbers)
    write(path, _orders(numbers, changed_every=100_000))


def _diff(rig: Rig, interface: str, expected: Path, actual: Path, **options: str | bool) -> Run | None:
    if interface == "api":
        return rig.run([sys.executable, "-c", _API, expected, actual, repr(options)])
    if interface == "window":
        return None
    flags = [f"--{name}" if value is True else f"--{name}={value}" for name, value in options.items()]
    return rig.run([INTERFACES[interface][0], "diff", expected, actual, *flags])


def equal_files(rig: Rig, inputs: Inputs, interface: str) -> str | None:
    path = inputs.get("2M.jsonl")
    if (run := _diff(rig, interface, path, path)) is None:
        return None
    played = rig.run(rig.line(interface, {"path": path, "interval": "0"}))
    assert run.output == f"The messages agree: {played.received:,} same.\n", run.output
    return f"{run.seconds:.2f} s, {run.seconds / played.seconds:.2f}x playing one; {run.megabytes:.0f} MB"


def shuffled_files(rig: Rig, inputs: Inputs, interface: str) -> str | None:
    sides = inputs.get("orders.jsonl"), inputs.get("shuffled-orders.jsonl")
    if (run := _diff(rig, interface, *sides, key="id", unordered=True)) is None:
        return None
    return f"{run.seconds:.1f} s, {run.megabytes:.0f} MB. {run.output.splitlines()[0]}"


INPUTS = {
    "2M.jsonl": lambda path, scale: write(path, events(int(2_000_000 * scale), 10, SEED)),
    "orders.jsonl": lambda path, scale: write(path, _orders(range(int(10_000_000 * scale)))),
    "shuffled-orders.jsonl": _shuffled_orders,
}
MEASURES = {"diff-equal": equal_files, "diff-shuffled": shuffled_files}
