"""The settings and the interrupted run that the window of release 0.1.0 stored open whole."""

import hashlib
import json

import pytest
from platformdirs import user_config_path
from PySide6.QtWidgets import QApplication

from tests.support.released import restore
from tests.support.window import save_connection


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


def test_two_windows_keep_each_other_s_connections(new_operator):
    first, second, idle = new_operator(), new_operator(), new_operator()
    for operator, name in ((first, "staging"), (second, "test")):
        operator.fill(server=f"nats://127.0.0.1:{len(name)}")
        save_connection(operator, name)
    for operator in (first, second, idle):
        operator.leave()
    assert new_operator().models.connections.names == ["staging", "test"]


def test_damaged_settings_are_named_and_never_overwritten(new_operator):
    folder = user_config_path("replay-console", ensure_exists=True)
    (folder / "window.json").write_text(typo := '{"connections": {"staging": {"server": "a"},}}')
    operator = new_operator()
    assert "trailing comma" in operator.notice and "window.damaged.json" in operator.notice
    operator.leave()
    assert (folder / "window.damaged.json").read_text() == typo
