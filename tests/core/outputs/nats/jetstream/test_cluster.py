import json
from contextlib import ExitStack

import pytest

from replay_console.core import Job, Replay, play
from tests.support.cluster import Cluster
from tests.support.jetstream import skip_without_batches
from tests.support.nats import wait_until
from tests.support.streams import api, create_stream, stream_messages, stream_payloads, stream_size


@pytest.fixture
def start_cluster(tmp_path):
    with ExitStack() as stack:

        def start(**config):
            cluster = stack.enter_context(Cluster(tmp_path / "cluster"))
            create_stream(cluster.alive(), num_replicas=3, **config)
            if config.get("allow_batched"):
                skip_without_batches(cluster.alive())
            cluster.wait_until_current()
            return cluster

        yield start


WAYS = {"singly": ("strict", {}), "in batches": ("strict", {"allow_batched": True}), "chained": ("chain", {})}


@pytest.mark.parametrize("way", WAYS)
def test_the_stream_equals_the_archive_after_its_leader_is_killed(start_cluster, archive, way):
    order, config = WAYS[way]
    cluster, (path, lines) = start_cluster(**config), archive(4000)
    leader = cluster.leader()
    with Replay(Job(path=path, server=leader.url, jetstream=True, rate=2000, order=order)) as replay:
        wait_until(lambda: replay.snapshot().summary.success >= 500)
        leader.kill()  # the only server that the job names
        summary = replay.wait()
    assert (summary.success, summary.out_of_order, summary.exit_code) == (4000, 0, 0)
    assert stream_payloads(cluster.leader()) == lines


@pytest.mark.parametrize("way", ["in batches", "chained"])
def test_the_order_survives_leaders_that_step_down_mid_flight(start_cluster, archive, way):
    order, config = WAYS[way]
    cluster, (path, lines) = start_cluster(**config), archive(40_000)
    with Replay(Job(path=path, server=cluster.urls, jetstream=True, rate=20_000, order=order)) as replay:
        for confirmed in (2000, 15_000):
            wait_until(lambda confirmed=confirmed: replay.snapshot().summary.success >= confirmed)
            api(cluster.alive(), "STREAM.LEADER.STEPDOWN.EVENTS")
        summary = replay.wait()
    assert (summary.success, summary.out_of_order, summary.exit_code) == (40_000, 0, 0)
    assert stream_payloads(cluster.leader()) == lines


def test_a_stream_downstream_takes_all_that_a_clustered_one_republishes(start_cluster, archive):
    cluster = start_cluster(republish={"src": "events.>", "dest": "copy.>"})
    create_stream(cluster.alive(), "COPY", ["copy.>"])
    cluster.leader("COPY")
    (path, lines), events = archive(300), []
    summary = play(Job(path=path, server=cluster.urls, jetstream=True, interval="0"), on_event=events.append)
    assert summary.exit_code == 0
    wait_until(lambda: stream_size(cluster.alive(), "COPY") == 300, 10)
    assert stream_payloads(cluster.alive(), "COPY") == lines
    assert {name for one in stream_messages(cluster.leader()) for name, _ in one.headers} == {"Nats-Msg-Id"}
    assert any("allow batches" in str(event) and "--order chain" in str(event) for event in events)


@pytest.mark.parametrize("way", WAYS)
def test_with_another_writer_the_records_are_in_order_or_the_run_says_so(start_cluster, archive, way):
    order, config = WAYS[way]
    cluster, (path, lines) = start_cluster(**config), archive(3000)
    stranger = cluster.leader().subscribe("nothing")
    with Replay(Job(path=path, server=cluster.urls, jetstream=True, rate=5000, order=order)) as replay:
        while (summary := replay.wait(0.002)) is None:
            stranger.publish("events.other", b"stranger")
    ours = [one for one in stream_payloads(cluster.leader()) if one != b"stranger"]
    assert sorted(ours) == sorted(lines)
    assert summary.exit_code == (ours != lines)
    assert ours == lines or order == "chain"  # there, the stranger's message can take the place of ours


def test_each_of_three_shards_keeps_its_order_through_a_failover(start_cluster, archive, tmp_path):
    cluster, (path, lines) = start_cluster(), archive(4500)
    with ExitStack() as stack:
        replays = []
        for share, node in enumerate(cluster.nodes.values(), 1):
            place = str(tmp_path / f"place{share}")
            job = Job(
                path=path, server=node.url, jetstream=True, rate=1000, shard=f"{share}/3", checkpoint=place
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
    assert [numbers == sorted(numbers) for numbers in by_run.values()] == [True] * 3
