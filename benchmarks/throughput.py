"""Flat-out replays beside their peers."""

import shutil
from collections.abc import Iterator
from contextlib import nullcontext
from itertools import islice
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

from benchmarks.inputs import Inputs
from benchmarks.rig import OTHER, WINDOW_QUESTIONS, Rig, Run, WrongJobError

_SUBJECT = "events.replay"
_SLOW_PEERS = ("js-sync", "nats pub")  # they get only the head of an archive, and are compared by rate
_SLOW_PEER_RECORDS = 100_000
# `nats bench` reads no file: it sends as many messages as the archive has lines, of their mean size.
_NATS_BENCH = {
    "nats bench": ["pub"],
    "nats bench async": ["js", "pub", "async", "--stream=BENCH", "--dedup", "--batch=4000"],
    "nats bench fast": ["js", "pub", "fast", "--stream=BENCH"],
}
_JETSTREAM_PEERS = ("js-async", "js-sync", "nats bench async", "nats bench fast")


class Case(NamedTuple):
    input: str
    # Modes of baseline.go, `jq`, `nats pub` or a key of _NATS_BENCH; or the same job,
    # either `without OPTION` or `on INPUT`.
    peers: tuple[str, ...] = ()
    job: dict[str, Any] = {}  # noqa: RUF012


_WHERE, _MAP = '.type == "order" and .value > 100', "{id, user, total: (.value * 2)}"
_TYPES = "id=long,ts=date,value=double,ok=bool"
_SLOW_MAP = '{id, words: (.note | split(" ") | length)}'  # only jq itself can run it
CASES = {
    "jsonl": Case("small.jsonl", ("tuned", "plain", "nats pub", "nats bench")),
    "jsonl 1 KB": Case("1KB.jsonl", ("tuned", "plain", "nats pub", "nats bench")),
    "jsonl 50 B": Case("50B.jsonl", ("tuned",)),
    "jsonl 100 KB": Case("100KB.jsonl", ("tuned",)),
    "jsonl non-ASCII": Case("non-ascii.jsonl", ("tuned",)),
    "jsonl CRLF": Case("crlf.jsonl", ("tuned", "on plain.jsonl")),
    "jsonl 1% bad": Case("bad.jsonl", ("tuned", "on plain.jsonl")),
    "jsonl blank lines": Case("spaced.jsonl", ("tuned", "on plain.jsonl")),
    "jsonl 100 MB": Case("100MB.jsonl", ("tuned",)),
    "jsonl 2 GB": Case("2GB.jsonl", ("tuned",)),
    "ten lines": Case("ten.jsonl"),
    "tiny files": Case("tiny-files"),
    "gzip": Case("small.jsonl.gz", ("gzip",)),
    "json 100 MB": Case("100MB.json", ("json",)),
    "json 2 GB": Case("2GB.json", ("json",)),
    "json CRLF": Case("crlf.json", ("on plain.json",)),
    "json 1% bad": Case("bad.json", ("on plain.json",)),
    "json select 2 GB": Case("nested.json", (), {"select": "$.Records[*]"}),
    "csv": Case("small.csv", ("csv",)),
    "csv CRLF": Case("crlf.csv", ("on plain.csv",)),
    "csv trailing commas": Case("trailing.csv", ("on plain.csv",)),
    "csv 1% bad": Case("bad.csv", ("on plain.csv",)),
    "csv 1% unclosed": Case("unclosed.csv", ("on plain.csv",)),
    "csv 2 workers": Case("small.csv", ("without workers",), {"workers": 2}),
    "typed csv 2 workers": Case("small.csv", ("without workers",), {"types": _TYPES, "workers": 2}),
    "xml": Case("small.xml", ("xml",)),
    "xml CRLF": Case("crlf.xml", ("on plain.xml",)),
    "xml 1% bad": Case("bad.xml", ("on plain.xml",)),
    "xml 2 workers": Case("small.xml", ("without workers",), {"workers": 2}),
    "text CRLF": Case("crlf.log", ("on plain.log",)),
    "real jsonl": Case("real-nginx.jsonl", ("tuned",)),
    "real json": Case("real-flights.json", ("json",)),
    "real csv": Case("real-weather.csv", ("csv",)),
    "real text": Case("real-apache.log", ("limit",)),
    "jetstream": Case("million.jsonl", _JETSTREAM_PEERS, {"jetstream": True}),
    "jetstream 1 KB": Case("1KB.jsonl", _JETSTREAM_PEERS, {"jetstream": True}),
    "route": Case("small.jsonl", ("route",), {"subject": "events.replay.{type}"}),
    "timestamped": Case("small.jsonl", ("without timestamp",), {"timestamp": "ts"}),
    "merged": Case("five-hosts", ("without timestamp",), {"timestamp": "ts"}),
    "sorted": Case("five-hosts", ("without sort",), {"timestamp": "ts", "sort": True}),
    "checkpointed": Case("small.jsonl", ("without checkpoint",), {"checkpoint": "checkpoint.json"}),
    "where": Case("million.jsonl", ("jq",), {"where": _WHERE, "out": "out.jsonl"}),
    "map": Case("million.jsonl", ("jq",), {"map": _MAP, "out": "out.jsonl"}),
    "unusual map": Case("100MB.jsonl", ("jq",), {"map": _SLOW_MAP, "out": "out.jsonl"}),
    "map 2 workers": Case(
        "million.jsonl", ("without workers",), {"map": _MAP, "out": "out.jsonl", "workers": 2}
    ),
}


def measure(
    rig: Rig, inputs: Inputs, name: str, case: Case, interfaces: list[str], runs: int
) -> Iterator[str]:
    """A table row for each interface. All contenders take turns, and each one's median counts."""
    if (path := inputs.get(case.input)) is None:
        return
    peers = [peer for peer in case.peers if _is_available(peer, rig)]
    results: dict[str, list[Run]] = {contender: [] for contender in interfaces + peers}
    for _ in range(runs):
        for contender, so_far in list(results.items()):
            for left_over in ("checkpoint.json", "out.jsonl"):
                (rig.folder / left_over).unlink(missing_ok=True)
            played = inputs.get(contender[3:]) or path if contender.startswith("on ") else path
            _warm(played)
            try:
                with rig.stream() if case.job.get("jetstream") else nullcontext():
                    so_far.append(_one_run(rig, case, played, contender))
            except WrongJobError:
                if contender != OTHER:
                    raise
                del results[OTHER]
    if OTHER in results and not results[OTHER][0].received:  # it cannot read this kind of file
        del results[OTHER]
    alike = [each for each in results if each not in _SLOW_PEERS and not each.startswith("on ")]
    counts = {contender: {run.received for run in results[contender]} for contender in alike}
    if len(counts) > 1 and "window" in counts:
        records = min(map(min, counts.values()))
        counts["window"] = {
            records if count - records < WINDOW_QUESTIONS else count for count in counts["window"]
        }
    assert len(set().union(*counts.values())) == 1, (
        f"{name}: the contenders delivered different counts: {counts}"
    )

    def rate(contender: str) -> float:
        return median(run.received / run.seconds for run in results[contender])

    for interface in filter(results.__contains__, interfaces):
        compared = [OTHER, *peers] if interface == "command" and OTHER in results else peers
        ratios = ", ".join(f"{rate(interface) / rate(peer):.2f}x `{peer}`" for peer in compared)
        seconds = median(run.seconds for run in results[interface])
        cpu = median(run.cpu_seconds for run in results[interface])
        memory = max(run.megabytes for run in results[interface])
        figures = f"{seconds:.2f} | {cpu:.2f} | {rate(interface):,.0f} | {memory:.0f}"
        yield f"| {name} | {interface} | {figures} | {ratios} |"


def _is_available(peer: str, rig: Rig) -> bool:
    if peer == "nats bench fast":
        return rig.server_version >= (2, 14)
    return peer != "jq" or shutil.which("jq") is not None


def _one_run(rig: Rig, case: Case, path: Path, contender: str) -> Run:
    if contender in _SLOW_PEERS:
        path = _head(path, rig.folder)
    if contender == "jq":
        program = f"select({case.job['where']})" if "where" in case.job else case.job["map"]
        run = rig.run(["jq", "-c", program, path])
    elif contender == "nats pub":
        options = ["--force-stdin", "--send-on=newline", "--no-templates", "--quiet"]
        run = rig.run([*rig.natscli, "pub", _SUBJECT, *options], stdin=path)
    elif contender in _NATS_BENCH:
        count = _count_lines(path)
        options = [f"--msgs={count}", f"--size={path.stat().st_size // count - 1}", "--no-progress"]
        run = rig.run([*rig.natscli, "bench", *_NATS_BENCH[contender], _SUBJECT, *options])
    elif contender.startswith(("without ", "on ")):
        job = {key: value for key, value in case.job.items() if f"without {key}" != contender}
        run = rig.run(rig.line("command", {"path": path, "interval": "0", **job}))
    elif contender in case.peers:
        run = rig.run([rig.baseline, "-server", rig.server.url, contender, path])
    else:
        run = rig.run(rig.line(contender, {"path": path, "interval": "0", **case.job}))
    if case.job.get("jetstream"):
        return run._replace(received=rig.ask("STREAM.INFO.BENCH")["state"]["messages"])
    if "out" in case.job:
        written, read = (
            _count_lines(rig.folder / ("output" if contender == "jq" else "out.jsonl")),
            _count_lines(path),
        )
        assert written == read or "where" in case.job
        return run._replace(received=read)
    return run


def _warm(path: Path) -> None:
    """So that no contender pays for the disk."""
    for file in path.iterdir() if path.is_dir() else [path]:
        with file.open("rb", buffering=0) as content:
            while content.read(1 << 20):
                pass


def _head(path: Path, folder: Path) -> Path:
    with path.open("rb") as lines, (folder / "head.jsonl").open("wb") as head:
        head.writelines(islice(lines, _SLOW_PEER_RECORDS))
    return folder / "head.jsonl"


def _count_lines(path: Path) -> int:
    with path.open("rb") as lines:
        return sum(1 for _ in lines)
