import json
import os
import sqlite3
import subprocess
import sys
import zipfile
from contextlib import closing
from pathlib import Path

import pytest

PLUGIN = Path(__file__).parents[2] / "examples" / "plugin"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """A folder with the plug-in's wheel unpacked in it, which is all that installing it does."""
    folder = tmp_path_factory.mktemp("site")
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", folder]
    subprocess.run(build, cwd=PLUGIN, check=True, capture_output=True)
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
        wheel.extractall(folder)
    return folder


@pytest.fixture
def play(command, site, tmp_path):
    (tmp_path / "app.logfmt").write_text('level=info msg="disk is full"\n\nmsg="unclosed\nlevel=warn\n')
    return lambda *arguments: command("play", *arguments, env={**os.environ, "PYTHONPATH": str(site)})


def test_its_reader_is_chosen_by_extension_and_plays_into_nats(play, server):
    subscriber = server.subscribe()
    result = play("app.logfmt", "--server", server.url, "--interval", "0")
    assert list(map(json.loads, subscriber.payloads())) == [
        {"level": "info", "msg": "disk is full"},
        {"level": "warn"},
    ]
    assert result.returncode == 1
    assert "app.logfmt:3: not logfmt" in result.stderr


def test_its_serializer_and_output_work_from_a_job_file(play, tmp_path):
    outputs = [
        {"name": "copy", "type": "file", "path": "copy.logfmt"},
        {"name": "table", "type": "sqlite", "path": "records.db"},
    ]
    (tmp_path / "job.json").write_text(json.dumps({"path": "app.logfmt", "ports": {"outputs": outputs}}))
    play("--job", "job.json")
    assert (tmp_path / "copy.logfmt").read_text() == 'level="info" msg="disk is full"\nlevel="warn"\n'
    with closing(sqlite3.connect(tmp_path / "records.db")) as database:
        rows = database.execute("SELECT data FROM records ORDER BY rowid").fetchall()
    assert [json.loads(data)["level"] for (data,) in rows] == ["info", "warn"]


@pytest.mark.parametrize("output", [{"type": "os:system"}, {"type": "console", "format": "os:system"}])
def test_a_job_file_cannot_name_code(play, tmp_path, output):
    (tmp_path / "job.json").write_text(json.dumps({"path": "app.logfmt", "ports": {"outputs": [output]}}))
    result = play("--job", "job.json")
    assert result.returncode == 2
    assert "'os:system' is not one of" in result.stderr
