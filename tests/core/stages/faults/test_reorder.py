import json
import os
from contextlib import closing
from random import Random

import pytest
from msgspec.structs import replace

from replay_console.core.run.plan import Plan
from tests.support.clock import JumpingClock
from tests.support.faults import sent


@pytest.mark.parametrize("shape", [{}, {"where": ".n % 7 < 2"}, {"map": "., ."}, {"window": 3}])
@pytest.mark.parametrize("reorder", ["reorder=10%:20", "reorder=90%:100"])
def test_the_order_does_not_depend_on_blocks_and_every_cursor_is_right(job, shape, reorder):
    job = replace(job, fault=[reorder, "duplicate=10%"], out=os.devnull, **shape)

    def batches(block_size, cursor=None):
        with closing(Plan(job)) as plan:
            plan.timeline.block_size = block_size
            return list(plan.batches(cursor))

    def payloads(batches):
        return [payload for batch in batches for payload in batch.payloads]

    whole, small = payloads(batches(1 << 20)), batches(150)
    assert payloads(small) == whole
    cuts = [(at, stop) for at, batch in enumerate(small) for stop in range(1, len(batch) + 1)]
    Random(1).shuffle(cuts)
    cuts.sort(key=lambda cut: small[cut[0]].resumes[cut[1] - 1] is None)  # those with a cursor first
    for at, stop in [(at, stop) for at, stop in cuts[:8] if small[at].cut(0, stop).cursor_after]:
        head = small[at].cut(0, stop)
        assert payloads([*small[:at], head, *batches(1 << 20, head.cursor_after())]) == whole


def test_a_run_that_ends_by_time_leaves_no_moved_record_unsent(job):
    timed = replace(job, fault=["reorder=30%:20"], interval=None, rate=100, duration="1s")
    numbers = sorted(json.loads(message)["n"] for message in sent(timed, clock=JumpingClock())[1])
    assert numbers == list(range(len(numbers))) and len(numbers) >= 100
