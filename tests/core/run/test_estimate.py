from contextlib import closing

import pytest

from replay_console.core import Job, Replay
from replay_console.core.run.estimate import estimate_length
from replay_console.core.run.plan import Plan
from replay_console.core.system.units import SECOND
from tests.support.archives import timed, write_lines
from tests.support.clock import StillClock
from tests.support.nats import wait_until


def test_a_resumed_run_is_estimated_from_what_is_left(tmp_path):
    path = write_lines(tmp_path / "a.jsonl", [b'{"pad":"%b"}' % (b"x" * 200)] * 40_000)
    with closing(Plan(Job(path=path, rate=1000, out="-"))) as plan:
        cursors = (batch.cursor_after() for batch in plan.batches())
        start = next(cursor for cursor in cursors if cursor.number > 15_000)
        assert estimate_length(plan, start).length / SECOND == pytest.approx(
            40 - start.number / 1000, rel=0.02
        )


def test_the_time_left_includes_a_long_wait(tmp_path):
    job = Job(path=write_lines(tmp_path / "a.jsonl", timed(0, 1, 86_401, 86_402)), timestamp="t")
    clock = StillClock()
    with Replay(job, output=lambda _: None, clock=clock) as replay:
        wait_until(lambda: replay.snapshot().summary.success == 1)
        clock.advance(SECOND)
        wait_until(lambda: replay.snapshot().waiting == 86_400)
        assert replay.snapshot().seconds_left == 86_401
