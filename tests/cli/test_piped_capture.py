import json
import subprocess
from pathlib import Path

import pytest

from tests.support.captures import write_capture
from tests.support.nats import wait_until
from tests.support.streams import create_stream, stream_messages, stream_size

MESSAGES = [("orders.new", "1", []), ("orders.paid", "2", []), ("audit", "3", [])]


@pytest.fixture
def capture(tmp_path):
    return Path(write_capture(tmp_path / "c.jsonl", MESSAGES, gap=3600 * 10**9)).read_text()


def test_it_keeps_its_timing_and_says_where_it_sends(server, command, capture):
    subscriber = server.subscribe(">")
    process = command("play", "-", "--server", server.url, wait=False, stdin=subprocess.PIPE)
    said = process.stderr.readline()  # the capture arrives only after the run has begun
    process.stdin.write(capture)
    process.stdin.flush()
    said += process.stderr.readline()
    assert subscriber.messages(1)[0].subject == "orders.new"
    process.terminate()
    process.communicate()
    assert "orders.new" in said and "original timing" in said and "events.replay" not in said
    assert len(subscriber.messages()) == 1


@pytest.mark.parametrize(
    ("options", "length"),
    [([], "2h"), (["--speed", 2], "1h"), (["--max-gap", "1s"], "2s"), (["--sort"], "2h")],
)
def test_options_that_need_times_work_on_it(server, command, capture, options, length):
    done = command("play", "-", "--server", server.url, "--dry-run", *options, input=capture)
    assert f"Would send 3 messages over {length}" in done.stdout, done.stderr


def test_another_pipe_has_no_times_and_goes_to_the_default_subject(server, command):
    subscriber = server.subscribe()
    refused = command("play", "-", "--server", server.url, "--speed", 2, input="1\n")
    assert (refused.returncode, "--speed needs --timestamp" in refused.stderr) == (2, True)
    assert "events.replay" in command("play", "-", "--server", server.url, input="2\n").stderr
    assert subscriber.payloads(1) == [b"2"]


@pytest.mark.parametrize("how", [["--jetstream"], ["--create-stream", "EVENTS"]])
def test_it_fills_a_stream_that_exists(server, command, capture, how):
    create_stream(server, subjects=["orders.>", "audit"])
    done = command("play", "-", "--server", server.url, "--interval", 0, *how, input=capture)
    assert done.returncode == 0, done.stderr
    assert [one.subject for one in stream_messages(server)] == [subject for subject, _, _ in MESSAGES]


def test_a_stream_that_is_created_for_it_gains_each_subject(server, command, capture):
    arguments = ["--server", server.url, "--interval", 0, "--create-stream", "EVENTS", "--summary", "-"]
    process = command("play", "-", *arguments, wait=False, stdin=subprocess.PIPE)
    for count, line in enumerate(capture.splitlines(keepends=True)):
        process.stdin.write(line)
        process.stdin.flush()
        wait_until(lambda count=count: stream_size(server) == count)
    assert json.loads(process.communicate()[0])["success"] == 3
