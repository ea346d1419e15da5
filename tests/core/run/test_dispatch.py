import json
import threading

import pytest

from replay_console.core import Job, OutputSpec, Ports, Replay, play
from tests.support.archives import numbers, records, write_lines
from tests.support.nats import wait_until


@pytest.mark.parametrize(("options", "sent"), [({"fail_fast": True}, [0]), ({"max_errors": 1}, [0, 1])])
@pytest.mark.parametrize("bad", [b"{oops", b'{"no":"n"}'])
def test_nothing_is_sent_past_the_error_limit(job, subscriber, options, sent, bad):
    lines = [b'{"n":0}', bad, b'{"n":1}', bad, b'{"n":2}', bad]
    summary = play(job(lines, interval="0", subject="events.{n}", **options))
    assert (summary.status, summary.exit_code, summary.failed) == ("failed", 1, len(sent))
    assert numbers(subscriber.payloads(len(sent))) == sent


def test_each_output_has_its_own_counts(job, server):
    outputs = [
        OutputSpec(name="small", subject="small", where=".n < 2"),
        OutputSpec(name="odd", subject="odd.{kind}", where=".n % 2 == 1"),
    ]
    lines = [b'{"n":0}', b'{"n":1,"kind":"a"}', b'{"n":2}', b'{"n":3}', b'{"n":5,"kind":"b"}']
    subscriber = server.subscribe(">")
    summary = play(job(lines, interval="0", ports=Ports(outputs)))
    assert sorted(message.subject for message in subscriber.messages(4)) == [
        "odd.a",
        "odd.b",
        "small",
        "small",
    ]
    assert (summary.success, summary.failed, summary.filtered) == (3, 1, 1)
    counts = {name: (one.success, one.failed, one.filtered) for name, one in summary.outputs.items()}
    assert counts == {"small": (2, 0, 3), "odd": (2, 1, 2)}


def test_an_output_that_is_not_required_is_left_behind(job, subscriber):
    outputs = [
        OutputSpec(name="live"),
        OutputSpec(name="kept", type="jetstream", subject="none", required=False),
    ]
    summary = play(job(records(3), interval="0", ports=Ports(outputs)))
    assert (summary.success, summary.exit_code, subscriber.payloads(3)) == (3, 0, records(3))
    assert "--create-stream" in summary.outputs["kept"].error


def test_a_slow_output_holds_the_reader_back(tmp_path):
    path = write_lines(tmp_path / "a.jsonl", [json.dumps("x" * 1000).encode()] * 60_000)
    go_on, got = threading.Event(), []
    with Replay(Job(path=path, interval="0"), output=lambda message: got.append(go_on.wait())) as replay:
        seen = []
        wait_until(
            lambda: seen.append(replay.snapshot().record) or (len(seen) > 50 and seen[-50] == seen[-1] > 0)
        )
        assert seen[-1] < 30_000
        go_on.set()
        assert replay.wait().success == len(got) == 60_000


def test_two_outputs_share_the_stream_that_the_job_creates(job, server):
    outputs = [
        OutputSpec(name=name, subject=subject)
        for name, subject in zip("abc", ["two.a", "two.{n}", "b"], strict=True)
    ]
    summary = play(job(records(2), interval="0", ports=Ports(outputs), create_stream="TWO"))
    assert (summary.exit_code, [counts.success for counts in summary.outputs.values()]) == (0, [2, 2, 2])
