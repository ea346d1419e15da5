import json
import random

import pytest

from replay_console.core import Replay, play
from replay_console.core.errors import JobError
from tests.support.archives import write_lines
from tests.support.jetstream import job_for, said, skip_without_batches
from tests.support.nats import Server, wait_until
from tests.support.streams import (
    api,
    create_stream,
    stream_info,
    stream_messages,
    stream_payloads,
    stream_size,
)


def create(server, batched, **config):
    create_stream(server, **config, **({"allow_batched": True} if batched else {}))
    if batched:
        skip_without_batches(server)


@pytest.mark.parametrize("batched", [False, True])
def test_a_stream_downstream_takes_all_that_a_limited_one_republishes(server, archive, batched):
    create(server, batched, discard="new", max_bytes=10**7, republish={"src": "events.>", "dest": "copy.>"})
    create_stream(server, "COPY", ["copy.>"])
    server.subscribe("copy.>").publish("copy.other", b"first")
    (path, lines), events = archive(500), []
    assert play(job_for(path, server), on_event=events.append).exit_code == 0
    wait_until(lambda: stream_size(server, "COPY") == 501, 10)
    assert stream_payloads(server, "COPY")[1:] == lines
    assert {name for one in stream_messages(server) for name, _ in one.headers} == {"Nats-Msg-Id"}
    assert said(events, "--order chain") != batched


def test_a_chain_is_sent_only_when_it_is_asked_for(server, archive):
    create_stream(server, discard="new", max_bytes=10**7)
    path, lines = archive(500)
    assert play(job_for(path, server, order="chain")).exit_code == 0
    stored = stream_messages(server)
    assert [one.data for one in stored] == lines
    assert "Nats-Expected-Last-Msg-Id" in dict(stored[1].headers)


def test_an_unknown_order_is_a_job_error(server, archive):
    with pytest.raises(JobError, match="strict, chain, any"):
        Replay(job_for(archive(1)[0], server, order="fast")).initialize()


@pytest.mark.parametrize("batched", [False, True])
@pytest.mark.parametrize(
    "options", [{}, {"header": ["Nats-Msg-Id={n}"]}, {"shard": "1/2"}, {"order": "chain", "shard": "1/2"}]
)
def test_a_small_record_never_passes_one_that_a_full_stream_turned_away(server, tmp_path, options, batched):
    sizes = random.Random(1)
    lines = [json.dumps({"n": n, "pad": "x" * sizes.choice([1, 1, 3000])}).encode() for n in range(200)]
    create(server, batched, discard="new", max_bytes=20_000)
    job = job_for(write_lines(tmp_path / "a.jsonl", lines), server, checkpoint=str(tmp_path / "c"), **options)
    assert play(job).exit_code == 3
    api(server, "STREAM.UPDATE.EVENTS", **{**stream_info(server)["config"], "max_bytes": 10**7})
    summary = play(job)
    numbers = [json.loads(one)["n"] for one in stream_payloads(server)]
    assert numbers == sorted(set(numbers))
    assert (summary.success, summary.failed, summary.exit_code) == (len(numbers), 0, 0)
    assert len(numbers) == 200 or "shard" in options


@pytest.mark.parametrize("batched", [False, True])
def test_a_subject_that_is_full_fails_its_records_alone(server, tmp_path, batched):
    create(server, batched, discard="new", max_msgs_per_subject=1, discard_new_per_subject=True)
    keys = [*range(100), 7, *range(100, 200), 150, 200]
    path = write_lines(tmp_path / "a.jsonl", [b'{"k":%d}' % key for key in keys])
    summary = play(job_for(path, server, subject="events.{k}"))
    assert stream_payloads(server) == [b'{"k":%d}' % key for key in range(201)]
    assert (summary.success, summary.failed, summary.exit_code) == (201, 2, 1)


@pytest.fixture
def small_queue(server, tmp_path):
    create(server, batched=True)  # an old server would not start with this setting
    small = Server(tmp_path / "small", jetstream="max_buffered_msgs: 50")
    yield small
    small.kill()


def test_batches_keep_the_order_when_the_servers_queue_overflows(small_queue, archive):
    create_stream(small_queue, allow_batched=True)
    path, lines = archive(5000)
    summary = play(job_for(path, small_queue))
    assert stream_payloads(small_queue) == lines
    assert (summary.exit_code, summary.resent > 0) == (0, True)


@pytest.mark.parametrize("order", ["strict", "any"])
def test_records_that_an_overflow_made_late_are_not_exit_0_unless_allowed(small_queue, archive, order):
    create_stream(small_queue)
    path, lines = archive(5000)
    summary = play(job_for(path, small_queue, order=order))
    stored = stream_payloads(small_queue)
    assert sorted(stored) == sorted(lines)
    assert bool(summary.out_of_order) == (stored != lines)
    assert summary.exit_code == (stored != lines and order == "strict")


def test_a_batch_waits_for_its_first_answer_and_survives_losing_it(server, relay, archive):
    create(server, batched=True)
    (path, lines), subscriber = archive(3000), server.subscribe()
    replay = Replay(job_for(path, relay))
    replay.start(paused=True)
    relay.is_muted = True
    replay.resume()
    wait_until(lambda: b'"msgs"' in relay.swallowed)
    assert [one.reply.split(".", 3)[3] for one in subscriber.messages(1)] == ["500.fail.1.0.$FI"]
    relay.cut()
    assert (replay.wait().success, replay.wait().resent) == (3000, 1)
    assert stream_payloads(server) == lines


def test_a_batch_stays_within_the_flow_that_the_server_sets(server, relay, archive):
    create(server, batched=True)
    path, lines = archive(150_000)
    with Replay(job_for(path, relay, retry_for="2s")) as replay:
        wait_until(lambda: replay.snapshot().summary.success)
        relay.is_muted = True
        wait_until(lambda: replay.snapshot().connection == "reconnecting")
        relay.cut()
        summary = replay.wait()
    assert 0 < summary.resent <= 1500
    assert stream_payloads(server) == lines
