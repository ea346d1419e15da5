"""What is not a rate: punctuality at a subscriber, controls, following, resuming and recording."""

import json
import os
import signal
import socket
import subprocess
import time
from collections.abc import Callable
from math import ceil
from pathlib import Path
from statistics import median, quantiles
from typing import Any

from benchmarks.inputs import Inputs
from benchmarks.rig import INTERFACES, Rig

QUIET: dict[str, Any] = {
    "stdout": subprocess.DEVNULL,
    "stderr": subprocess.DEVNULL,
    "stdin": subprocess.DEVNULL,
}


def _arrivals(connection: socket.socket, count: int) -> list[float]:
    moments: list[float] = []
    while len(moments) < count:
        data = connection.recv(1 << 20)
        moments += [time.perf_counter()] * data.count(b"}\r")
        if b"PING" in data:
            connection.sendall(b"PONG\r\n")
    return moments


def _punctuality(rig: Rig, interface: str, job: dict[str, Any], dues: list[float]) -> str:
    with rig.subscription("events.replay") as connection, subprocess.Popen(rig.line(interface, job), **QUIET):
        offsets = [at - due for at, due in zip(_arrivals(connection, len(dues)), dues, strict=True)]
    earliest, tenth = min(offsets), len(offsets) // 10
    late = quantiles(offsets, n=100)[98] - earliest
    drift = median(offsets[-tenth:]) - median(offsets[:tenth])
    return f"99% within {late * 1000:.2f} ms of due; drift {drift * 1000:+.2f} ms over {dues[-1]:.0f} s"


def _archive(inputs: Inputs, name: str) -> Path:
    path = inputs.get(name)
    assert path is not None
    return path


def interval_1ms(rig: Rig, inputs: Inputs, interface: str) -> str:
    count = int(60_000 * inputs.scale)
    job = {"path": _archive(inputs, "million.jsonl"), "interval": "1ms", "limit": count}
    return _punctuality(rig, interface, job, [number / 1000 for number in range(count)])


def original_timing(rig: Rig, inputs: Inputs, interface: str) -> str:
    from datetime import datetime

    path, count, speed = _archive(inputs, "million.jsonl"), int(10_000 * inputs.scale), 10
    with path.open() as lines:
        times = [datetime.fromisoformat(json.loads(next(lines))["ts"]).timestamp() for _ in range(count)]
    job = {"path": path, "timestamp": "ts", "speed": speed, "limit": count}
    return _punctuality(rig, interface, job, [(moment - times[0]) / speed for moment in times])


def rate_one_million(rig: Rig, inputs: Inputs, interface: str) -> str:
    """By the server's own count, since a Python subscriber would take the replay's core."""
    samples = []
    job = {"path": _archive(inputs, "small.jsonl"), "rate": 1_000_000, "repeat": ceil(1 / inputs.scale)}
    with subprocess.Popen(rig.line(interface, job), **QUIET) as process:
        while process.poll() is None:
            samples.append((rig.received(), time.perf_counter()))
            time.sleep(0.1)
    moving = [sample for sample in samples if samples[0][0] < sample[0] < samples[-1][0]]
    return f"{(moving[-1][0] - moving[0][0]) / (moving[-1][1] - moving[0][1]):,.0f} messages/s"


def follow(rig: Rig, inputs: Inputs, interface: str) -> str:
    path, delays = rig.folder / "growing.jsonl", []
    path.write_text("{}\n")
    line = rig.line(interface, {"path": path, "follow": True, "limit": 102})
    with rig.subscription("events.replay") as connection, subprocess.Popen(line, **QUIET) as process:
        _arrivals(connection, 1)
        for number in range(101):
            if number == 100:
                before = _cpu_seconds(process.pid)
                time.sleep(10)
                idle = (_cpu_seconds(process.pid) - before) / 10
            time.sleep(0.037)
            with path.open("a") as file:
                file.write("{}\n")
            written = time.perf_counter()
            delays.append(_arrivals(connection, 1)[0] - written)
    usual, longest = median(delays) * 1000, max(delays) * 1000
    return f"median {usual:.1f} ms, longest {longest:.1f} ms; idle {idle:.1%} of a core"


def _cpu_seconds(pid: int) -> float:
    """Of a process and its children, on Linux."""
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    children = [
        child for file in Path(f"/proc/{pid}/task").glob("*/children") for child in file.read_text().split()
    ]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK") + sum(
        _cpu_seconds(int(child)) for child in children
    )


def resume(rig: Rig, inputs: Inputs, interface: str) -> str:
    checkpoint = rig.folder / "checkpoint.json"
    checkpoint.unlink(missing_ok=True)
    job = {"path": _archive(inputs, "small.jsonl"), "checkpoint": checkpoint}
    paced = job | {"rate": 2_500_000 * inputs.scale}  # so that even a small archive is stopped halfway
    before = rig.received()
    with subprocess.Popen(rig.line("command", paced), **QUIET) as process:
        while rig.received() - before < job["path"].stat().st_size // 400:
            time.sleep(0.02)
        process.send_signal(signal.SIGINT)
    played = rig.received() - before
    with rig.subscription("events.replay") as connection:
        began = time.perf_counter()
        with subprocess.Popen(rig.line(interface, job | {"interval": "0"}), **QUIET):
            first = _arrivals(connection, 1)[0]
            connection.close()
    in_all = rig.received() - before
    return f"first message after {first - began:.2f} s, from record {played:,}; {in_all:,} in all"


def record(rig: Rig, inputs: Inputs, interface: str) -> str | None:
    if interface not in ("command", "app"):
        return None
    capture, path = rig.folder / "capture.jsonl", _archive(inputs, "small.jsonl")
    count = min(3_000_000, path.stat().st_size // 200)
    line = [
        INTERFACES[interface][0],
        "record",
        "events.>",
        "--out",
        capture,
        "--overwrite",
        "--limit",
        str(count),
    ]
    with subprocess.Popen([*line, "--server", rig.server.url], stderr=subprocess.PIPE) as recorder:
        assert recorder.stderr is not None
        recorder.stderr.readline()
        rig.run(rig.line("command", {"path": path, "rate": 300_000, "limit": count}))
        recorder.wait(10)
    with capture.open("rb") as lines:
        return f"{sum(1 for _ in lines) - 1:,} of {count:,} kept at 300,000/s; exit {recorder.returncode}"


def seek(rig: Rig, inputs: Inputs, interface: str) -> str | None:
    if interface != "api":
        return None
    from replay_console.core import Job, Replay
    from replay_console.core.inspection.overview import overview

    job = Job(path=str(_archive(inputs, "small.jsonl")), timestamp="ts", interval="1h", server=rig.server.url)
    whole, delays = overview(job), []
    assert whole.start is not None and whole.end is not None
    with rig.subscription("events.replay") as connection, Replay(job) as replay:
        _arrivals(connection, 1)
        for tenths in (9, 1, 5, 8, 2):
            for place in (
                {"time": whole.start + (whole.end - whole.start) * tenths // 10},
                {"record": whole.records * (10 - tenths) // 10},
            ):
                began = time.perf_counter()
                replay.seek(**place)
                delays.append(_arrivals(connection, 1)[0] - began)
    return f"longest of ten, to the first message: {max(delays) * 1000:.0f} ms"


def window_gaps(rig: Rig, inputs: Inputs, interface: str) -> str | None:
    if interface != "window":
        return None
    line = rig.line(interface, {"path": _archive(inputs, "small.jsonl"), "interval": "0"})
    return rig.run([*line, "idle"]).output.strip()


MEASURES: dict[str, Callable[[Rig, Inputs, str], str | None]] = {
    function.__name__.replace("_", " "): function
    for function in (
        interval_1ms,
        original_timing,
        rate_one_million,
        follow,
        resume,
        record,
        seek,
        window_gaps,
    )
}
