import json
import os
from collections import Counter
from contextlib import closing
from random import Random

import pytest
from msgspec.structs import replace

from replay_console.core import Job, JobError, Replay, faults_of, play
from replay_console.core.run.plan import Plan
from replay_console.core.stages.faults.drawing import Drawing, as_array
from replay_console.core.stages.faults.rules import rules_of
from tests.support.archives import records, write_lines
from tests.support.clock import JumpingClock
from tests.support.nats import wait_until
from tests.support.stepping import play_until

EVERY_KIND = ["drop=5%", "duplicate=10%", "reorder=10%:20", "delay=1%:1ms", "corrupt=5%"]


@pytest.fixture
def job(tmp_path):
    path = write_lines(tmp_path / "a.jsonl", records(3000))
    return Job(path=path, fault=EVERY_KIND, seed=7, interval="0", fault_log=str(tmp_path / "faults"))


def sent(job, **options):
    messages = []
    return play(job, output=messages.append, **options), [message.data for message in messages]


def logged(job):
    with open(job.fault_log) as lines:
        return list(map(json.loads, lines))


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


def test_a_run_that_ends_by_time_leaves_no_moved_record_unsent(job):
    timed = replace(job, fault=["reorder=30%:20"], interval=None, rate=100, duration="1s")
    numbers = sorted(json.loads(message)["n"] for message in sent(timed, clock=JumpingClock())[1])
    assert numbers == list(range(len(numbers))) and len(numbers) >= 100


@pytest.mark.parametrize("header", [[], ["Nats-Msg-Id={n}"]])
def test_jetstream_stores_a_deliberate_duplicate(job, server, header):
    job = replace(
        job, fault=["duplicate=100%"], limit=20, server=server.url, create_stream="S", header=header
    )
    assert (play(job).exit_code, play(Job(path="stream:S", server=server.url, dry_run=True)).would_send) == (
        0,
        40,
    )


@pytest.mark.parametrize("kind", ["drop", "duplicate", "corrupt"])
def test_a_fault_neither_causes_a_failure_nor_hides_one(job, server, tmp_path, kind):
    write_lines(tmp_path / "a.jsonl", [b'{"n":1}', b"{bad", b'{"no":2}'])
    summary = play(replace(job, fault=[f"{kind}=100%"], server=server.url, subject="events.{n}"))
    assert (summary.failed, summary.filtered, summary.faults) == (2, 0, {kind: 1})
    assert summary.success == {"drop": 0, "duplicate": 2, "corrupt": 1}[kind]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"fault": ["drop=101%"]}, "over 100%"),
        ({"fault": ["lose=1%"]}, "not one of drop"),
        ({"fault": ["drop=5"]}, "as in drop=5%"),
        ({"fault": ["drop=1%:3"]}, "only reorder and delay"),
        ({"fault": ["reorder=1%:0"]}, "from 1 to"),
        ({"fault": ["delay=1%:5"]}, "give a unit"),
        ({"fault": ["drop=1%", "drop=2%"]}, "twice"),
        ({"fault": ["corrupt=1%"], "out_format": "csv"}, "only jsonl and text"),
        ({"fault": []}, "needs --fault"),
    ],
)
def test_a_wrong_fault_is_refused_with_its_cause(job, options, cause):
    with pytest.raises(JobError, match=cause):
        Replay(replace(job, out="-", **options)).initialize()


def test_jq_sees_a_captured_subject_and_headers(tmp_path):
    lines = [
        b'{"format":"replay-console-capture","version":1}',
        b'{"time":1,"subject":"a.b","headers":["K: v","K: w"],"text":"{}"}',
    ]
    job = Job(path=write_lines(tmp_path / "c.jsonl", lines), map="[$subject, $headers]")
    assert sent(job)[1] == [b'["a.b",{"K":"v"}]']


@pytest.mark.parametrize(
    "shaping", [{"fault": ["reorder=30%:6"], "seed": 7}, {"window": "3", "map": ".n * 2, .n * 2 + 1"}]
)
def test_a_stopped_follow_repeats_nothing_that_was_sent_between_two_cursors(tmp_path, server, shaping):
    path, client = write_lines(tmp_path / "a.jsonl", records(300)), server.subscribe("events.replay")
    job = Job(path=path, follow=True, checkpoint=str(tmp_path / "at"), server=server.url, **shaping)
    done = 0
    for _ in range(6):
        done = play_until(job, done + 1).success
    assert (done > 6) == ("fault" in shaping)  # only moved records make a stop go on
    assert client.payloads(done) == sent(Job(path=path, interval="0", **shaping))[1][:done]
