"""Runs whole processes against one server, through each of the product's interfaces."""

import http.client
import json
import os
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from tests.support.nats import Server, free_port

ROOT = Path(__file__).parents[1]
APP = ROOT / "dist" / "replay-console" / "replay-console"
COMMAND = Path(sys.executable).with_name("replay-console")
WINDOW = ROOT / "benchmarks" / "window.py"
WINDOW_QUESTIONS = 500  # at most, in a run: it asks the server who listens, a few times a second
NATSCLI = "github.com/nats-io/natscli/nats@v0.5.0"
OTHER = "other"  # the interface that --against adds
_API = "import sys; from replay_console.core import load_job, play; play(load_job(sys.argv[1]))"
INTERFACES: dict[str, list[str | Path]] = {
    "command": [COMMAND, "play", "--job"],
    "api": [sys.executable, "-c", _API],
    "window": [sys.executable, WINDOW],
    "app": [APP, "play", "--job"],
}


class Run(NamedTuple):
    seconds: float  # of a window, from the click to the result, since a window outlives its work
    megabytes: float  # the peak of its largest process
    received: int  # by the server
    output: str
    cpu_seconds: float  # its own and its children's, not the server's


def python(code: str) -> list[str | Path]:
    """The command line of a program that has the Python API as `core`."""
    return [sys.executable, "-c", f"from replay_console import core; {code}"]


class WrongJobError(Exception):
    """The program exited with 2, as an older install does for an option that it lacks."""


class Rig:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._monitor_port = free_port()
        shutil.rmtree(folder / "server", ignore_errors=True)
        self.server = Server(folder / "server", f"http: 127.0.0.1:{self._monitor_port}")

    @cached_property
    def baseline(self) -> Path:
        subprocess.run(["go", "build", "-o", self.folder / "baseline"], cwd=ROOT / "benchmarks", check=True)
        return self.folder / "baseline"

    @cached_property
    def natscli(self) -> list[str | Path]:
        """The start of a `nats` command line that talks to our server."""
        if (program := shutil.which("nats")) is None:
            subprocess.run(
                ["go", "install", NATSCLI], env=os.environ | {"GOBIN": str(self.folder)}, check=True
            )
        return [program or self.folder / "nats", "--no-context", "--server", self.server.url]

    @cached_property
    def server_version(self) -> tuple[int, ...]:
        return tuple(map(int, self._statistics()["version"].partition("-")[0].split(".")))

    def line(self, interface: str, job: dict[str, Any]) -> list[str | Path]:
        path = self.folder / "job.json"
        path.write_text(json.dumps(job if "out" in job else {"server": self.server.url, **job}, default=str))
        return [*INTERFACES[interface], path]

    def run(self, line: Sequence[str | Path], stdin: str | Path = os.devnull) -> Run:
        before, output, errors = self.received(), self.folder / "output", self.folder / "errors"
        with output.open("wb") as file, errors.open("wb") as error_file, open(stdin, "rb") as source:
            began = time.perf_counter()
            process = subprocess.Popen(line, stdout=file, stderr=error_file, stdin=source)
            _, status, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - began
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode not in (0, 1) or b"Traceback" in errors.read_bytes():  # a crash is 1 too
            kind = WrongJobError if process.returncode == 2 else RuntimeError
            raise kind(f"{line} exited with {process.returncode}: {errors.read_text()[-1000:]}")
        said = output.read_text() if output.stat().st_size < 10_000 else ""
        if WINDOW in line:
            seconds = json.loads(said)["seconds"]
        return Run(
            seconds, usage.ru_maxrss / 1024, self.received() - before, said, usage.ru_utime + usage.ru_stime
        )

    def received(self) -> int:
        return int(self._statistics()["in_msgs"])

    def _statistics(self) -> Any:
        connection = http.client.HTTPConnection("127.0.0.1", self._monitor_port)
        connection.request("GET", "/varz")
        return json.load(connection.getresponse())

    @contextmanager
    def stream(self) -> Iterator[None]:
        """An empty stream on file storage that covers `events.>`."""
        config = {"name": "BENCH", "subjects": ["events.>"], "storage": "file", "allow_batched": True}
        if "error" in self.ask("STREAM.CREATE.BENCH", config):  # a server from before fast ingest
            self.ask("STREAM.CREATE.BENCH", {key: config[key] for key in ("name", "subjects", "storage")})
        try:
            yield
        finally:
            self.ask("STREAM.DELETE.BENCH")

    def ask(self, request: str, body: object = None) -> Any:
        payload = "" if body is None else json.dumps(body)
        with self.subscription("answer") as connection, connection.makefile("rb") as lines:
            connection.sendall(f"PUB $JS.API.{request} answer {len(payload)}\r\n{payload}\r\n".encode())
            return json.loads(next(line for line in lines if line.startswith(b"{")))

    def subscription(self, subject: str) -> socket.socket:
        connection = socket.create_connection(("127.0.0.1", self.server.port), timeout=60)
        connection.sendall(f'CONNECT {{"verbose":false}}\r\nSUB {subject} 1\r\nPING\r\n'.encode())
        while b"PONG" not in connection.recv(65536):
            pass
        return connection
