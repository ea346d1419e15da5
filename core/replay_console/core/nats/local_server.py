"""A private nats-server on loopback, with JetStream, that ends when this process does."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Self

from replay_console.core.errors import DestinationError

_START_SECONDS = 120  # a large store is checked before the server listens
_READY = re.compile(r"Listening for client connections on (\S+).*Server is ready", re.DOTALL)

# This shell script runs the server, and stops it when the script's standard input closes. That
# happens however this process ends, even by SIGKILL. If the server ends first, its log is kept for us.
_SUPERVISOR = """
scratch=$1; shift
exec 3<&0
"$@" & server=$!
{ read -r _ <&3; trap '' TERM; kill $server; } & watcher=$!
wait $server
kill $watcher 2>/dev/null
wait $watcher 2>/dev/null && rm -rf -- "$scratch"
"""


def find_server() -> str:
    """Raises DestinationError if there is no nats-server to run."""
    folders = [getattr(sys, "_MEIPASS", ""), os.environ.get("PATH", ""), "/usr/sbin"]
    program = shutil.which("nats-server", path=os.pathsep.join(filter(None, folders)))
    if program is None:
        raise DestinationError(
            f"nats-server is not installed. Get it {_install_command()}from https://nats.io/download"
        )
    return program


def _install_command() -> str:
    for manager, sudo in (("apt-get", "sudo "), ("dnf", "sudo "), ("brew", "")):
        if shutil.which(manager):
            return f"with `{sudo}{manager} install nats-server`, or "
    return ""


class LocalServer:
    """Port 0 picks a free port. With no `store`, streams last until the server stops.

    `config` is in the server's own syntax. An encrypted store's key is in no file, so it opens only once.
    """

    def __init__(
        self, port: int = 0, store: Path | None = None, *, config: str = "", is_encrypted: bool = False
    ) -> None:
        self._config = config
        self._is_encrypted = is_encrypted
        self._port = port
        self._store = store
        self._running: tuple[subprocess.Popen[bytes], Path] | None = None
        self.url = ""

    def start(self) -> str:
        """Block until the server is ready, and return its URL. Raises DestinationError."""
        program = find_server()
        scratch = Path(tempfile.mkdtemp(prefix="replay-console-"))
        log = scratch / "server.log"
        command = [program, "--addr", "127.0.0.1", "--port", str(self._port or -1), "--jetstream"]
        command += ["--store_dir", str(self._store or scratch)]
        config, environment = self._config, _environment()
        if self._is_encrypted:
            config += "\njetstream { key: $REPLAY_STORE_KEY }"
            environment["REPLAY_STORE_KEY"] = f"key{os.urandom(32).hex()}"
        if config:
            (scratch / "server.conf").write_text(config)
            command += ["--config", str(scratch / "server.conf")]
        process = _launch(command, environment, scratch, log)
        self._running = process, scratch
        try:
            self.url = f"nats://{_wait_for_address(process, log)}"
        except BaseException:
            self.stop()
            raise
        return self.url

    def wait(self) -> None:
        """Block until the server ends."""
        if running := self._running:
            running[0].wait()

    def stop(self) -> None:
        running, self._running = self._running, None
        if running is None:
            return
        process, scratch = running
        if process.stdin is None:
            process.terminate()
        else:
            process.stdin.close()
        process.wait()
        shutil.rmtree(scratch, ignore_errors=True)

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()


def _launch(
    command: list[str], environment: dict[str, str], scratch: Path, log: Path
) -> subprocess.Popen[bytes]:
    """The server gets its own session, so that Ctrl-C does not end it before a run's last messages."""
    with log.open("wb") as output:
        if sys.platform == "win32":
            process = subprocess.Popen(
                command,
                stdout=output,
                stderr=output,
                env=environment,
                creationflags=subprocess.CREATE_NO_WINDOW,
            )
            _kill_when_we_exit(process.pid)
            return process
        return subprocess.Popen(
            ["/bin/sh", "-c", _SUPERVISOR, "nats-server-supervisor", str(scratch), *command],
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=output,
            env=environment,
            start_new_session=True,
        )


def _environment() -> dict[str, str]:
    environment = dict(os.environ)
    if getattr(sys, "frozen", False):  # other programs must not load the app's libraries
        environment["LD_LIBRARY_PATH"] = environment.get("LD_LIBRARY_PATH_ORIG", "")
    return environment


def _wait_for_address(process: subprocess.Popen[bytes], log: Path) -> str:
    deadline = time.monotonic() + _START_SECONDS
    while time.monotonic() < deadline:
        ended = process.poll() is not None
        text = log.read_text(encoding="utf-8", errors="replace")
        if ready := _READY.search(text):
            return ready[1]
        if ended:
            causes = re.findall(r"\[FTL\] (.*)", text) or text.splitlines() or ["it gave no reason"]
            raise DestinationError(f"the local server did not start: {causes[-1]}")
        time.sleep(0.005)
    raise DestinationError(f"the local server was not ready after {_START_SECONDS} s")


if sys.platform == "win32":
    import ctypes
    import struct

    def _kill_when_we_exit(pid: int) -> None:
        """Put the process in a job object that kills it when our handle closes."""
        kernel = ctypes.windll.kernel32
        kill_on_close, extended_limits, set_quota_and_terminate = 0x2000, 9, 0x101
        limits = struct.pack("16xI124x", kill_on_close)
        job = kernel.CreateJobObjectW(None, None)
        kernel.SetInformationJobObject(job, extended_limits, limits, len(limits))
        kernel.AssignProcessToJobObject(job, kernel.OpenProcess(set_quota_and_terminate, False, pid))
