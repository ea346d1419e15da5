import json
from contextlib import ExitStack

import pytest

from replay_console.core import Job, Replay
from tests.support.cluster import Cluster
from tests.support.nats import wait_until
from tests.support.streams import api, create_stream, stream_messages, stream_payloads


@pytest.fixture
def cluster(tmp_path):
    with Cluster(tmp_path / "cluster") as cluster:
        create_stream(cluster.alive(), num_replicas=3)
        cluster.wait_until_current()
        yield cluster


def overtaken(numbers):
    """How many come after a greater one."""
    highest, late = -1, 0
    for number in numbers:
        late += number < highest
        highest = max(highest, number)
    return late


def test_the_stream_equals_the_archive_after_its_leader_is_killed(cluster, archive):
    path, lines = archive(6000)
    leader = cluster.leader()
    with Replay(Job(path=path, server=leader.url, jetstream=True, rate=3000)) as replay:
        wait_until(lambda: replay.snapshot().summary.success >= 500)
        leader.kill()  # the only server that the job names
        summary = replay.wait()
    assert (summary.success, summary.out_of_order, summary.exit_code) == (6000, 0, 0)
    assert stream_payloads(cluster.leader()) == lines


def test_the_order_survives_leaders_that_step_down_mid_flight(cluster, archive):
    path, lines = archive(40_000)
    with Replay(Job(path=path, server=cluster.urls, jetstream=True, rate=20_000)) as replay:
        for confirmed in (2000, 15_000):
            wait_until(lambda confirmed=confirmed: replay.snapshot().summary.success >= confirmed)
            api(cluster.alive(), "STREAM.LEADER.STEPDOWN.EVENTS")
        summary = replay.wait()
    assert (summary.success, summary.out_of_order, summary.exit_code) == (40_000, 0, 0)
    assert stream_payloads(cluster.leader()) == lines


def test_with_another_writer_each_record_still_arrives_once(cluster, archive):
    path, lines = archive(30_000)
    stranger, events = cluster.leader().subscribe("nothing"), []
    job = Job(path=path, server=cluster.urls, jetstream=True, interval="0")
    with Replay(job, on_event=events.append) as replay:
        while (summary := replay.wait(0.001)) is None:
            stranger.publish("events.other", b"stranger")
    assert (summary.success, summary.exit_code) == (30_000, 0)
    numbers = [json.loads(one)["n"] for one in stream_payloads(cluster.leader()) if one != b"stranger"]
    assert sorted(numbers) == list(range(len(lines)))
    assert summary.out_of_order == overtaken(numbers)
    assert any("another writer" in str(event) for event in events)


def test_three_shards_fill_one_stream_through_a_failover(cluster, archive, tmp_path):
    path, lines = archive(18_000)
    with ExitStack() as stack:
        replays = []
        for share, node in enumerate(cluster.nodes.values(), 1):
            place = str(tmp_path / f"place{share}")
            job = Job(
                path=path, server=node.url, jetstream=True, rate=3000, shard=f"{share}/3", checkpoint=place
            )
            replays.append(stack.enter_context(Replay(job)))
        wait_until(lambda: all(replay.snapshot().summary.success for replay in replays))
        api(cluster.alive(), "STREAM.LEADER.STEPDOWN.EVENTS")
        summaries = [replay.wait() for replay in replays]
    stored = stream_messages(cluster.leader())
    assert sorted(message.data for message in stored) == sorted(lines)
    assert [summary.exit_code for summary in summaries] == [0, 0, 0]
    by_run = {}
    for message in stored:
        run = dict(message.headers)["Nats-Msg-Id"].split(".")[0]
        by_run.setdefault(run, []).append(json.loads(message.data)["n"])
    assert sorted(map(overtaken, by_run.values())) == sorted(summary.out_of_order for summary in summaries)
