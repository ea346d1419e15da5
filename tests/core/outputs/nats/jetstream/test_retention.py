import pytest

from replay_console.core import Replay, play
from replay_console.core.errors import DestinationError
from tests.support.archives import write_lines
from tests.support.jetstream import job_for, said
from tests.support.streams import api, create_stream, stream_size


def add_consumer(server, **config):
    config = {"durable_name": "C", "ack_policy": "explicit", **config}
    assert "error" not in api(server, "CONSUMER.DURABLE.CREATE.EVENTS.C", stream_name="EVENTS", config=config)


@pytest.mark.parametrize("has_other_consumer", [False, True])
def test_an_interest_stream_that_would_keep_nothing_is_refused(server, archive, has_other_consumer):
    create_stream(server, retention="interest")
    if has_other_consumer:
        add_consumer(server, filter_subject="events.other")
    subscriber = server.subscribe()
    with pytest.raises(DestinationError, match="interest retention and no consumer"):
        Replay(job_for(archive(3)[0], server)).start()
    assert subscriber.payloads() == []


@pytest.mark.parametrize("records", [3, 1000])
def test_such_a_stream_behind_a_mapping_is_exit_3(start_server, archive, records):
    server = start_server('mappings { "in": "events.in" }')
    create_stream(server, retention="interest")
    summary = play(job_for(archive(records)[0], server, subject="in"))
    assert (summary.exit_code, "interest retention and no consumer" in summary.error) == (3, True)


def test_an_interest_stream_that_loses_its_last_consumer_is_a_gap(server, archive):
    create_stream(server, retention="interest")
    add_consumer(server)
    replay = Replay(job_for(archive(3)[0], server))
    replay.start(paused=True)
    api(server, "CONSUMER.DELETE.EVENTS.C")
    replay.resume()
    summary = replay.wait()
    assert (summary.exit_code, summary.gaps, stream_size(server)) == (1, 1, 0)


def test_a_record_that_no_consumer_of_an_interest_stream_wants_fails_alone(server, tmp_path):
    create_stream(server, retention="interest")
    add_consumer(server, filter_subject="events.a")
    path = write_lines(tmp_path / "a.jsonl", [b'{"k":"a"}', b'{"k":"b"}', b'{"k":"a"}'])
    summary = play(job_for(path, server, subject="events.{k}"))
    assert (summary.success, summary.failed, summary.evicted, stream_size(server)) == (2, 1, 0, 2)


@pytest.mark.parametrize(
    ("config", "evicted"),
    [
        ({}, 0),
        ({"max_msgs": 1000}, 0),
        ({"max_msgs": 100}, 900),
        ({"max_msgs": 100, "allow_batched": True}, 900),
        ({"max_msgs": 100, "retention": "workqueue"}, 900),
        ({"max_msgs_per_subject": 10}, 990),
    ],
)
def test_records_that_the_streams_limits_removed_are_counted(server, archive, config, evicted):
    create_stream(server, **config)
    assert play(job_for(archive(5)[0], server, subject="events.earlier")).evicted == 0
    events = []
    summary = play(job_for(archive(1000)[0], server), on_event=events.append)
    assert (summary.success, summary.evicted, summary.exit_code) == (1000, evicted, 0)
    assert said(events, f"no longer holds {evicted} of the 1,000 messages") == bool(evicted)


def test_a_full_work_queue_that_drops_its_oldest_is_named(server, archive):
    create_stream(server, retention="workqueue", max_msgs=100)
    add_consumer(server)
    events = []
    play(job_for(archive(1000)[0], server), on_event=events.append)
    assert said(events, "may have dropped unread messages")
