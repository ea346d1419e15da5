import json
import socket
import threading
import time
from base64 import b64decode
from datetime import datetime

import pytest

from replay_console.core import DestinationError, Job, JobError, Secrets
from replay_console.core.recording.recorder import Recorder
from tests.support.nats import free_port, wait_until
from tests.support.recording import fill_stream, lines, publish, recorder, texts


def test_the_capture_keeps_subject_headers_and_payload_exactly(server, out):
    block = b"NATS/1.0\r\nB: 1\r\nA:2\r\nB:  3 \r\n\r\n"
    with (
        recorder(out, server, "events.>", limit=3) as running,
        socket.create_connection(("127.0.0.1", server.port)) as sender,
    ):
        sender.sendall(
            b'CONNECT {"headers":true,"verbose":false}\r\nPUB events.a _INBOX.x 0\r\n\r\n'
            + b"HPUB events.b %d %d\r\n%b{ }\r\n" % (len(block), len(block) + 3, block)
            + b"PUB events.\xc3\xa9 4\r\n\xff\r\n\x00\r\n"
        )
        outcome = running.wait(30)
    header, *messages = lines(out)
    times = [message.pop("time") for message in messages]
    assert header == {"format": "replay-console-capture", "version": 1, "subject": "events.>"}
    assert messages[:2] == [
        {"subject": "events.a", "text": ""},
        {"subject": "events.b", "headers": ["B: 1", "A:2", "B:  3 "], "text": "{ }"},
    ]
    assert (messages[2]["subject"], b64decode(messages[2]["base64"])) == ("events.é", b"\xff\r\n\x00")
    assert times == sorted(times)
    assert abs(times[0] / 1e9 - datetime.now().timestamp()) < 600
    assert (outcome.recorded, outcome.bytes, outcome.exit_code) == (3, 7, 0)


@pytest.mark.parametrize("suffix", ["", ".gz", ".bz2", ".xz", ".zst"])
def test_a_stop_keeps_all_that_the_server_had_routed(server, out, suffix):
    out = out.with_name(out.name + suffix)
    with recorder(out, server, "events.*") as running:
        publish(server, range(5000))
    assert texts(out) == list(map(str, range(5000)))
    assert (running.snapshot().recorded, running.snapshot().exit_code) == (5000, 0)


@pytest.mark.parametrize("limit", [0, 7])
def test_a_limit_cuts_inside_a_burst(server, out, limit):
    with recorder(out, server, "events.>", limit=limit) as running:
        publish(server, range(100))
        assert running.wait(30).exit_code == 0
    assert texts(out) == list(map(str, range(limit)))


def test_a_duration_ends_it(server, out):
    with recorder(out, server, "events.>", duration="50ms") as running:
        assert running.wait(30).exit_code == 0
    assert len(lines(out)) == 1


def test_several_subjects_are_recorded_in_order_and_each_message_once(server, out):
    subjects = ["events.a", "other.a", "events.b", "unwanted.b"] * 20
    with recorder(out, server, ["events.*", "*.a"]):
        client = server.subscribe("unused")
        for subject in subjects:
            client.publish(subject)
        client.flush()
    assert [line["subject"] for line in lines(out)[1:]] == [one for one in subjects if one != "unwanted.b"]


@pytest.mark.parametrize(("expect", "exit_code"), [(3, 0), (4, 1)])
def test_quiet_ends_it_and_the_summary_says_whether_the_count_is_right(server, out, expect, exit_code):
    fill_stream(server, 3)
    summary = out.with_name("summary.json")
    with recorder(out, server, stream="EVENTS", until_idle="50ms", expect=expect, summary=summary) as running:
        assert running.wait(30).exit_code == exit_code
    written = json.loads(summary.read_text())
    assert (written["status"], written["recorded"], written["exit_code"]) == ("finished", 3, exit_code)
    assert written["error"] == (None, "expected 4 messages, but the count is 3")[exit_code]


def test_an_outage_is_not_quiet(server, out):
    def kill_once(note):
        if note.text.startswith("Listening on"):
            server.kill()

    job = Job(server=server.url, retry_for="1s")
    with Recorder(out, "a", until_idle="300ms", connection=job, on_note=kill_once) as running:
        assert running.wait(30).exit_code == 3


def test_a_failure_replaces_an_old_summary(out):
    summary = out.with_name("summary.json")
    summary.write_text('{"status": "finished"}')
    with pytest.raises(DestinationError):
        Recorder(out, ">", summary=summary, connection=Job(server=f"127.0.0.1:{free_port()}")).start()
    assert json.loads(summary.read_text())["status"] == "failed"


def test_live_traffic_before_the_start_time_is_left_out_and_the_end_time_ends_it(server, out):
    with recorder(out, server, "events.>", from_="2200-01-01") as running:
        publish(server, ["early"])
    assert texts(out) == []
    with recorder(out, server, "events.>", to=time.time() + 0.5, overwrite=True) as running:
        assert (running.wait(30).status, running.wait().exit_code) == ("finished", 0)


def test_dropped_headers_never_reach_the_file(server, out):
    with (
        recorder(out, server, "a", limit=2, drop_header=["authorization"]) as running,
        socket.create_connection(("127.0.0.1", server.port)) as sender,
    ):
        sender.sendall(b'CONNECT {"headers":true,"verbose":false}\r\n')
        for lines_of_block in (b"Authorization: x\r\nB: 1\r\n", b"AUTHORIZATION: y\r\n"):
            block = b"NATS/1.0\r\n%b\r\n" % lines_of_block
            sender.sendall(b"HPUB a %d %d\r\n%b\r\n" % (len(block), len(block), block))
        running.wait(30)
    assert [line.get("headers") for line in lines(out)[1:]] == [["B: 1"], None]


def test_an_outage_is_a_gap_and_recording_goes_on(server, out):
    notes = []
    with recorder(out, server, "events.>", on_note=notes.append) as running:
        publish(server, ["before"])
        wait_until(lambda: running.snapshot().recorded)
        server.kill()
        server.start()
        wait_until(lambda: "Listening again." in map(str, notes))
        publish(server, ["after"])
    assert [line.get("text", "gap" in line) for line in lines(out)[1:]] == ["before", True, "after"]
    assert (running.snapshot().gaps, running.snapshot().exit_code) == (1, 1)


def test_being_cut_off_as_a_slow_consumer_is_reported(start_server, out):
    server = start_server("max_pending: 2MB")
    is_flooded = threading.Event()
    notes = []

    def stall(note):  # notes are told on the recorder's own thread
        notes.append(note)
        is_flooded.wait(60)

    running = recorder(out, server, "events.>", on_note=stall)
    threading.Thread(target=running.start).start()
    wait_until(lambda: notes)
    wait_until(lambda: publish(server, ["x" * 900_000] * 8) or "Slow Consumer" in server.log.read_text())
    is_flooded.set()
    outcome = running.stop()
    assert (outcome.gaps, outcome.exit_code) == (1, 1)
    assert any("gap" in note.text and note.warning for note in notes)


def test_a_server_that_stays_away_ends_it_and_the_capture_is_whole(server, out):
    with Recorder(out, ">", connection=Job(server=server.url, retry_for="100ms")) as running:
        publish(server, ["kept"])
        wait_until(lambda: running.snapshot().recorded)
        server.kill()
        assert running.wait(30).exit_code == 3
    assert texts(out) == ["kept"]


def test_a_forbidden_subject_is_refused_and_leaves_no_file(start_server, out):
    server = start_server('authorization { users: [{user: u, password: p, permissions: {subscribe: "ok"}}] }')
    running = Recorder(out, "no", connection=Job(server=server.url, user="u"), secrets=Secrets(password="p"))
    with pytest.raises(DestinationError, match="Permissions Violation"):
        running.start()
    assert not out.exists()


def test_an_unreachable_server_does_not_cost_the_old_capture(out):
    out.write_text("old")
    with pytest.raises(DestinationError, match="cannot connect"):
        Recorder(out, ">", overwrite=True, connection=Job(server=f"127.0.0.1:{free_port()}")).start()
    assert out.read_text() == "old"


def test_an_existing_file_is_refused(out):
    out.write_text("old")
    with pytest.raises(JobError, match="--overwrite"):
        Recorder(out, ">")


@pytest.mark.parametrize(
    "options",
    [
        {},
        *({"subject": bad} for bad in ["", "a b", "a..b", "a.>.b", "a.", "a\r\nPUB x 0"]),
        {"stream": "A.B"},
        {"subject": "a", "limit": -1},
        {"subject": "a", "duration": "5"},
        {"subject": "a", "duration": 5},
        {"subject": "a", "limit": "5"},
        {"subject": 5},
        {"subject": ["a", "b c"]},
        {"subject": "a", "until_idle": "soon"},
        {"subject": "a", "expect": -1},
        {"subject": "a", "to": "2020-01-01"},
        {"stream": "A", "from_": "2021-01-01", "to": "2020-01-01"},
        {"subject": "a", "drop_header": ["a b"]},
        {"subject": "a", "summary": "no/such/folder"},
        {"subject": "a", "colour": "red"},
        {"subject": "a", "to_end": True},
    ],
)
def test_a_wrong_option_is_a_job_error(out, options):
    with pytest.raises(JobError):
        Recorder(out, **options)
