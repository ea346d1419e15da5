"""Finding, browsing and masking. As a program, it times the browser on one archive."""

import json
import random
import shutil
import sys
import time
from collections.abc import Callable
from functools import partial
from itertools import islice, product
from pathlib import Path
from statistics import median

from benchmarks.generate import events, write
from benchmarks.inputs import SEED, Inputs
from benchmarks.rig import INTERFACES, Rig, Run, python
from benchmarks.throughput import Case

_LITERALS = ("timeout", "user-4242", '"type":"error"')  # in no record, in 1 of 10,000, and in 1 of 6
_PAGE = 60


def _gzipped(path: Path, scale: float) -> None:
    from isal import igzip

    plain = Inputs(path.parents[1], scale, {}).get("2GB.jsonl")
    with plain.open("rb") as source, igzip.open(path, "wb") as target:
        shutil.copyfileobj(source, target)


def _thousand_files(folder: Path, scale: float) -> None:
    """One after another in time, as rotated logs are."""
    folder.mkdir(exist_ok=True)
    each = max(int(4000 * scale), 1)
    records = events(1000 * each, 10, SEED)
    for number in range(1000):
        write(folder / f"part{number:04}.jsonl", islice(records, each))


def _ours(rig: Rig, interface: str, path: Path, text: str, *, counting: bool) -> Run:
    if interface == "window":
        run = rig.run([*rig.line(interface, {"path": path}), "find", text])
        return run._replace(output=str(json.loads(run.output)["matches"]))
    if interface == "api":
        return rig.run(python(f"print(sum(1 for _ in core.find({str(path)!r}, text={text!r})))"))
    return rig.run([INTERFACES[interface][0], "find", path, "--text", text, *["--count"] * counting])


def _grep(rig: Rig, path: Path, text: str, *, counting: bool) -> Run:
    """The rig gives it a real file for its output. With /dev/null, grep stops at its first match."""
    script = 'gzip -dc "$2" | grep "$0" "$1"' if path.suffix == ".gz" else 'grep -rh "$0" "$1" "$2"'
    return rig.run(["sh", "-c", script, "-cF" if counting else "-F", text, path])


def _find(name: str, rig: Rig, inputs: Inputs, interface: str) -> str:
    """The window only counts, and Python only yields each match."""
    path, results = inputs.get(name), []
    ways = {"window": ["counting"], "api": ["yielding"]}.get(interface, ["counting", "printing"])
    for text, way in product(_LITERALS, ways):
        counting, ratios = way == "counting", []
        for _ in range(3):
            ours = _ours(rig, interface, path, text, counting=counting)
            grep = _grep(rig, path, text, counting=counting)
            assert not counting or int(ours.output) == sum(map(int, grep.output.split()))
            ratios.append(grep.seconds / ours.seconds)
        results.append(f"{way} `{text}` {median(ratios):.2f}x")
    return f"beside `grep -F`: {', '.join(results)}; {ours.megabytes:.0f} MB"


def _browse(name: str, rig: Rig, inputs: Inputs, interface: str) -> str | None:
    if interface != "api":
        return None
    run = rig.run([sys.executable, "-m", "benchmarks.finding", inputs.get(name)])
    first, index, usual, worst = json.loads(run.output)
    return (
        f"first rows {1000 * first:.0f} ms; index {index:.1f} s; then a jump takes {1000 * usual:.0f} ms, "
        f"at most {1000 * worst:.0f}; {run.megabytes:.0f} MB"
    )


def _seconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    assert work()
    return time.perf_counter() - began


def _time_browser(path: str) -> list[float]:
    import os
    import tempfile

    from replay_console.core import Job, overview, rows

    job, rng = Job(path=path, timestamp="ts"), random.Random(SEED)
    with tempfile.TemporaryDirectory() as os.environ["XDG_CACHE_HOME"]:
        first = _seconds(partial(rows, job, range(1, _PAGE), ["type", "user"]))
        index = _seconds(partial(overview, job))
        starts = rng.choices(range(1, overview(job).records), k=30)
        jumps = [_seconds(partial(rows, job, range(n, n + _PAGE), ["type", "user"])) for n in starts]
    return [first, index, median(jumps), max(jumps)]


INPUTS = {"2GB.jsonl.gz": _gzipped, "thousand-files": _thousand_files}
_ARCHIVES = {"2 GB": "2GB.jsonl", "2 GB gzip": "2GB.jsonl.gz", "1,000 files": "thousand-files"}
MEASURES = {
    f"{verb} {title}": partial(function, name)
    for verb, function in (("find", _find), ("browse", _browse))
    for title, name in _ARCHIVES.items()
}
CASES = {
    "mask": Case("million.jsonl", ("without mask",), {"mask": "user"}),  # 100,000 different values
    "mask unique values": Case("million.jsonl", ("without mask",), {"mask": "id"}),
}

if __name__ == "__main__":
    print(json.dumps(_time_browser(sys.argv[1])))
