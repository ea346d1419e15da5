"""A real nats-server on loopback, and a subscriber that shares no code with the product."""

import json
import os
import shutil
import signal
import socket
import subprocess
import threading
import time
from contextlib import suppress
from typing import NamedTuple

SERVER = os.environ.get("NATS_SERVER") or shutil.which("nats-server") or "/usr/sbin/nats-server"


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, timeout=30):
    """Return the first true result of `condition`."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.005)
    return result


class Message(NamedTuple):
    subject: str
    data: bytes
    headers: list[tuple[str, str]]
    reply: str | None


class Client:
    """Collects what arrives on `subject`."""

    def __init__(self, port, subject, **login):
        self._socket = socket.create_connection(("127.0.0.1", port))
        self._lines = self._socket.makefile("rb")
        self._pongs = threading.Semaphore(0)
        self.arrived = []
        options = json.dumps({"verbose": False, "headers": True, **login})
        self._socket.sendall(f"CONNECT {options}\r\nSUB {subject} 1\r\n".encode())
        threading.Thread(target=self._read, daemon=True).start()
        self.flush()

    def _read(self):
        with suppress(OSError, ValueError):
            while line := self._lines.readline():
                verb, *words = line.decode().split()
                if verb == "PING":
                    self._socket.sendall(b"PONG\r\n")
                elif verb == "PONG":
                    self._pongs.release()
                elif verb in ("MSG", "HMSG"):
                    body = self._lines.read(int(words.pop()) + 2)[:-2]
                    split = int(words.pop()) if verb == "HMSG" else 0
                    fields = body[:split].decode().split("\r\n")[1:]
                    headers = [tuple(field.split(": ", 1)) for field in fields if field]
                    self.arrived.append(Message(words[0], body[split:], headers, (*words, None)[2]))

    def flush(self):
        self._socket.sendall(b"PING\r\n")
        assert self._pongs.acquire(timeout=30), "the server did not answer"

    def publish(self, subject, data=b"", reply=""):
        self._socket.sendall(f"PUB {subject} {reply} {len(data)}\r\n".encode() + data + b"\r\n")

    def messages(self, at_least=0):
        """All that the server has routed to us so far."""
        wait_until(lambda: len(self.arrived) >= at_least)
        self.flush()
        return list(self.arrived)

    def payloads(self, at_least=0):
        return [message.data for message in self.messages(at_least)]

    def close(self):
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)
        self._socket.close()


class Server:
    """A server with JetStream. It keeps its port and its streams over `kill` and `start`."""

    def __init__(self, folder, config="", jetstream=""):
        folder.mkdir(parents=True, exist_ok=True)
        self.port = free_port()
        self.url = f"nats://127.0.0.1:{self.port}"
        self.log = folder / "server.log"
        self._config = folder / "server.conf"
        self._config.write_text(
            f'listen: 127.0.0.1:{self.port}\njetstream {{ store_dir: "{folder}"\n{jetstream} }}\n{config}'
        )
        self._clients = []
        self.start()

    def start(self):
        self.log.write_text("")
        self.process = subprocess.Popen([SERVER, "-c", self._config, "-l", self.log])
        wait_until(lambda: "Server is ready" in self.log.read_text() or self.process.poll() is not None)
        assert self.process.poll() is None, self.log.read_text()

    def freeze(self):
        """Returns once every thread of the server has stopped."""
        self.process.send_signal(signal.SIGSTOP)
        os.waitpid(self.process.pid, os.WUNTRACED)

    def kill(self):
        for client in self._clients:
            client.close()
        self.process.kill()
        self.process.wait()

    def subscribe(self, subject="events.>", **login):
        self._clients.append(Client(self.port, subject, **login))
        return self._clients[-1]
