import pytest

from replay_console.core import Job, JobError, Replay
from tests.support.archives import records, write_lines


@pytest.fixture
def job(tmp_path, server):
    path = write_lines(tmp_path / "a.jsonl", [*records(9), b"{bad"])
    return lambda **options: Job(path=path, server=server.url, **options)


def test_chosen_records_are_shaped_and_routed_and_no_file_of_the_run_is_touched(job, server, tmp_path):
    subscriber = server.subscribe("*.*")
    files = {name: tmp_path / name for name in ("out", "summary", "checkpoint", "dead_letters")}
    for file in files.values():
        file.write_text("kept")
    replay = Replay(job(subject="s.{m}", map="{m: .n}", limit=1, loop=True, overwrite=True, **files))
    summary = replay.send_records([7, 2, 10])
    assert (summary.status, summary.success, summary.failed) == ("finished", 2, 1)
    assert [(one.subject, one.data) for one in subscriber.messages(2)] == [
        ("s.1", b'{"m":1}'),
        ("s.6", b'{"m":6}'),
    ]
    assert {file.read_text() for file in files.values()} == {"kept"}
    assert "no record 11" in replay.send_records([11]).error


def test_an_edited_message_goes_out_once_while_the_run_stays_paused(job, server):
    subscriber = server.subscribe("*.*")
    replay = Replay(job(subject="s.{@n}", where=".n < 5", wrap="w"))
    replay.start(paused=True)
    assert replay.send_message(b'{"n":77}', record=3).success == 1
    assert replay.send_message(b'{"n":9}', record=10).success == 1
    assert replay.send_message(b"text", subject="t.{x}", headers=[("A", "{b}")]).success == 1
    assert [(one.subject, one.data) for one in subscriber.messages(3)] == [
        ("s.3", b'{"w":{"n":77}}'),
        ("s.10", b'{"w":{"n":9}}'),
        ("t.{x}", b"text"),
    ]
    assert (replay.snapshot().state, replay.stop().total) == ("paused", 0)


def test_a_job_that_only_writes_files_never_falls_back_to_nats(job, tmp_path):
    with pytest.raises(JobError, match="only to files"):
        Replay(Job(path=job().path, out=tmp_path / "out.jsonl")).send_message(b"1", subject="a")
