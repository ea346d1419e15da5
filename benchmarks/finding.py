"""Finding, browsing and masking. As a program, it times the browser on one archive."""

import json
import random
import shutil
import sys
import time
from collections.abc import Callable
from functools import partial
from itertools import islice
from pathlib import Path
from statistics import median

from benchmarks.generate import events, write
from benchmarks.inputs import SEED, Inputs
from benchmarks.rig import INTERFACES, Rig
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


def _find(name: str, rig: Rig, inputs: Inputs, interface: str) -> str | None:
    if interface not in ("command", "app") or not shutil.which("grep"):
        return None
    path, results = inputs.get(name), []
    for text in _LITERALS:
        ratios = []
        for ours, flags in ((["--count"], "-cF"), ([], "-F")):
            lines = {
                "ours": [INTERFACES[interface][0], "find", path, "--text", text, *ours],
                "grep": ["grep", "-rh", flags, text, path],
            }
            if path.suffix == ".gz":
                lines["grep"] = ["sh", "-c", f'gzip -dc "$1" | grep {flags} "$0"', text, path]
            # The rig gives both a real file for their output. With /dev/null, grep stops at its first match.
            runs = [{who: rig.run(line) for who, line in lines.items()} for _ in range(3)]
            if ours:
                assert int(runs[0]["ours"].output) == sum(map(int, runs[0]["grep"].output.split()))
            ratios.append(median(pair["grep"].seconds / pair["ours"].seconds for pair in runs))
        results.append(f"`{text}` {ratios[0]:.2f}x `grep -F` counting and {ratios[1]:.2f}x printing")
    return f"{', '.join(results)}; {runs[0]['ours'].megabytes:.0f} MB"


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
