from collections import Counter
from fractions import Fraction

import pytest

from replay_console.core import Job, JobError, Replay, play
from replay_console.core.batch import Batch
from replay_console.core.pacing.pace import Pace
from replay_console.core.pacing.pacer import Pacer
from replay_console.core.pacing.ramp import Ramp
from replay_console.core.system.units import MILLISECOND, SECOND
from tests.support.archives import records, write_lines
from tests.support.clock import START, JumpingClock, StillClock
from tests.support.nats import wait_until


def moments(pacer, stall=lambda now: 0, delays=None):
    """When each message leaves, with a timer that ticks every millisecond."""
    left, now = [], 0
    pacer.start(now)
    while not pacer.is_over(now):
        if pacer.is_empty:
            pacer.load(Batch(payloads=[b""] * 5000, delays=delays), now)
        elif (piece := pacer.take(now)) is None:
            now += MILLISECOND + stall(now)
        else:
            left += [now] * len(piece)
    return left


def each_second(left):
    counts = Counter(moment // SECOND for moment in left)
    return [counts[second] for second in range(max(counts) + 1)]


@pytest.mark.parametrize(
    ("text", "start", "plan"),
    [
        ("500000:4s", 0, [62_500, 187_500, 312_500, 437_500]),
        ("2000:1s,2000:1s,0:2s", 1000, [1500, 2000, 1500, 500]),
        ("0:1s,3000:0,3000:1s,0:0,0:1s,2000:1s", 0, [0, 3000, 0, 1000]),
    ],
)
def test_a_ramp_sends_its_planned_count_in_every_second(text, start, plan):
    ramp = Ramp.parse(text, start)
    left = moments(Pacer(ramp, duration=ramp.length))
    assert len(left) == sum(plan)
    assert each_second(left)[: len(plan)] == pytest.approx(plan, rel=0.005, abs=3)


def test_after_a_stall_a_ramp_is_back_on_its_timetable_and_counts_what_it_missed():
    ramp = Ramp.parse("4000:4s", 0)
    pacer = Pacer(ramp, duration=ramp.length)
    left = moments(pacer, stall=lambda now: (now == SECOND) * 999 * MILLISECOND)
    assert each_second(left)[:4] == pytest.approx([500, 1, 2500, 3500], abs=4)
    assert len(left) + pacer.missed == 8000


def test_a_delayed_message_holds_up_those_behind_it_and_is_no_stall():
    pacer = Pacer(Pace(rate=Fraction(10)), duration=SECOND)
    left = moments(pacer, delays=[0, 350 * MILLISECOND, *[0] * 4998])
    assert [moment // MILLISECOND for moment in left] == [0, 450, 450, 450, 450, 500, 600, 700, 800, 900]
    assert pacer.max_lateness == 0


@pytest.fixture
def job(tmp_path, server):
    path = write_lines(tmp_path / "a.jsonl", records(7))
    return lambda **options: Job(path=path, server=server.url, **options)


def test_a_small_fixture_loops_for_as_long_as_the_ramp_with_unique_ids(job, server):
    subscriber, clock = server.subscribe(), JumpingClock()
    summary = play(job(ramp="20:10s", map="[$seq, $pass, .n]", subject="events.{@pass}.{@seq}"), clock=clock)
    assert (summary.status, summary.exit_code, summary.success) == ("finished", 0, 100)
    assert clock.time - START == 10 * SECOND
    assert [(one.subject, one.data) for one in subscriber.messages(100)] == [
        (f"events.{n // 7 + 1}.{n + 1}", b"[%d,%d,%d]" % (n + 1, n // 7 + 1, n % 7)) for n in range(100)
    ]


def test_a_duration_ends_a_loop_and_a_resume_goes_on_with_its_numbers(job, server, tmp_path):
    subscriber = server.subscribe()
    timed = job(rate=10, loop=True, duration="2s", map="$seq", checkpoint=tmp_path / "place")
    assert [play(timed, clock=JumpingClock()).success for _ in range(2)] == [20, 40]
    assert subscriber.payloads(40) == [b"%d" % seq for seq in range(1, 41)]
    assert play(job(rate=10, duration="250ms", dry_run=True)).would_send == 3


def test_a_duration_ends_a_follow_that_gets_nothing(job):
    summary = play(job(follow=True, from_end=True, duration="1h"), clock=JumpingClock())
    assert (summary.status, summary.exit_code, summary.total) == ("finished", 0, 0)


def test_the_snapshot_has_the_planned_rate_and_a_pause_stops_the_ramp(job):
    clock, notes = StillClock(), []
    with Replay(job(ramp="100:100s"), clock=clock, on_event=notes.append) as replay:
        wait_until(lambda: replay.snapshot().summary.success)
        clock.advance(25 * SECOND)
        wait_until(lambda: any("cannot keep up with 25 messages/s" in str(note) for note in notes))
        replay.pause()
        wait_until(lambda: replay.snapshot().state == "paused")
        clock.advance(1000 * SECOND)
        replay.resume()
        wait_until(lambda: replay.snapshot().state == "playing")
        now = replay.snapshot()
        assert (now.rate, now.progress, now.seconds_left) == (25, 0.25, 75)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"ramp": ""}, "empty"),
        ({"ramp": "0:5s"}, "empty"),
        ({"ramp": "100:0"}, "empty"),
        ({"ramp": "100"}, "not RATE:DURATION"),
        ({"ramp": "-5:1s"}, "not RATE:DURATION"),
        ({"ramp": "100:5"}, "give a unit"),
        ({"ramp": "100:5s", "interval": "1s"}, "cannot be used together"),
        ({"duration": "0"}, "more than 0"),
    ],
)
def test_a_wrong_ramp_is_refused_with_its_cause(options, cause):
    with pytest.raises(JobError, match=cause):
        Replay(Job(path="a.jsonl", out="-", **options)).initialize()
