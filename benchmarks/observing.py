"""Times capturing and requests against a service in Go, and measures the error of the reported latency."""

import json
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from benchmarks.generate import events, write
from benchmarks.inputs import SEED, Inputs
from benchmarks.rig import ROOT, Rig, Run

_CAPTURE_RATE = 300_000
_DELAY = "20ms"


@cache
def _service_line(rig: Rig) -> list[str | Path]:
    program = rig.folder / "service"
    subprocess.run(["go", "build", "-o", program, "./service"], cwd=ROOT / "benchmarks", check=True)
    return [program, "-server", rig.server.url]


@contextmanager
def _service(rig: Rig, delay: str = "0") -> Iterator[list[float]]:
    """Afterwards the list holds the p50 and p99 of the delays that the service really made."""
    delays: list[float] = []
    line = [*_service_line(rig), "-delay", delay]
    with subprocess.Popen(line, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout.readline() == "ready\n"
        yield delays
        delays += map(float, process.communicate()[0].split())


def _play(rig: Rig, interface: str, path: Path, **job: Any) -> tuple[Run, dict[str, Any]]:
    summary = rig.folder / "summary.json"
    pace = {} if "rate" in job else {"interval": "0"}
    usual = {"subject": "events.in", "until_idle": "200ms", "summary": summary, "overwrite": True}
    run = rig.run(rig.line(interface, {"path": path, **usual, **pace, **job}))
    return run, json.loads(summary.read_text())


def capture(rig: Rig, inputs: Inputs, interface: str) -> str:
    """The run sends, and captures the service's answers to a file, on one thread."""
    path, results = inputs.get("observed.jsonl"), []
    job = {"capture": "events.out", "capture_to": rig.folder / "captured.jsonl"}
    paced = f"asked for {_CAPTURE_RATE:,}/s"
    for name, more in ((paced, {"rate": _CAPTURE_RATE}), ("flat out", {}), ("with --key", {"key": "id"})):
        with _service(rig):
            run, summary = _play(rig, interface, path, **job, **more)
        rate = summary["captured"] / (summary["seconds"] - 0.2)
        lost = summary["success"] - summary["captured"]
        results.append(
            f"{name}: {rate:,.0f}/s, {lost:,} lost, {run.cpu_seconds:.1f} CPU s, {run.megabytes:.0f} MB"
        )
    return "; ".join(results)


def request(rig: Rig, inputs: Inputs, interface: str) -> str:
    path = inputs.get("requests.jsonl")
    with _service(rig):
        run, summary = _play(rig, interface, path, request=True, capture_to=rig.folder / "captured.jsonl")
        peer = rig.run([*_service_line(rig), "-request", path])
    assert summary["captured"] == int(peer.output), summary
    return f"{summary['captured'] / run.seconds:,.0f}/s, {peer.seconds / run.seconds:.1f}x sequential Go"


def latency_error(rig: Rig, inputs: Inputs, interface: str) -> str:
    """What the run reports, less what the service measured itself. It includes both trips over loopback."""
    path, results = inputs.get("requests.jsonl"), []
    for name, job in (("--key", {"capture": "events.out", "key": "id"}), ("--request", {"request": True})):
        for rate in (1000, 20_000):
            with _service(rig, _DELAY) as delays:
                latency = _play(rig, interface, path, rate=rate, limit=5 * rate, **job)[1]["latency"]
            p50, p99 = (
                1000 * (latency[key] - real) for key, real in zip(("p50", "p99"), delays, strict=True)
            )
            results.append(f"{name} at {rate:,}/s: p50 {p50:+.2f} ms, p99 {p99:+.2f} ms")
    return f"on {_DELAY}: {'; '.join(results)}"


def unanswered(rig: Rig, inputs: Inputs, interface: str) -> str:
    run, summary = _play(rig, interface, inputs.get("observed.jsonl"), capture="events.out", key="id")
    return f"{summary['unanswered']:,} unanswered in {run.seconds:.1f} s, {run.megabytes:.0f} MB"


INPUTS = {
    "observed.jsonl": lambda path, scale: write(path, events(int(3_000_000 * scale), 10, SEED)),
    "requests.jsonl": lambda path, scale: write(path, events(int(300_000 * scale), 10, SEED)),
}
MEASURES = {"capture": capture, "request": request, "latency-error": latency_error, "unanswered": unanswered}
