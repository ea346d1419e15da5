"""Runs the built app from another folder, with no Python on the PATH: `pytest packaging`."""

import bz2
import gzip
import json
import lzma
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.nats import Server

BUILT = Path(__file__).parents[1] / "dist" / "replay-console"
ROWS = [b'{"n":"1"}', b'{"n":"2"}']
LINES = b"\n".join(ROWS)
ARCHIVES = {
    "a.jsonl": LINES,
    "a.json": b"[%b]" % b",".join(ROWS),
    "a.csv": b"n\n1\n2\n",
    "a.tsv": b"n\n1\n2\n",
    "a.xml": b"<all><one><n>1</n></one><one><n>2</n></one></all>",
    "a.txt": LINES,
    "a.jsonl.gz": gzip.compress(LINES),
    "a.jsonl.bz2": bz2.compress(LINES),
    "a.jsonl.xz": lzma.compress(LINES),
}


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return shutil.copytree(BUILT, tmp_path_factory.mktemp("moved") / "app", symlinks=True) / "replay-console"


@pytest.fixture
def app(program, tmp_path):
    def run(*arguments, code=0):
        bare = {"PATH": "", "HOME": str(tmp_path), "LANG": "C.UTF-8"}
        bare |= {name: os.environ[name] for name in ("DISPLAY", "XAUTHORITY") if name in os.environ}
        done = subprocess.run([program, *arguments], cwd=tmp_path, env=bare, capture_output=True, timeout=120)
        assert done.returncode == code, done.stderr.decode()
        return done.stdout

    (tmp_path / "a.jsonl").write_bytes(LINES)
    return run


@pytest.fixture
def server(tmp_path):
    server = Server(tmp_path / "server")
    yield server
    server.kill()


@pytest.mark.parametrize("name", ARCHIVES)
def test_each_format_replays(app, server, tmp_path, name):
    (tmp_path / name).write_bytes(ARCHIVES[name])
    subscriber = server.subscribe()
    app("play", name, "--server", server.url)
    assert subscriber.payloads(2) == ROWS


def test_zstd_selectors_jq_and_workers_are_bundled(app):
    app("play", "a.jsonl", "--wrap", "row", "--out", "b.jsonl.zst")
    shaped = app(
        "play", "b.jsonl.zst", "--select", "$.row", "--map", ".n |= tonumber", "--workers", "2", "--out", "-"
    )
    assert shaped.split() == [b'{"n":1}', b'{"n":2}']
    assert json.loads(app("inspect", "b.jsonl.zst", "--json"))["records"] == 2


def test_a_capture_is_recorded_and_played(app, server):
    app("play", "a.jsonl", "--server", server.url, "--create-stream", "KEPT", "--metrics-port", "0")
    app(
        "record",
        "events.>",
        "--stream",
        "KEPT",
        "--limit",
        "2",
        "--out",
        "capture.jsonl",
        "--server",
        server.url,
    )
    subscriber = server.subscribe()
    app("play", "capture.jsonl", "--server", server.url)
    assert subscriber.payloads(2) == ROWS


def test_a_follow_reads_what_is_there(app):
    assert app("play", "a.jsonl", "--follow", "--limit", "1", "--out", "-").split() == ROWS[:1]


def test_the_bundled_server_runs(app):
    assert (
        json.loads(app("play", "a.jsonl", "--local", "--create-stream", "S", "--summary", "-"))["success"]
        == 2
    )


def test_the_window_replays(app, server, tmp_path):
    (tmp_path / "job.json").write_text(json.dumps({"path": "a.jsonl", "server": server.url}))
    subscriber = server.subscribe()
    app("gui", "job.json", "--start", "--quit")
    assert subscriber.payloads(2) == ROWS


def test_the_demo_plays_to_its_end_in_the_window_and_in_the_terminal(app):
    app("demo", "--quit")
    assert b"byte for byte" in app("demo", "--terminal")


def test_the_sample_and_the_licences_come_along(app, program):
    [sample] = program.parent.rglob("events.jsonl")
    assert app("play", sample, "--out", "-") == sample.read_bytes()
    index = (program.parent / "_internal" / "licenses" / "INDEX.txt").read_text()
    assert all(name in index for name in ("nats-server", "Qt", "nats-py", "msgspec"))
