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


@pytest.mark.parametrize("opened", [2, 3])
def test_a_run_of_the_first_release_over_unmerged_captures_resumes_with_each_message_once(tmp_path, opened):
    texts = {"a": [], "b": ["b0", "b1"], "c": ["c0", "c1"], "d": [], "e": ["e0"]}
    for name, own in texts.items():
        write_capture(tmp_path / f"{name}.jsonl", [("orders", text, []) for text in own])
    earliest = tmp_path / "e.jsonl"
    earliest.write_text(earliest.read_text().replace(str(10**18), str(10**17)))
    cursor = Cursor(opened=opened, positions={opened - 1: Position(record=1)})
    with closing(Timeline(open_source(Job(path=str(tmp_path))))) as timeline:
        known = [replace(one, modified=None, checksum=(0, 0)) for one in timeline.fingerprints()]
        assert timeline.prepare_resume(known, cursor, is_finished=False) is None
        batches = timeline.batches(timeline.migrated(known, cursor))
        rest = sorted(bytes(payload).decode() for batch in batches for payload in batch.payloads)
    assert rest == ["b1", "c0", "c1", "e0"][2 * (opened - 2) :]
