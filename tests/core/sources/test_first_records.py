"""A capture is known for one before the run, however far off its first message is."""

from contextlib import closing

import pytest
from msgspec.structs import replace

from replay_console.core import Job
from replay_console.core.cursor import Cursor, Position
from replay_console.core.sources.choice import open_source
from replay_console.core.sources.first_records import FirstRecords
from replay_console.core.timeline.timeline import Timeline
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


@pytest.mark.parametrize("is_order_kept", [True, False])
def test_a_run_of_the_first_release_resumes_only_in_its_own_order(tmp_path, is_order_kept):
    for name, count in (("a", 0), ("b", 2), ("c", int(is_order_kept))):  # an empty file goes first
        write_capture(tmp_path / f"{name}.jsonl", [("orders", "x", [])] * count)
    cursor = Cursor(opened=2, positions={1: Position(record=1)})
    with closing(Timeline(open_source(Job(path=str(tmp_path))))) as timeline:
        known = [replace(one, modified=None, checksum=(0, 0)) for one in timeline.fingerprints()]
        assert (timeline.prepare_resume(known, cursor, is_finished=False) is None) == is_order_kept
