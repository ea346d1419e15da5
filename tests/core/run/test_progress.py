from replay_console.core import Replay
from tests.support.archives import timed
from tests.support.clock import StillClock
from tests.support.nats import wait_until


def test_with_an_index_the_time_left_follows_the_records_own_timing(job):
    with Replay(job(timed(0, 1, 2, 600), timestamp="t", speed=10), clock=StillClock()) as replay:
        replay.build_index()
        wait_until(lambda: replay.snapshot().waiting)
        assert replay.snapshot().seconds_left == 60
