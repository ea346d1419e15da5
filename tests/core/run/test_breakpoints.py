import pytest

from replay_console.core import Job, JobError, Replay, play
from tests.support.archives import numbers, records, write_lines
from tests.support.clock import JumpingClock
from tests.support.nats import wait_until


@pytest.fixture
def job(tmp_path, server):
    path = write_lines(tmp_path / "a.jsonl", records(50))
    return lambda **options: Job(path=path, server=server.url, **options)


def sent_when_paused_before(replay, record):
    wait_until(lambda: replay.snapshot().paused_before == record and replay.snapshot().state == "paused")
    now = replay.snapshot()
    return now.record


@pytest.mark.parametrize("pace", [{"interval": "0"}, {"rate": 1000}])
def test_the_run_pauses_before_each_match_and_loses_nothing(job, server, pace):
    subscriber = server.subscribe()
    with Replay(job(pause_when=".n == 0 or .n == 20 or .n == 21", **pace), clock=JumpingClock()) as replay:
        for record in (1, 21, 22):
            assert sent_when_paused_before(replay, record) == record - 1
            assert numbers(subscriber.payloads(record - 1)) == list(range(record - 1))
            replay.resume()
        assert replay.wait().exit_code == 0
    assert subscriber.payloads(50) == records(50)


@pytest.mark.parametrize(("shape", "before", "sent"), [({"map": "1, 2"}, 21, 40), ({"window": 8}, 24, 2)])
def test_a_shaped_record_pauses_once_before_its_first_message(job, shape, before, sent):
    with Replay(job(pause_when=".n == 20", interval="0", **shape)) as replay:
        sent_when_paused_before(replay, before)
        wait_until(lambda: replay.snapshot().summary.success == sent)
        replay.resume()
        assert replay.wait(30).status == "finished"


def test_breakpoints_can_change_during_a_run_and_hold_after_a_seek(job):
    replay = Replay(job(interval="0"))
    replay.set_breakpoints([10, 20, 30])
    with replay:
        assert sent_when_paused_before(replay, 10) == 9
        replay.set_breakpoints([10, 30])
        replay.play_to(15)
        assert sent_when_paused_before(replay, 15) == 14
        replay.resume()
        assert sent_when_paused_before(replay, 30) == 29
        replay.seek(record=5)
        replay.resume()
        assert sent_when_paused_before(replay, 10) == 9
        assert replay.snapshot().first_record == 5
        replay.set_breakpoints([])
        replay.resume()
        assert replay.wait().success == 29 + 46


def test_a_pause_that_nothing_could_resume_is_refused(job, command, server, tmp_path):
    with pytest.raises(JobError, match="use a Replay"):
        play(job(pause_when="true"))
    done = command("play", "a.jsonl", "--pause-when", "true", "--server", server.url)
    assert (done.returncode, "needs a Unix terminal" in done.stderr) == (2, True)
