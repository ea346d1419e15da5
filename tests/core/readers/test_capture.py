import json
from base64 import b64encode
from itertools import count

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from replay_console.core import Job, JobError, play
from replay_console.core.nats.capture_format import encode_header, encode_messages
from replay_console.core.nats.protocol import Messages
from tests.support.streams import stream_messages

HEADER = encode_header(">", None).decode()
START = 1_700_000_000_123_456_789


@pytest.fixture
def capture(tmp_path):
    def write(*lines, header=HEADER, **options):
        spelled = (one if isinstance(one, str) else json.dumps({"time": START, **one}) for one in lines)
        (tmp_path / "capture.jsonl").write_text(header + "\n".join(spelled))
        return Job(path=str(tmp_path / "capture.jsonl"), interval="0", **options)

    return write


def played(job):
    messages, events = [], []
    summary = play(job, output=messages.append, on_event=events.append)
    return messages, "\n".join(map(str, events)), summary


values = st.binary(max_size=4).filter(lambda value: b"\r" not in value and b"\n" not in value)
fields = st.lists(st.tuples(st.sampled_from([b"A", b"b"]), values), max_size=3)
payloads = st.binary(max_size=8) | st.text(max_size=8).map(str.encode) | st.just(b'{\n "a": 1.0 }\n')


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.tuples(fields, payloads), min_size=1, max_size=5))
def test_what_is_recorded_is_what_is_read(capture, sent):
    blocks = [
        b"NATS/1.0\r\n%b\r\n" % b"".join(b"%b: %b\r\n" % one for one in pairs) if pairs else b""
        for pairs, _ in sent
    ]
    recorded = Messages([b"a.b"] * len(sent), [], blocks, [payload for _, payload in sent])
    messages, _, _ = played(capture(encode_messages(recorded, range(START, START + 9)).decode()))
    assert [message.data for message in messages] == recorded.payloads
    assert [(one.subject, one.time) for one in messages] == list(zip(["a.b"] * len(sent), count(START)))
    assert [
        [(name.encode(), value.encode(errors="surrogateescape")) for name, value in message.headers]
        for message in messages
    ] == [pairs for pairs, _ in sent]


@pytest.mark.parametrize(
    ("above", "below", "failed"),
    [("# staging\n\n", "", 0), ("```json\n", "```", 0), ("nohup: ignoring input\n", "", 1)],
)
def test_a_capture_is_known_below_lines_of_text(capture, above, below, failed):
    messages, _, summary = played(capture({"subject": "a", "text": "x"}, below, header=above + HEADER))
    assert ([(one.subject, one.data) for one in messages], summary.failed) == ([("a", b"x")], failed)


def test_playing_restores_subjects_and_headers_with_renames(capture, server):
    subscriber = server.subscribe(">")
    job = capture(
        {"subject": "orders.new", "headers": ["B: 1", "A: 2", "B: 3"], "base64": "/wA="},
        {"subject": "other", "text": ""},
        server=server.url,
        remap=["orders.>=staging.orders.>", ">=>"],
    )
    assert play(job).exit_code == 0
    assert subscriber.messages(2) == [
        ("staging.orders.new", b"\xff\x00", [("B", "1"), ("A", "2"), ("B", "3")], None),
        ("other", b"", [], None),
    ]


def test_a_capture_keeps_its_own_timing_by_default(capture):
    job = capture({"subject": "a", "text": ""}, {"subject": "a", "text": "", "time": START + 90 * 10**9})
    events = []
    play(replace(job, interval=None, local=True, dry_run=True), on_event=events.append)
    assert "over 1m30s" in "".join(map(str, events))


def test_a_capture_is_never_played_to_the_server_of_the_environment(capture, server, monkeypatch):
    monkeypatch.setenv("NATS_URL", server.url)
    subscriber = server.subscribe(">")
    with pytest.raises(JobError, match="--server"):
        play(capture({"subject": "orders.new", "text": "x"}))
    assert subscriber.messages() == []


def test_captured_jetstream_headers_do_not_act_again(capture, server):
    headers = ["Nats-Msg-Id: same", "Nats-Expected-Stream: OTHER", "Nats-Expected-Last-Sequence: 9", "K: v"]
    job = capture({"subject": "a.b", "headers": headers, "text": "x"}, server=server.url, create_stream="S")
    assert [play(job).success, play(job).success] == [1, 1]
    stored = stream_messages(server, "S")
    assert [(one.subject, one.data, ("K", "v") in one.headers) for one in stored] == [("a.b", b"x", True)] * 2


@pytest.mark.parametrize(
    "bad",
    [
        {"subject": "a b", "text": "x"},
        {"subject": "a.*", "text": "x"},
        {"subject": "a\r\nPUB b 0\r\n", "text": "x"},
        {"subject": "a", "headers": ["K: v\r\n\r\nbody"], "text": "x"},
        {"subject": "a", "headers": ["K: v\r\nL: w"], "text": "x"},
        {"subject": "a", "headers": [""], "text": "x"},
        {"subject": "a", "base64": "!"},
        {"subject": "a", "text": "x" * 2000},
        {"subject": "a", "text": "x" * 200_000},
        {"subject": "a"},
        {"text": "x"},
        '{"time":17',
    ],
    ids=lambda bad: str(bad)[:50],
)
def test_a_bad_line_fails_alone(capture, server, bad):
    subscriber = server.subscribe(">")
    good = {"subject": "a", "text": "good"}
    events = []
    summary = play(capture(good, bad, good, server=server.url, max_record_size=1000), on_event=events.append)
    assert (summary.success, summary.failed) == (2, 1)
    assert subscriber.payloads(2) == [b"good"] * 2
    assert "capture.jsonl:3: " in "".join(map(str, events))


def test_json_payloads_can_be_filtered(capture):
    lines = ({"subject": "a", "text": text} for text in ['{"n":1}', '{\n"n": 2.0}', "words"])
    messages, _, _ = played(capture(*lines, where="objects | .n == 2"))
    assert [message.data for message in messages] == [b'{\n"n": 2.0}']


def test_joined_captures_play_as_one_and_a_gap_is_told(capture):
    one = {"subject": "a", "text": "x"}
    messages, told, summary = played(capture(one, {"gap": "the link broke"}, "", HEADER, one))
    assert (len(messages), summary.exit_code) == (2, 0)
    assert "the link broke" in told


@pytest.mark.parametrize(
    ("header", "cause"), [(HEADER.replace(":1", ":2"), "version 2"), ('{"a":1}\n', "not a capture")]
)
def test_another_version_or_kind_of_file_is_refused(capture, header, cause):
    messages, told, summary = played(capture({"subject": "a", "text": "x"}, header=header, format="capture"))
    assert (messages, summary.failed_files) == ([], 1)
    assert cause in told


def test_a_dump_folder_plays_in_order_without_its_replies(tmp_path, server):
    def dump(name, subject, data, header=None, **layout):
        message = {"Subject": subject, "Reply": "_INBOX.1", "Header": header, "Data": data, "Sub": None}
        (tmp_path / name).write_text(json.dumps(message, **layout))

    dump("10.json", "last", None, indent=2)
    dump("2.json", "first", b64encode(b"\xff").decode(), {"K": ["1", "2"]})
    dump("2_reply.json", "_INBOX.1", "")
    dump("10_reply.json", "_INBOX.1", "")
    subscriber, events = server.subscribe(">"), []
    summary = play(Job(path=str(tmp_path), server=server.url), on_event=events.append)
    assert subscriber.messages(2) == [
        ("first", b"\xff", [("K", "1"), ("K", "2")], None),
        ("last", b"", [], None),
    ]
    assert summary.exit_code == 0
    assert sum("replies are left out" in str(event) for event in events) == 1


def test_a_capture_is_recognised_whatever_the_order_of_its_keys(capture):
    header = json.dumps(dict(reversed(json.loads(HEADER).items()))) + "\n"
    messages, _, _ = played(capture({"text": "x", "subject": "a"}, header=header))
    assert [(message.subject, message.data) for message in messages] == [("a", b"x")]
