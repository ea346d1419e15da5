"""A capture is known for one before the run, however far off its first message is."""

from contextlib import closing

import pytest

from replay_console.core import Job
from replay_console.core.sources.choice import open_source
from replay_console.core.sources.first_records import FirstRecords
from tests.support.captures import write_capture


def assert_is_capture(job):
    with closing(open_source(job)) as source:
        first = FirstRecords(source)
    assert (first.is_timed, first.has_own_subjects, first.earliest) == (True, True, 10**18)


def test_a_large_first_message(tmp_path):
    assert_is_capture(Job(path=write_capture(tmp_path / "a.jsonl", [("orders", "x" * 3_000_000, [])])))


@pytest.mark.parametrize("first", ["no bytes", "no message", "other subjects"])
def test_a_first_file_with_nothing_to_play(tmp_path, first):
    write_capture(tmp_path / "a.jsonl", [("other", "x", [])] * (first == "other subjects"))
    if first == "no bytes":
        (tmp_path / "a.jsonl").write_bytes(b"")
    write_capture(tmp_path / "b.jsonl", [("orders", "x", [])])
    assert_is_capture(Job(path=str(tmp_path), only=["orders"] * (first == "other subjects")))
