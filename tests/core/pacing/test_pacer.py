from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from replay_console.core.batch import Batch
from replay_console.core.pacing.pace import Pace
from replay_console.core.pacing.pacer import STALL, Pacer
from replay_console.core.pacing.schedule import Schedule
from replay_console.core.system.units import MILLISECOND, SECOND

ORIGINAL = Pace(speed=Fraction(1))


def batch(count=0, times=None):
    count = len(times) if times else count
    return Batch(payloads=[b"1"] * count, numbers=range(count), times=times)


def seconds(*values):
    return [value * SECOND for value in values]


def run(pacer, *batches, now=0, oversleep=0, most=None):
    """The moment at which each message leaves."""
    batches, moments = list(batches), []
    while (batches or not pacer.is_empty) and len(moments) != most:
        if pacer.is_empty:
            pacer.load(batches.pop(0), now)
        if (due := pacer.next_due(now)) > now:
            now = due + oversleep
        moments += [now] * len(pacer.take(now))
    return moments


def test_oversleeping_does_not_add_up():
    moments = run(Pacer(Pace(rate=Fraction(1000))), *[batch(1000)] * 10, oversleep=300_000)
    assert len(moments) == 10_000
    assert moments[-1] == 9999 * MILLISECOND + 300_000


@pytest.mark.parametrize("rate", [1, 3, 1000, 7919, 1_000_000])
def test_a_rate_holds_with_a_coarse_timer(rate):
    count = max(rate // 5, 100)
    moments = run(
        Pacer(Pace(rate=Fraction(rate))), batch(count // 2), batch(count - count // 2), oversleep=MILLISECOND
    )
    assert moments[-1] == pytest.approx((count - 1) * SECOND / rate, rel=0.01)


@given(
    st.lists(st.lists(st.integers(0, 100), min_size=1, max_size=8), min_size=1, max_size=4),
    st.sampled_from([Fraction(1), Fraction(1, 2), Fraction(10)]),
    st.sampled_from([None, 0, 3 * SECOND]),
)
def test_gaps_match_a_plain_reference(blocks, speed, max_gap):
    times = [time * SECOND for block in blocks for time in block]
    expected, latest = [0], times[0]
    for time in times[1:]:
        gap = int(max(time - latest, 0) / speed)
        expected.append(expected[-1] + (gap if max_gap is None else min(gap, max_gap)))
        latest = max(latest, time)
    batches = [batch(times=seconds(*block)) for block in blocks]
    assert run(Pacer(Pace(speed=speed), max_gap), *batches) == expected
    schedule = Schedule(Pace(speed=speed), max_gap)
    assert [due for one in batches for due in schedule.add(one)] == expected


def test_after_a_pause_the_rest_of_the_gap_passes():
    pacer = Pacer(ORIGINAL)
    assert run(pacer, batch(times=seconds(0, 1, 2, 3, 4)), most=3) == seconds(0, 1, 2)
    pacer.pause(2400 * MILLISECOND)
    assert pacer.take(7 * SECOND) is None
    pacer.resume(7400 * MILLISECOND)
    assert run(pacer, now=7400 * MILLISECOND) == seconds(8, 9)


def test_a_stall_is_reported_and_brings_no_flood():
    pacer = Pacer(Pace(rate=Fraction(100)))
    run(pacer, batch(1000), most=1)
    assert len(pacer.take(60 * SECOND)) == 1
    assert pacer.max_lateness == 60 * SECOND - 10 * MILLISECOND
    assert pacer.next_due(60 * SECOND) == 60 * SECOND + 10 * MILLISECOND


def test_a_short_delay_is_caught_up():
    pacer = Pacer(Pace(rate=Fraction(100)))
    run(pacer, batch(1000), most=1)
    assert len(pacer.take(STALL)) == 10


def test_a_step_cuts_a_wait_short_and_the_next_gap_is_whole():
    pacer = Pacer(ORIGINAL)
    run(pacer, batch(times=seconds(0, 3600, 3600, 3605)), most=1)
    assert [len(pacer.step(now)) for now in seconds(10, 11)] == [1, 1]
    pacer.resume(20 * SECOND)
    assert run(pacer, now=20 * SECOND) == seconds(25)


def test_a_new_speed_applies_to_the_rest_of_the_gap():
    pacer = Pacer(ORIGINAL)
    run(pacer, batch(times=seconds(0, 110, 120)), most=1)
    pacer.change(Pace(speed=Fraction(10)), 10 * SECOND)
    assert run(pacer, now=10 * SECOND) == seconds(20, 21)


def test_the_kind_of_pace_can_change_in_mid_batch():
    pacer = Pacer(ORIGINAL)
    run(pacer, batch(times=seconds(0, 100, 200, 300, 400, 500)), most=2)
    pacer.change(Pace(rate=Fraction(1)), 101 * SECOND)
    assert run(pacer, now=101 * SECOND, most=2) == seconds(101, 102)
    pacer.change(ORIGINAL, 103 * SECOND)
    assert run(pacer, now=103 * SECOND) == seconds(103, 203)


def test_records_that_a_follow_waited_for_are_not_late():
    pacer = Pacer(Pace(rate=Fraction(100)))
    run(pacer, batch(1))
    pacer.load(batch(2), 50 * MILLISECOND, was_awaited=True)
    assert run(pacer, now=50 * MILLISECOND) == [50 * MILLISECOND, 60 * MILLISECOND]
    assert pacer.max_lateness == 0
