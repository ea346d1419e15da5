import json

import pytest

from replay_console.core import Job, play
from tests.support.archives import write_lines
from tests.support.captures import write_capture
from tests.support.nats import wait_until
from tests.support.streams import api, create_stream, stream_info, stream_messages, stream_payloads

ACTING = [
    "Nats-Expected-Last-Sequence: 77",
    "Nats-Expected-Last-Msg-Id: x",
    "Nats-Expected-Stream: OTHER",
    "Nats-Msg-Id: same",
    "Nats-Rollup: all",
    "Nats-TTL: 1s",
    "Nats-Batch-Id: b",
    "Nats-Incr: +1",
    "X-Nats-Msg-Id: same",
    "Note: Nats-Rollup: all",
]


def wait_for_sequence(server, sequence, name="EVENTS"):
    wait_until(lambda: stream_info(server, name)["state"]["last_seq"] >= sequence, 5)


@pytest.mark.parametrize("jetstream", [False, True])
def test_no_captured_header_acts_on_a_stream(server, tmp_path, jetstream):
    create_stream(server, allow_rollup_hdrs=True)
    messages = [("events.a", str(number), [line]) for number, line in enumerate(ACTING * 2)]
    path = write_capture(tmp_path / "c.jsonl", messages)
    assert play(Job(path=path, server=server.url, jetstream=jetstream)).exit_code == 0
    wait_for_sequence(server, len(messages))
    assert stream_payloads(server) == [text.encode() for _, text, _ in messages]


def test_a_value_in_a_header_cannot_purge_the_stream(server, tmp_path):
    create_stream(server, allow_rollup_hdrs=True)
    path = write_lines(tmp_path / "a.jsonl", [b'{"v":"a"}', b'{"v":"Nats-Rollup: all"}'])
    play(Job(path=path, server=server.url, jetstream=True, header=["Note={v}"]))
    assert [dict(one.headers)["Note"] for one in stream_messages(server)] == ["a", "Nats%2DRollup: all"]


def test_core_subscribers_still_get_the_headers_that_only_inform(server, tmp_path):
    lines = ["Nats-Subject: a", "Nats-Stream-Source: b", "A: Nats-x"]
    subscriber = server.subscribe()
    play(Job(path=write_capture(tmp_path / "c.jsonl", [("events.a", "1", lines)]), server=server.url))
    expected = [("Nats-Subject", "a"), ("Original-Stream-Source", "b"), ("A", "Nats-x")]
    assert subscriber.messages(1)[0].headers == expected


def test_our_header_replaces_a_captured_one(server, tmp_path):
    lines = ["X-User: ann", "X-User-Id: 7", "x-user: bob"]
    path = write_capture(tmp_path / "c.jsonl", [("events.a", "1", lines)])
    subscriber = server.subscribe()
    play(Job(path=path, server=server.url, header=["X-User=masked"]))
    assert subscriber.messages(1)[0].headers == [("X-User-Id", "7"), ("X-User", "masked")]


def test_dropped_headers_are_left_out_under_either_name(server, command, tmp_path):
    lines = ["Authorization: a", "authorization: b", "Nats-Msg-Id: 1", "Nats-TTL: 1s", "Trace: t"]
    write_capture(tmp_path / "c.jsonl", [("events.a", "1", lines), ("events.a", "2", lines[:1])])
    subscriber = server.subscribe()
    names = ["Authorization", "Nats-Msg-Id", "Original-TTL"]
    done = command("play", "c.jsonl", "--server", server.url, *(f"--drop-header={name}" for name in names))
    assert done.returncode == 0, done.stderr
    assert [message.headers for message in subscriber.messages(2)] == [[("Trace", "t")], []]
    assert command("play", "c.jsonl", "--server", server.url, "--drop-header", "Trace: t").returncode == 2


def create_bucket(server, **config):
    create_stream(
        server, "KV_B", ["$KV.B.>"], max_msgs_per_subject=5, discard="new", allow_rollup_hdrs=True, **config
    )


@pytest.mark.parametrize("jetstream", [False, True])
def test_purged_and_expired_keys_are_gone_in_a_copied_bucket(server, tmp_path, jetstream):
    messages = [
        ("$KV.A.kept", "1", []),
        ("$KV.A.purged", "secret", []),
        ("$KV.A.purged", "", ["KV-Operation: PURGE", "Nats-Rollup: sub"]),
        ("$KV.A.expired", "old", []),
        ("$KV.A.expired", "", ["Nats-Marker-Reason: MaxAge", "Nats-TTL: 1m0s", "Nats-Rollup: sub"]),
        ("$KV.A.kept", "2", ["Nats-Expected-Last-Subject-Sequence: 40", "Nats-Rollup: all"]),
    ]
    create_bucket(server)
    path = write_capture(tmp_path / "c.jsonl", messages)
    job = Job(path=path, server=server.url, jetstream=jetstream, remap=["$KV.A.>=$KV.B.>"])
    assert play(job).exit_code == 0
    wait_for_sequence(server, 6, "KV_B")
    stored = [
        (m.subject, m.data, dict(m.headers).get("KV-Operation")) for m in stream_messages(server, "KV_B")
    ]
    assert stored == [
        ("$KV.B.kept", b"1", None),
        ("$KV.B.purged", b"", "PURGE"),
        ("$KV.B.expired", b"", "PURGE"),
        ("$KV.B.kept", b"2", None),
    ]


def test_a_key_with_a_ttl_expires_in_the_copy_too(server, tmp_path):
    create_bucket(server, allow_msg_ttl=True)
    if not stream_info(server, "KV_B")["config"].get("allow_msg_ttl"):
        pytest.skip("needs server 2.11")
    path = write_capture(tmp_path / "c.jsonl", [("$KV.B.brief", "1", ["Nats-TTL: 1s"]), ("$KV.B.k", "2", [])])
    assert play(Job(path=path, server=server.url, jetstream=True)).success == 2
    wait_until(lambda: "error" in api(server, "STREAM.MSG.GET.KV_B", last_by_subj="$KV.B.brief"))
    assert stream_payloads(server, "KV_B") == [b"2"]


def test_an_objects_description_replaces_the_one_before_it(server, tmp_path):
    create_stream(server, "OBJ_B", ["$O.B.>"], allow_rollup_hdrs=True)
    messages = [("$O.B.M.YQ==", json.dumps({"size": size}), ["Nats-Rollup: sub"]) for size in (1, 2)]
    play(Job(path=write_capture(tmp_path / "c.jsonl", messages), server=server.url, jetstream=True))
    assert stream_payloads(server, "OBJ_B") == [b'{"size": 2}']
