"""The settings and the interrupted run that the window of release 0.1.0 stored open whole."""

import hashlib
import json

import pytest
from PySide6.QtWidgets import QApplication

from tests.support.released import restore


@pytest.fixture
def stored(tmp_path, monkeypatch, server):
    restore("window", tmp_path)
    for name in ("config", "state"):
        monkeypatch.setenv(f"XDG_{name.upper()}_HOME", str(tmp_path / name))
    monkeypatch.setenv("NATS_URL", server.url)
    # The release named a run's folder after a hash of its job, which holds the archive's absolute path.
    [run] = tmp_path.glob("state/*/runs/*")
    job_hash = hashlib.sha256(repr({"path": [str(tmp_path / "a.jsonl")]}).encode()).hexdigest()[:16]
    run.rename(run.with_name(job_hash + run.name[16:]))
    return tmp_path


def test_connections_recent_jobs_and_appearance_are_kept(stored, new_operator):
    settings = stored / "config/replay-console/window.json"
    before = json.loads(settings.read_text())
    operator = new_operator()
    assert operator.notice == ""
    assert operator.models.connections.names == ["staging"]
    assert operator.models.job_files.recent == [stored / "job.json"]
    assert QApplication.palette().window().color().lightness() < 128
    operator.leave()
    after = json.loads(settings.read_text())
    assert all(after[key] == before[key] for key in before.keys() - {"layout"})


@pytest.mark.parametrize("opens_the_job", [False, True])
def test_the_interrupted_run_resumes(stored, new_operator, server, opens_the_job):
    subscriber, operator = server.subscribe(), new_operator()
    if opens_the_job:
        operator.models.job_files.open(stored / "job.json")
    else:
        operator.models.runs.offer_last_run()
    operator.accept("Resume")
    operator.wait(lambda: operator.notice.startswith("Finished"))
    assert subscriber.payloads() == (stored / "a.jsonl").read_bytes().splitlines()[4:]
