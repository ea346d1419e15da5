import inspect
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from tests.support.nats import Server
from tests.support.relay import Relay

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
# A shell's background job ignores Ctrl-C, and so would every program that a test interrupts.
if signal.getsignal(signal.SIGINT) == signal.SIG_IGN:
    signal.signal(signal.SIGINT, signal.default_int_handler)
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=100)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    """For `-m server`: marks each test whose code or fixtures mention a server, a cluster or `local`."""
    if "server" in config.option.markexpr:
        for item in items:
            words = " ".join([*item.fixturenames, inspect.getsource(item.function)])
            if re.search(r"server|cluster|\blocal\b", words, re.IGNORECASE):
                item.add_marker("server")


@pytest.fixture(autouse=True)
def isolated(tmp_path_factory, monkeypatch):
    """No test sees the user's servers, settings or cache."""
    for name in [name for name in os.environ if name.startswith("NATS_") and name != "NATS_SERVER"]:
        monkeypatch.delenv(name)
    home = tmp_path_factory.mktemp("home")
    for name in ("CONFIG", "CACHE", "DATA", "STATE"):
        monkeypatch.setenv(f"XDG_{name}_HOME", str(home / name.lower()))


@pytest.fixture
def start_server(tmp_path_factory):
    """Starts servers, each with extra lines of configuration."""
    servers = []

    def start(config=""):
        servers.append(Server(tmp_path_factory.mktemp("server"), config))
        return servers[-1]

    yield start
    for server in servers:
        server.kill()


@pytest.fixture
def server(start_server):
    return start_server()


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public data is not beside the checkout")
    return folder


@pytest.fixture
def command(tmp_path):
    """Runs `replay-console` in the test's folder; with `wait=False` it returns the live process."""

    def run(*arguments, wait=True, **options):
        line = [sys.executable, "-m", "replay_console.cli", *map(str, arguments)]
        options = {
            "cwd": tmp_path,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.PIPE,
            "text": True,
            **options,
        }
        return subprocess.run(line, timeout=120, **options) if wait else subprocess.Popen(line, **options)

    return run


@pytest.fixture
def relay(server):
    relay = Relay(server.port)
    yield relay
    relay.close()
