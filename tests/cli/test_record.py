import gzip
import json
import signal

import pytest

from tests.support.nats import free_port, wait_until


@pytest.fixture
def record(command, server):
    """Starts the command, waits until it listens, and publishes three messages."""

    def start(*options):
        process = command("record", "events.>", "--server", server.url, *options, wait=False)
        assert "Listening" in process.stderr.readline()
        sender = server.subscribe("unused")
        for n in range(3):
            sender.publish(f"events.{n}", b"\xff%d" % n, "_INBOX.asker")
        sender.flush()
        return process

    return start


def replayed(command, server, name):
    subscriber = server.subscribe()
    assert command("play", name, "--server", server.url).returncode == 0
    return subscriber.messages(3)


EXPECTED = [(f"events.{n}", b"\xff%d" % n, [], None) for n in range(3)]


@pytest.mark.parametrize(
    ("stopper", "options", "code"),
    [(signal.SIGINT, (), 0), (signal.SIGTERM, (), 0), (signal.SIGTERM, ("--limit", 9), 143)],
)
def test_a_signal_stops_it_cleanly_and_the_capture_plays_back(
    record, command, server, stopper, options, code
):
    with record("--out", "c.jsonl", *options) as process:
        process.send_signal(stopper)
        assert "Recorded 3 messages" in process.stderr.read()
    assert process.returncode == code
    assert replayed(command, server, "c.jsonl") == EXPECTED


def test_a_compressed_capture_outlasts_a_kill(record, command, server, tmp_path):
    with record("--out", "c.gz") as process:
        wait_until(lambda: gzip.decompress((tmp_path / "c.gz").read_bytes()).count(b"\n") == 4)
        process.kill()
    assert replayed(command, server, "c.gz") == EXPECTED


def test_it_can_print_the_capture(record):
    with record("--out", "-", "--limit", 2) as process:
        lines = list(map(json.loads, process.stdout))
    assert ([line["subject"] for line in lines], process.returncode) == (
        ["events.>", "events.0", "events.1"],
        0,
    )


def test_mistakes_and_failures_have_their_exit_codes_and_show_no_secret(command):
    server = f"nats://me:hunter2@127.0.0.1:{free_port()}"
    wrong = command("record", "a b", "--out", "c", "--server", server)
    unreachable = command("record", "a", "--out", "c", "--server", server)
    assert (wrong.returncode, unreachable.returncode) == (2, 3)
    assert "cannot connect" in unreachable.stderr
    assert "hunter2" not in unreachable.stderr
