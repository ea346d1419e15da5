"""Signals, closed streams, exit codes and what the first line promises."""

import json
import os
import signal
import subprocess
import sys

import pytest

from tests.support.archives import records, write_lines
from tests.support.nats import wait_until


@pytest.fixture(autouse=True)
def archive(tmp_path):
    write_lines(tmp_path / "a.jsonl", records(3))


def test_sighup_closes_the_output_and_no_old_summary_outlives_the_start(command, tmp_path):
    command("play", "a.jsonl", "--out", "first.json", "--summary", "s")
    process = command(
        *["play", "a.jsonl", "--out", "out.json", "--summary", "s", "--interval", "1h"],
        wait=False,
        preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL),
    )
    wait_until(lambda: (tmp_path / "out.json").exists() and (tmp_path / "out.json").stat().st_size)
    assert not (tmp_path / "s").exists()
    process.send_signal(signal.SIGHUP)
    assert process.wait(30) == 129
    assert json.loads((tmp_path / "out.json").read_text()) == [{"n": 0}]
    assert json.loads((tmp_path / "s").read_text())["status"] == "stopped"


def test_it_plays_with_standard_error_closed(command):
    done = command("play", "a.jsonl", "--out", "-", preexec_fn=lambda: os.close(2))
    assert (done.returncode, done.stdout.encode().splitlines()) == (0, records(3))


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="it stands for a full disk")
@pytest.mark.parametrize("line", ["find --text n", "find --text n --count", "inspect", "diff a.jsonl"])
def test_a_result_that_cannot_be_written_exits_3(command, line):
    with open("/dev/full", "w") as full:
        for options in ({"stdout": full}, {"preexec_fn": lambda: os.close(1)}):
            done = command(*line.split(), "a.jsonl", **options)
            assert done.returncode == 3 and done.stderr.startswith("error: cannot write to standard output")


@pytest.mark.parametrize("module", ["click", "replay_console.cli.play", "replay_console.core.replay"])
def test_ctrl_c_during_imports_is_quiet(tmp_path, module):
    program = (
        "import signal, sys; from replay_console.cli.main import main; "
        f"sys.addaudithook(lambda event, args: event == 'exec' and {module!r} in sys.modules "
        "and signal.raise_signal(signal.SIGINT)); main()"
    )
    line = [sys.executable, "-c", program, "play", "a.jsonl", "--out", "-"]
    done = subprocess.run(line, cwd=tmp_path, capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == (130, b"", b"")


@pytest.mark.parametrize(("share", "code"), [(0.9, 0), (0.3, 1)])
def test_failures_within_the_allowed_share_exit_0(command, tmp_path, share, code):
    write_lines(tmp_path / "a.jsonl", [*records(2), b"{bad"])
    assert command("play", "a.jsonl", "--out", "-", "--max-error-share", share).returncode == code


@pytest.mark.parametrize(
    ("count", "options", "promise"),
    [
        (3000, ["--timestamp", "t"], "for about 24h49m."),
        (3000, ["--timestamp", "t", "--from", 1700002990], "for about 24h00m."),
        (3000, ["--timestamp", "t", "--from", 1700002990, "--rate", 2], "for about 4.5s."),
        (30000, ["--timestamp", "t"], "for at least "),
        (30000, ["--timestamp", "t", "--from", 1700029990, "--to", 1700029995], "for at most 5s."),
        (30000, ["--timestamp", "t", "--from", 1700029990, "--rate", 2], "one message every 500ms."),
        (30000, ["--rate", 1000], "for about 30s."),
    ],
)
def test_the_first_line_promises_only_what_is_known(command, tmp_path, count, options, promise):
    times = [*range(1_700_000_000, 1_700_000_000 + count - 1), 1_700_000_000 + count - 1 + 86_400]
    write_lines(tmp_path / "a.jsonl", [b'{"t":%d,"pad":"%b"}' % (time, b"x" * 100) for time in times])
    process = command("play", "a.jsonl", "--out", "out.jsonl", *options, wait=False)
    first_line = process.stderr.readline()
    process.kill()
    process.communicate()
    assert promise in first_line


def test_a_duration_that_ends_a_pipe_sends_the_records_held_for_a_window(command):
    line = ["play", "-", "--out", "-", "--window", 2, "--duration", "3s"]
    with command(*line, wait=False, stdin=subprocess.PIPE) as process:
        print("1\n2\n3", file=process.stdin, flush=True)
        assert (process.stdout.read().split(), process.wait()) == (["[1,2]", "[3]"], 0)
