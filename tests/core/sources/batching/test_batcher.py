import json
import os
from datetime import UTC, datetime

from replay_console.core import play
from tests.support.archives import timed
from tests.support.clock import RecordingClock


def test_records_with_an_earlier_stamp_or_none_are_counted_and_sent(job, subscriber):
    lines = [*timed(100, 101, 90000, 102), b'{"n":4}']
    clock = RecordingClock()
    summary = play(job(lines, timestamp="t", max_gap="5s"), clock=clock)
    assert (clock.woke, summary.out_of_order, summary.unstamped) == ([1, 6], 1, 1)
    assert subscriber.payloads(5) == lines


def test_a_stamp_without_a_year_takes_it_from_the_file(tmp_path, command):
    (tmp_path / "syslog").write_text("Feb 28 23:59:59 a\nMar  1 00:00:01 b\n")
    os.utime(tmp_path / "syslog", (0, datetime(2026, 1, 10, tzinfo=UTC).timestamp()))
    report = json.loads(command("inspect", "syslog", "--json").stdout)
    assert (report["start"], report["end"]) == ("2025-02-28T23:59:59Z", "2025-03-01T00:00:01Z")


def test_a_stamp_that_cannot_be_read_is_quoted(tmp_path, command):
    (tmp_path / "a.jsonl").write_text('{"t":"Monday noon"}\n')
    result = command("play", "a.jsonl", "--timestamp", "t", "--out", "-")
    assert (result.returncode, "Monday noon" in result.stderr) == (2, True)
    (tmp_path / "a.jsonl").write_text('{"t":1700000000}\n{"t":"Monday noon"}\n')
    assert "Monday noon" in command("play", "a.jsonl", "--timestamp", "t", "--out", "-").stderr
