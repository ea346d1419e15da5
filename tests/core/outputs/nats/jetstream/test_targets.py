import json
import threading
from contextlib import contextmanager

import pytest
from msgspec.structs import replace

from replay_console.core import play
from tests.support.archives import write_lines
from tests.support.captures import write_capture
from tests.support.jetstream import job_for, said
from tests.support.nats import free_port, wait_until
from tests.support.streams import create_stream, stream_payloads, stream_size


@contextmanager
def replying(server, reply):
    """A plain subscriber that answers each message."""
    subscriber, done = server.subscribe(), threading.Event()

    def answer():
        while not done.wait(0.001):
            while subscriber.arrived:
                message = subscriber.arrived.pop(0)
                subscriber.publish(message.reply, reply(message))

    thread = threading.Thread(target=answer)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


REPLIES = [
    b"",
    b'{"stream":"stdout"}',
    b'{"stream":"stdout","seq":7}',
    b'{"stream":"EVENTS"}',
    b'{"error":{"code":400,"description":"no"}}',
    b'{"type":"gap"}',
    b"\xff",
]


@pytest.mark.parametrize("config", [{}, {"allow_batched": True}, {"discard": "new", "max_msgs": 10**6}])
def test_a_subscribers_replies_change_nothing(server, archive, config):
    create_stream(server, **config)
    path, lines = archive(3000)
    with replying(server, lambda message: REPLIES[json.loads(message.data)["n"] % len(REPLIES)]):
        summary = play(job_for(path, server))
    assert (summary.success, summary.resent, summary.exit_code) == (3000, 0, 0)
    assert stream_payloads(server) == lines


@pytest.mark.parametrize("stream", ["stdout", "EVENTS"])
def test_an_echo_confirms_nothing_once_the_stream_takes_other_subjects(server, tmp_path, stream):
    create_stream(server, subjects=["other"])
    path = write_lines(tmp_path / "a.jsonl", [b'{"stream":"%b","seq":%d}' % (stream.encode(), 5)] * 3)
    with replying(server, lambda message: message.data):
        summary = play(job_for(path, server, retry_for="1s"))
    assert (summary.success, summary.exit_code) == (0, 3)
    assert "no stream covers this subject: events.replay" in summary.error


def test_a_subject_that_leads_nowhere_ends_the_run_at_its_first_record(server, archive):
    create_stream(server, subjects=["other"])
    summary = play(job_for(archive(100)[0], server))
    assert (summary.success, summary.exit_code) == (0, 3)
    assert "--create-stream" in summary.error


def test_only_one_record_without_a_stream_reaches_a_plain_subscriber(server, tmp_path):
    create_stream(server, subjects=["events.a"])
    subscriber = server.subscribe()
    path = write_lines(tmp_path / "a.jsonl", [json.dumps({"k": key}).encode() for key in "abcdba" * 20])
    summary = play(job_for(path, server, subject="events.{k}", retry_for="1s"))
    assert (summary.success, summary.failed, summary.exit_code) == (40, 80, 1)
    assert [one.subject for one in subscriber.messages() if one.subject != "events.a"] == ["events.b"]


@pytest.mark.parametrize("subject", ["in.replay", "in.{n}", "decoy.replay"])
def test_a_mapping_leads_to_a_stream(start_server, archive, subject):
    server = start_server('mappings { "in.>": "events.>", "decoy.>": "events.>" }')
    create_stream(server)
    create_stream(server, "DECOY", ["decoy.>"])
    path, lines = archive(200)
    summary = play(job_for(path, server, subject=subject, retry_for="2s"))
    assert (summary.success, summary.exit_code) == (200, 0)
    assert stream_payloads(server) == lines


@pytest.mark.parametrize("jetstream", ["enabled", "disabled"])
def test_a_service_import_leads_to_a_stream(start_server, archive, jetstream):
    server = start_server(f"""
        no_auth_user: owner
        accounts {{
          A: {{ jetstream: enabled, users: [{{user: owner, password: o}}],
                exports: [{{service: "events.>"}}] }}
          B: {{ jetstream: {jetstream}, users: [{{user: u, password: p}}],
                imports: [{{service: {{account: A, subject: "events.>"}}}}] }}
        }}""")
    create_stream(server)
    path, lines = archive(200)
    summary = play(replace(job_for(path, server), server=server.url.replace("//", "//u:p@")))
    assert (summary.success, summary.exit_code) == (200, 0)
    assert stream_payloads(server) == lines


def test_a_leaf_node_leads_to_a_stream(start_server, archive):
    port = free_port()
    hub = start_server(f"leafnodes {{ listen: 127.0.0.1:{port} }}")
    create_stream(hub)
    leaf = start_server(f'leafnodes {{ remotes: [{{url: "nats://127.0.0.1:{port}"}}] }}')
    ready, prober = hub.subscribe("ready"), leaf.subscribe("nothing")
    wait_until(lambda: prober.publish("ready") or ready.arrived)
    path, lines = archive(200)
    summary = play(job_for(path, leaf))
    assert (summary.success, summary.exit_code) == (200, 0)
    assert stream_payloads(hub) == lines


def test_a_captures_later_subjects_find_their_own_stream(server, tmp_path):
    create_stream(server)
    create_stream(server, "LATE", ["late.>"])
    messages = [("events.a", "x" * 500, [])] * 3000 + [
        ("late.a", "1", []),
        ("none", "2", []),
        ("late.b", "3", []),
    ]
    events = []
    summary = play(job_for(write_capture(tmp_path / "c.jsonl", messages), server), on_event=events.append)
    assert (stream_size(server), stream_payloads(server, "LATE")) == (3000, [b"1", b"3"])
    assert (summary.failed, said(events, "no stream covers this subject: none")) == (1, True)
