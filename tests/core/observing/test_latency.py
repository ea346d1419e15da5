from math import ceil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from replay_console.core.observing.latency import LatencyMeter

SECOND = 10**9


@given(st.lists(st.integers(100_000, 100 * SECOND), min_size=1, max_size=300))
def test_percentiles_are_within_a_third_of_a_percent_of_the_exact_ones(latencies):
    meter = LatencyMeter()
    meter.add(latencies[:7], 0)
    meter.add(latencies[7:], SECOND)
    found, ordered = meter.overall(), sorted(latencies)
    for percent in (50, 90, 99):
        exact = ordered[ceil(len(ordered) * percent / 100) - 1] / SECOND
        assert getattr(found, f"p{percent}") == pytest.approx(exact, rel=0.0031)
    assert (found.max, found.count) == (round(ordered[-1] / SECOND, 7), len(ordered))


def test_the_recent_figures_forget_what_is_older_than_a_second():
    meter = LatencyMeter()
    meter.add([5 * SECOND], 0)
    meter.add([SECOND // 100], 2 * SECOND)
    assert meter.recent(2 * SECOND).max == pytest.approx(0.01, rel=0.003)
    assert (meter.recent(4 * SECOND), meter.overall().max) == (None, 5)
