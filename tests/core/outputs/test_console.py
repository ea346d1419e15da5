import fcntl
import json
import os
import signal
import struct
import termios

import pytest

from tests.support.nats import wait_until

LINES = [f'{{"n":{n},"pad":"{"x" * 80}"}}' for n in range(20_000)]


@pytest.fixture(autouse=True)
def archive(tmp_path):
    (tmp_path / "in.jsonl").write_text("\n".join(LINES))


def unread(pipe):
    return struct.unpack("i", fcntl.ioctl(pipe, termios.FIONREAD, b"\0" * 4))[0]


def test_standard_output_holds_the_records_and_nothing_else(command):
    result = command("play", "in.jsonl", "--out", "-")
    assert (result.stdout.splitlines(), result.returncode) == (LINES, 0)


def test_text_lines_are_printed_as_they_are(command, tmp_path):
    (tmp_path / "a.txt").write_text('say "hi"\n')
    assert command("play", "a.txt", "--out", "-").stdout == 'say "hi"\n'


def test_two_consoles_keep_lines_whole_and_before_ahead_of_after(command, tmp_path):
    outputs = [{"name": "before", "type": "console"}, {"name": "after", "type": "console", "map": ".n"}]
    (tmp_path / "job.json").write_text(json.dumps({"path": "in.jsonl", "ports": {"outputs": outputs}}))
    printed = command("play", "--job", "job.json").stdout.splitlines()
    place = {line: index for index, line in enumerate(printed)}
    assert len(printed) == 2 * len(LINES)
    assert all(place[line] < place[str(n)] for n, line in enumerate(LINES))


@pytest.mark.parametrize("format", ["jsonl", "json"])
def test_a_closed_pipe_ends_the_run_quietly(command, format):
    with command("play", "in.jsonl", "--loop", "--out", "-", "--out-format", format, wait=False) as process:
        process.stdout.readline()
        process.stdout.close()
        errors = process.stderr.read()
    assert process.returncode == 0
    assert "rror" not in errors


def test_a_stop_ends_the_process_though_nothing_reads_the_pipe(command, tmp_path):
    with command("play", "in.jsonl", "--out", "-", "--summary", "summary", wait=False) as process:
        wait_until(lambda: unread(process.stdout) > 4096)
        process.send_signal(signal.SIGTERM)
        assert process.wait(30) == 143
    assert json.loads((tmp_path / "summary").read_text())["success"] < len(LINES)


def test_a_pipe_that_someone_made_non_blocking_gets_everything(command):
    ours, theirs = os.pipe()
    os.set_blocking(theirs, False)
    with command("play", "in.jsonl", "--out", "-", wait=False, stdout=theirs), open(ours) as pipe:
        os.close(theirs)
        wait_until(lambda: unread(pipe) > 4096)
        assert pipe.read().splitlines() == LINES
