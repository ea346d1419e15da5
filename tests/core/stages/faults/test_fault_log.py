from collections import Counter

import pytest
from msgspec.structs import replace

from replay_console.core import JobError, Replay, faults_of, play
from replay_console.core.stages.faults.drawing import Drawing, as_array
from replay_console.core.stages.faults.rules import rules_of
from tests.support.faults import logged, sent
from tests.support.nats import wait_until


def expected_from_log(job, count):
    """A plain reference: the archive, changed as the log says."""
    kinds = {(line["n"] - 1, line["kind"]) for line in logged(job)}
    behind = Drawing(rules_of(job), job.seed).places(as_array(range(count)), 0)
    assert all(0 < behind[n] - n <= 20 for n, kind in kinds if kind == "reorder")
    messages = []
    for n in sorted(range(count), key=lambda n: behind[n] + 0.5 if (n, "reorder") in kinds else n):
        whole = b'{"n":%d}' % n
        message = whole[: len(whole) // 2] + b"~" if (n, "corrupt") in kinds else whole
        messages += [] if (n, "drop") in kinds else [message] * (1 + ((n, "duplicate") in kinds))
    return messages


def test_the_log_accounts_for_every_difference_and_no_fault_is_a_failure(job, server):
    subscriber = server.subscribe()
    summary = play(replace(job, server=server.url))
    expected = expected_from_log(job, 3000)
    assert subscriber.payloads(len(expected)) == expected
    assert (summary.exit_code, summary.total, summary.filtered, summary.seed) == (0, len(expected), 0, 7)
    assert summary.faults == Counter(line["kind"] for line in logged(job))
    shares = {"drop": 150, "duplicate": 285, "reorder": 285, "delay": 28, "corrupt": 142}
    assert summary.faults == pytest.approx(shares, rel=0.2, abs=12)
    marks = {(n, kind) for n, kinds in enumerate(faults_of(job, range(1, 301)), 1) for kind in kinds}
    assert marks == {(line["n"], line["kind"]) for line in logged(job) if line["n"] <= 300}


def test_a_resumed_run_keeps_a_drawn_seed_and_each_fault_is_logged_once(job, tmp_path):
    job = replace(
        job, seed=None, checkpoint=str(tmp_path / "place"), out=str(tmp_path / "out.txt"), limit=300
    )
    steady = replace(job, interval=None, rate=1000)
    for _ in range(3):
        replay = Replay(steady)
        replay.start(paused=True)
        before = replay.snapshot().summary.success
        for _ in range(40):
            replay.step()
        wait_until(lambda replay=replay, before=before: replay.snapshot().summary.success > before + 15)
        seed = replay.stop().seed
    summary, log = play(job), logged(job)
    whole, messages = sent(replace(job, seed=seed, checkpoint=None, out=None))
    assert (tmp_path / "out.txt").read_bytes().splitlines() == messages
    assert (log, summary.faults, summary.seed) == (logged(job), whole.faults, seed)
    with pytest.raises(JobError, match="seed"):
        play(replace(job, seed=seed + 1))
