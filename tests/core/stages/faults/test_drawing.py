from msgspec.structs import replace

from tests.support.clock import JumpingClock
from tests.support.faults import logged, sent


def test_faults_are_the_same_at_any_pace_and_in_any_shard(job):
    flat_out, whole_log = sent(job)[1], logged(job)
    assert sent(replace(job, interval=None, rate=1e5), clock=JumpingClock(oversleep=900_000))[1] == flat_out
    assert logged(job) == whole_log
    shares = []
    for share in ("1/2", "2/2"):
        sent(replace(job, shard=share))
        shares += logged(job)
    assert sorted(map(str, shares)) == sorted(map(str, whole_log))
    assert sent(replace(job, seed=8))[1] != flat_out
