import json

import pytest

from replay_console.core import Job, Replay, play
from replay_console.core.system.units import SECOND
from tests.support.archives import numbers, records, timed, write_lines
from tests.support.clock import RecordingClock, StillClock
from tests.support.nats import wait_until

DAY = 1_700_000_000


def test_every_pass_keeps_its_gaps_with_a_pause_between(job, subscriber):
    clock = RecordingClock()
    summary = play(job(timed(0, 1, 2), timestamp="t", speed=0.5, repeat=3), clock=clock)
    assert clock.woke == [2, 4, 5, 7, 9, 10, 12, 14]
    assert (summary.success, numbers(subscriber.payloads(9))) == (9, [0, 1, 2] * 3)


def test_files_share_one_timeline_that_keeps_the_gap_between_them(tmp_path, server, subscriber):
    write_lines(tmp_path / "a.jsonl", timed(4, 5))
    write_lines(tmp_path / "b.jsonl", timed(0, 1))
    clock = RecordingClock()
    play(Job(path=tmp_path, server=server.url, timestamp="t"), clock=clock)
    assert clock.woke == [1, 4, 5]
    assert subscriber.payloads(4) == timed(0, 1) + timed(4, 5)


@pytest.mark.parametrize("control", ["stop", "step", "seek", "speed"])
def test_a_long_wait_is_shown_and_every_control_cuts_it_short(job, subscriber, control):
    clock = StillClock()
    with Replay(job(timed(100, 90000, 90001), timestamp="t"), clock=clock) as replay:
        wait_until(lambda: replay.snapshot().waiting == 89900)
        if control == "stop":
            assert replay.stop().status == "stopped"
        elif control == "step":
            replay.step()
        elif control == "seek":
            replay.seek(record=2)
        else:
            replay.set_speed(89900)
            wait_until(lambda: replay.snapshot().waiting == 1)
            clock.advance(SECOND)
        expected = [0] if control == "stop" else [0, 1]
        assert numbers(subscriber.payloads(len(expected))) == expected


def test_seeking_to_a_time_twice_plays_all_records_of_that_time_twice(job, subscriber):
    with Replay(job(timed(10, 20, 20, 30), timestamp="t"), clock=StillClock()) as replay:
        subscriber.payloads(1)
        replay.seek(time=(DAY + 20) * SECOND)
        subscriber.payloads(3)
        replay.seek(time=str(DAY + 20))
        assert numbers(subscriber.payloads(5)) == [0, 1, 2, 1, 2]


def test_a_paused_start_sends_one_record_a_step_and_the_rest_on_resume(job, subscriber):
    replay = Replay(job(records(5), interval="0"))
    replay.start(paused=True)
    replay.step()
    replay.step()
    wait_until(lambda: replay.snapshot().summary.success == 2)
    assert (replay.snapshot().state, replay.snapshot().record, subscriber.payloads()) == (
        "paused",
        2,
        records(2),
    )
    replay.resume()
    assert (replay.wait().success, subscriber.payloads(5)) == (5, records(5))


def test_the_rate_can_change_while_playing(job, subscriber):
    with Replay(job(records(5), interval="1h"), clock=StillClock()) as replay:
        subscriber.payloads(1)
        replay.set_rate(None)
        assert (replay.wait().status, subscriber.payloads(5)) == ("finished", records(5))


def test_a_loop_over_nothing_ends(job):
    assert play(job([], loop=True)).status == "finished"


def test_a_seek_moves_the_progress_and_the_play_head_while_paused(job):
    replay = Replay(job(timed(*range(100, 200)), timestamp="t"), clock=StillClock())
    replay.start(paused=True)
    replay.seek(time=(DAY + 160) * SECOND)
    wait_until(lambda: replay.snapshot().record == 60)
    assert (replay.snapshot().progress, replay.snapshot().time) == (
        pytest.approx(0.6, 0.01),
        (DAY + 160) * SECOND,
    )
    assert replay.stop().success == 0


@pytest.mark.parametrize("pace", [{}, {"rate": 1000}])
def test_stopping_a_follow_sends_its_open_window(job, subscriber, pace):
    with Replay(job(records(5), follow=True, window=3, **pace)) as replay:
        wait_until(lambda: replay.snapshot().summary.success == 1)
    assert [len(json.loads(window)) for window in subscriber.payloads(2)] == [3, 2]
    assert (replay.wait().status, replay.wait().exit_code) == ("stopped", 0)
