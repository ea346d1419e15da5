"""Times `diff`."""

import json
import random
from collections.abc import Iterable
from pathlib import Path

from benchmarks.generate import events, write
from benchmarks.inputs import SEED, Inputs
from benchmarks.rig import INTERFACES, Rig, Run, python


def _orders(numbers: Iterable[int], changed_every: int = 0) -> Iterable[dict]:
    return ({"id": n, "total": n % 977 + bool(changed_every and not n % changed_every)} for n in numbers)


def _shuffled_orders(path: Path, scale: float) -> None:
    numbers = list(range(int(10_000_000 * scale)))
    random.Random(SEED).shuffle(numbers)
    write(path, _orders(numbers, changed_every=100_000))


def _diff(rig: Rig, interface: str, expected: Path, actual: Path, **options: str | bool) -> Run:
    """Its output is the verdict."""
    sides = {"expected": str(expected), "actual": str(actual)}
    if interface == "window":
        run = rig.run([*INTERFACES[interface], json.dumps(sides | options), "diff"])
        return run._replace(output=json.loads(run.output)["verdict"])
    if interface == "api":
        return rig.run(python(f"print(core.diff(*{list(sides.values())}, **{options}))"))
    flags = [f"--{name}" if value is True else f"--{name}={value}" for name, value in options.items()]
    return rig.run([INTERFACES[interface][0], "diff", expected, actual, *flags])


def equal_files(rig: Rig, inputs: Inputs, interface: str) -> str:
    path = inputs.get("2M.jsonl")
    run = _diff(rig, interface, path, path)
    assert run.output.strip() == f"The messages agree: {int(2_000_000 * inputs.scale):,} same.", run.output
    played = rig.run(rig.line(interface, {"path": path, "interval": "0"}))
    return f"{run.seconds:.2f} s, {run.seconds / played.seconds:.2f}x playing one; {run.megabytes:.0f} MB"


def shuffled_files(rig: Rig, inputs: Inputs, interface: str) -> str:
    sides = inputs.get("orders.jsonl"), inputs.get("shuffled-orders.jsonl")
    run = _diff(rig, interface, *sides, key="id", unordered=True)
    return f"{run.seconds:.1f} s, {run.megabytes:.0f} MB. {run.output.splitlines()[0]}"


INPUTS = {
    "2M.jsonl": lambda path, scale: write(path, events(int(2_000_000 * scale), 10, SEED)),
    "orders.jsonl": lambda path, scale: write(path, _orders(range(int(10_000_000 * scale)))),
    "shuffled-orders.jsonl": _shuffled_orders,
}
MEASURES = {"diff-equal": equal_files, "diff-shuffled": shuffled_files}
