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
from pathlib import Path
from typing import Any, NamedTuple

from tests.support.nats import Server, free_port

ROOT = Path(__file__).parents[1]
APP = ROOT / "dist" / "replay-console" / "replay-console"
COMMAND = Path(sys.executable).with_name("replay-console")
_API = "import sys; from replay_console.core import load_job, play; play(load_job(sys.argv[1]))"
INTERFACES: dict[str, list[str | Path]] = {
    "command": [COMMAND, "play", "--job"],
    "api": [sys.executable, "-c", _API],
    "window": [sys.executable, ROOT / "benchmarks" / "window.py"],
    "app": [APP, "play", "--job"],
}


class Run(NamedTuple):
    seconds: float
    megabytes: float  # the peak of its largest process
    received: int  # by the server
    output: str


class Rig:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.baseline = folder / "baseline"
        go = {"GO111MODULE": "off", "GOPATH": "/usr/share/gocode", **os.environ}
        subprocess.run(
            ["go", "build", "-o", self.baseline, ROOT / "benchmarks" / "baseline.go"], env=go, check=True
        )
        self._monitor_port = free_port()
        shutil.rmtree(folder / "server", ignore_errors=True)
        self.server = Server(folder / "server", f"http: 127.0.0.1:{self._monitor_port}")

    def line(self, interface: str, job: dict[str, Any]) -> list[str | Path]:
        path = self.folder / "job.json"
        path.write_text(json.dumps(job if "out" in job else {"server": self.server.url, **job}, default=str))
        return [*INTERFACES[interface], path]

    def run(self, line: Sequence[str | Path]) -> Run:
        before, output = self.received(), self.folder / "output"
        with output.open("wb") as file:
            began = time.perf_counter()
            process = subprocess.Popen(line, stdout=file, stderr=subprocess.DEVNULL, stdin=subprocess.DEVNULL)
            _, status, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - began
        process.returncode = os.waitstatus_to_exitcode(status)
        assert process.returncode in (0, 1), f"{line} exited with {process.returncode}"
        said = output.read_text() if output.stat().st_size < 10_000 else ""
        return Run(seconds, usage.ru_maxrss / 1024, self.received() - before, said)

    def received(self) -> int:
        connection = http.client.HTTPConnection("127.0.0.1", self._monitor_port)
        connection.request("GET", "/varz")
        return int(json.load(connection.getresponse())["in_msgs"])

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
