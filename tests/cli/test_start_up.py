"""Imports take most of a short run, so a plain play loads only what it uses."""

import subprocess
import sys

SLOW_TO_IMPORT = {
    "PySide6", "arro3", "cryptography", "fastavro", "google.protobuf", "http.client", "isal", "jq",
    "jsonpath_rfc9535", "keyring", "multiprocessing", "nats.js", "nats.js.api", "nkeys", "numpy", "obstore",
    "prometheus_client", "python_calamine", "re2", "rich", "sqlite3", "tarfile", "truststore", "watchfiles",
    "xml", "zoneinfo",
}  # fmt: skip


def python(code, *arguments, cwd=None):
    done = subprocess.run([sys.executable, "-c", code, *arguments], cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


def test_a_plain_play_imports_nothing_slow(server, tmp_path):
    (tmp_path / "a.jsonl").write_bytes(b'{"n":1}\n')
    subscriber = server.subscribe()
    code = (
        "import atexit, gc, sys; from replay_console.cli.main import main; before = set(sys.modules); "
        "atexit.register(lambda: print(gc.isenabled(), *set(sys.modules) - before)); main()"
    )
    collects_garbage, *imported = python(code, "play", "a.jsonl", "--server", server.url, cwd=tmp_path)
    assert subscriber.payloads(1) == [b'{"n":1}']
    assert "nats" in imported
    assert SLOW_TO_IMPORT.intersection(imported) == set()
    assert collects_garbage == "True"


def test_a_program_can_still_use_all_of_nats_py():
    code = (
        "import replay_console.core.nats.handshake, nats; "
        "print(type(nats.NATS().jetstream()).__name__, hasattr(nats, 'other')); "
        "from nats.js.api import Header; print(Header is nats.js.api.Header)"
    )
    assert python(code) == ["JetStreamContext", "False", "True"]
