import os
import signal
import socket
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from replay_console.core.errors import DestinationError
from replay_console.core.nats import local_server
from replay_console.core.nats.local_server import LocalServer
from tests.support.nats import wait_until
from tests.support.streams import create_stream, stream_info

OWNER = """
import signal, time
from replay_console.core.nats.local_server import LocalServer
signal.signal(signal.SIGINT, lambda *_: print("interrupted", flush=True))
print(LocalServer().start(), flush=True)
time.sleep(100)
"""


def address(url):
    return SimpleNamespace(port=int(url.rpartition(":")[2]))


def is_listening(url):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", address(url).port)) == 0


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    folder = tmp_path / "scratch"
    folder.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    monkeypatch.setenv("TMPDIR", str(folder))
    return folder


def test_it_serves_jetstream_on_loopback_and_leaves_nothing_behind(scratch):
    with LocalServer() as server:
        assert server.url.startswith("nats://127.0.0.1:")
        create_stream(address(server.url))
    assert not is_listening(server.url)
    assert list(scratch.iterdir()) == []


def test_streams_in_a_given_store_outlast_it(tmp_path):
    with LocalServer(store=tmp_path / "my store") as server:
        create_stream(address(server.url))
    with LocalServer(store=tmp_path / "my store") as server:
        assert stream_info(address(server.url))["config"]["name"] == "EVENTS"


def test_a_port_in_use_is_reported(server, scratch):
    with pytest.raises(DestinationError, match="address already in use"):
        LocalServer(server.port).start()
    assert list(scratch.iterdir()) == []


def test_a_missing_program_comes_with_how_to_install_it(monkeypatch):
    monkeypatch.setattr(local_server.shutil, "which", lambda name, **_: name if name == "apt-get" else None)
    with pytest.raises(DestinationError, match="sudo apt-get install nats-server"):
        LocalServer().start()


def test_a_bundled_program_comes_first(tmp_path, monkeypatch):
    (tmp_path / "nats-server").touch(0o755)
    monkeypatch.setattr(sys, "_MEIPASS", str(tmp_path), raising=False)
    assert local_server.find_server() == str(tmp_path / "nats-server")


def test_it_outlives_the_thread_that_started_it():
    server = LocalServer()
    with ThreadPoolExecutor() as pool:
        url = pool.submit(server.start).result()
    create_stream(address(url))
    server.stop()


def test_it_ignores_ctrl_c_and_ends_when_its_owner_is_killed(scratch):
    command = [sys.executable, "-c", OWNER]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, start_new_session=True) as owner:
        url = owner.stdout.readline().strip()
        os.killpg(owner.pid, signal.SIGINT)
        assert owner.stdout.readline() == "interrupted\n"
        create_stream(address(url))
        owner.kill()
    wait_until(lambda: not is_listening(url) and not any(scratch.iterdir()))
