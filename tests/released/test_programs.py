"""Programs and plug-ins that follow the manual of release 0.1.0 still work."""

import json
import os
import sqlite3
import subprocess
import sys
import zipfile
from contextlib import closing
from pkgutil import resolve_name

import pytest

from tests.support.released import RELEASED

# By module under replay_console.core: the names that the manual or the example plug-in shows.
DOCUMENTED = {
    "": "Job OutputSpec Ports Secrets Summary Message LocalServer Recorder play load_job save_job "
    "ReplayError JobError DestinationError Replay.initialize Replay.start Replay.wait Replay.stop "
    "Replay.pause Replay.resume Replay.step Replay.set_speed Replay.set_rate Replay.seek Replay.build_index "
    "Replay.meta Replay.health Replay.data_flow Replay.snapshot",
    ".archive.stream": "Stream",
    ".batch": "Batch",
    ".cursor": "Mark",
    ".errors": "ArchiveError DestinationError JobError",
    ".events": "Note FileReport Failure",
    ".inspection": "inspect_archive",
    ".job.model": "OutputSpec",
    ".outputs.base": "Output OutputContext Delivery.ids Delivery.finish",
    ".outputs.blocking": "BlockingOutput.begin BlockingOutput.end BlockingOutput.work_for",
    ".readers.base": "Reader.read Records",
    ".readers.lines": "line_blocks",
    ".recording.recorder": "Recorder.start Recorder.stop Recorder.request_stop Recorder.wait "
    "Recorder.snapshot",
    ".serializers.base": "Serializer.screen Serializer.encode Serializer.encode_alone",
}


@pytest.mark.parametrize("module", DOCUMENTED)
def test_every_documented_name_can_be_imported(module):
    for name in DOCUMENTED[module].split():
        assert callable(resolve_name(f"replay_console.core{module}:{name}"))


def test_a_plug_in_reads_writes_and_delivers(command, server, tmp_path):
    site = tmp_path / "site"
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", site]
    subprocess.run(build, cwd=RELEASED / "plugin", check=True, capture_output=True)
    with zipfile.ZipFile(next(site.glob("*.whl"))) as wheel:
        wheel.extractall(site)
    (tmp_path / "app.logfmt").write_text('level=info msg="disk is full"\nmsg="unclosed\nlevel=warn\n')
    outputs = [
        {"name": "nats", "type": "nats"},
        {"name": "copy", "type": "file", "path": "copy.logfmt"},
        {"name": "table", "type": "sqlite", "path": "records.db"},
    ]
    job = {"path": "app.logfmt", "server": server.url, "checkpoint": "c.json", "ports": {"outputs": outputs}}
    (tmp_path / "job.json").write_text(json.dumps(job))
    subscriber = server.subscribe()

    result = command("play", "--job", "job.json", env={**os.environ, "PYTHONPATH": str(site)})

    assert (result.returncode, "app.logfmt:2: not logfmt" in result.stderr) == (1, True), result.stderr
    records = [b'{"level": "info", "msg": "disk is full"}', b'{"level": "warn"}']
    assert subscriber.payloads() == records
    assert (tmp_path / "copy.logfmt").read_text() == 'level="info" msg="disk is full"\nlevel="warn"\n'
    with closing(sqlite3.connect(tmp_path / "records.db")) as database:
        assert [data for (data,) in database.execute("SELECT data FROM records ORDER BY rowid")] == records
