"""Times a stream as the source: copied to another server beside a Go program, and recorded."""

import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from statistics import median

from benchmarks.inputs import Inputs
from benchmarks.rig import INTERFACES, ROOT, Rig, Run, python
from tests.support.nats import Server
from tests.support.streams import stream_size

_RUNS = 3


@contextmanager
def _source(rig: Rig, inputs: Inputs) -> Iterator[tuple[str, int]]:
    """A second server whose stream SOURCE holds an archive: its URL, and the number of messages."""
    server = Server(rig.folder / "source-server")
    try:
        job = {"path": inputs.get("million.jsonl"), "interval": "0", "create_stream": "SOURCE"}
        rig.run(rig.line("command", job | {"server": server.url}))
        yield server.url, stream_size(server, "SOURCE")
    finally:
        server.kill()
        shutil.rmtree(rig.folder / "source-server")


def stream_to_stream(rig: Rig, inputs: Inputs, interface: str) -> str:
    peer = rig.folder / "stream_copy"
    subprocess.run(["go", "build", "-o", peer, "./stream_copy"], cwd=ROOT / "benchmarks", check=True)
    ours, theirs = list[Run](), list[Run]()
    with _source(rig, inputs) as (url, count):
        job = {"path": "stream:SOURCE", "source_server": url, "interval": "0", "jetstream": True}
        for _ in range(_RUNS):
            for runs, line in (
                (ours, rig.line(interface, job)),
                (theirs, [peer, url, "SOURCE", rig.server.url]),
            ):
                with rig.stream():
                    runs.append(rig.run(line))
                    assert rig.ask("STREAM.INFO.BENCH")["state"]["messages"] == count
    ratio = median(run.seconds for run in theirs) / median(run.seconds for run in ours)
    return f"{_figures(ours, count)}; {ratio:.2f}x a Go copy ({_figures(theirs, count)})"


def stream_to_capture(rig: Rig, inputs: Inputs, interface: str) -> str | None:
    if interface == "window":  # it records only live traffic
        return None
    capture = rig.folder / "capture.jsonl"
    with _source(rig, inputs) as (url, count):
        line = [INTERFACES[interface][0], "record", "--stream=SOURCE", "--to-end", "--overwrite"]
        line += [f"--server={url}", f"--out={capture}"]
        if interface == "api":
            options = f"stream='SOURCE', to_end=True, overwrite=True, connection=core.Job(server={url!r})"
            line = python(f"one = core.Recorder({str(capture)!r}, {options}); one.start(); one.wait()")
        runs = [rig.run(line) for _ in range(_RUNS)]
    with capture.open("rb") as lines:
        assert sum(1 for _ in lines) == count + 1
    capture.unlink()
    return _figures(runs, count)


def _figures(runs: list[Run], count: int) -> str:
    rate, cpu = count / median(run.seconds for run in runs), median(run.cpu_seconds for run in runs)
    return f"{rate:,.0f} messages/s, {cpu:.2f} CPU s, {max(run.megabytes for run in runs):.0f} MB"


MEASURES = {"stream-copy": stream_to_stream, "stream-record": stream_to_capture}
