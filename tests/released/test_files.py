"""The job, captures, dead letters and summary that release 0.1.0 wrote open whole."""

import json

import pytest

from replay_console.core import Job, load_job, play, save_job
from tests.support.released import restore


def test_a_job_keeps_every_option_through_opening_and_saving(tmp_path):
    restore("job", tmp_path)
    job = load_job(tmp_path / "job.json")
    assert (job.speed, job.from_, job.ports.outputs[2].options["id"]) == (10, "02:10", 2**70)
    save_job(job, tmp_path / "again.json")
    before, after = (json.loads((tmp_path / name).read_text()) for name in ("job.json", "again.json"))
    assert after == before


@pytest.mark.parametrize("name", ["capture.jsonl", "capture.jsonl.zst"])
def test_a_capture_plays_with_its_subjects_headers_and_bytes(server, tmp_path, name):
    restore("capture", tmp_path)
    subscriber = server.subscribe("orders.>")
    assert play(Job(path=str(tmp_path / name), server=server.url)).exit_code == 0
    assert [message[:3] for message in subscriber.messages()] == [
        ("orders.new", b'{"id": 7}', [("Trace", "a"), ("Trace", "b")]),
        ("orders.scan", b"\xff\xd8\x00", []),
        ("orders.empty", b"", []),
        ("orders.note", "café\nau lait".encode(), []),
    ]


def test_dead_letters_play_again_and_the_old_summary_is_replaced(command, server, tmp_path):
    restore("dead-letters", tmp_path)
    subscriber = server.subscribe()
    result = command("play", "dead.jsonl", "--server", server.url, "--summary", "summary.json")
    assert result.returncode == 0, result.stderr
    assert subscriber.payloads() == [b'{"n": 1.50}', '{"n":"2","name":"café"}'.encode(), b'{"@n":"3"}']
    assert json.loads((tmp_path / "summary.json").read_text())["success"] == 3


def test_a_summary_keeps_its_fields(command, tmp_path):
    restore("dead-letters", tmp_path)
    old = json.loads((tmp_path / "summary.json").read_text())
    new = json.loads(command("play", "a.jsonl", "--out", "b.jsonl", "--summary", "-").stdout)
    assert old.keys() <= new.keys()
    assert old["outputs"]["nats"].keys() <= next(iter(new["outputs"].values())).keys()
