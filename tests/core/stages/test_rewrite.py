import json
from contextlib import closing
from itertools import islice

import pytest

from replay_console.core import Job, OutputSpec, Ports, play
from replay_console.core.run.plan import Plan
from tests.support.archives import records, write_lines


def batches(job, cursor=None):
    with closing(Plan(job)) as plan:
        yield from plan.batches(cursor)


def messages(played):
    return [
        row
        for one in played
        if one
        for row in zip(one.numbers, one.parts or [b""] * len(one), one.payloads, strict=True)
    ]


def test_a_map_with_no_end_of_results_streams_them(tmp_path):
    job = Job(path=write_lines(tmp_path / "a.jsonl", records(2)), map="range(infinite)")
    with closing(batches(job)) as endless:
        first = list(islice(endless, 3))
    assert messages(first) == [(0, b".%d" % n, b"%d" % n) for n in range(sum(map(len, first)))]
    assert all(len(batch) < 10_000 and batch.cursor_after is None for batch in first)


@pytest.mark.parametrize(
    "expression", ["range(.k)", ".k | range(.)", "(.k | range(.)), (.x | values | error)"]
)
def test_results_keep_their_order_and_ids_when_a_record_is_split(tmp_path, expression):
    counts = [1, 12_000, 0, 2, 12_000, 2, 1]
    lines = [b'{"k":%d}' % count for count in counts]
    played = list(batches(Job(path=write_lines(tmp_path / "a.jsonl", [*lines, b"{"]), map=expression)))
    assert messages(played) == [
        (number, b".%d" % n if count > 1 else b"", b"%d" % n)
        for number, count in enumerate(counts)
        for n in range(count)
    ]
    assert [number for batch in played for number in batch.filtered] == [2]
    assert [failure.number for batch in played for failure in batch.failures] == [7]


def test_a_record_that_fails_sends_nothing_unless_its_results_had_to_stream(tmp_path):
    path = write_lines(tmp_path / "a.jsonl", [b"3", b"12000", b"0"])
    played = list(batches(Job(path=path, map='range(.), if . > 0 then error("no") else 7, 8 end')))
    sent = messages(played)
    assert {number for number, _, _ in sent[:-2]} == {1} and sent[-2:] == [(2, b".0", b"7"), (2, b".1", b"8")]
    assert [failure.number for batch in played for failure in batch.failures] == [0, 1]


@pytest.mark.parametrize("window", [None, 1, 7])
def test_no_cursor_lies_inside_a_split_record(tmp_path, window):
    job = Job(path=write_lines(tmp_path / "a.jsonl", [b"2", b"7000", b"3"]), map="range(.)", window=window)
    played = list(batches(job))
    for at, batch in enumerate(played):
        if batch.cursor_after is not None:
            assert messages(batches(job, batch.cursor_after())) == messages(played[at + 1 :])


def test_an_outputs_own_map_fails_a_record_that_it_cannot_hold(tmp_path):
    out = tmp_path / "b.jsonl"
    spec = OutputSpec(type="file", path=str(out), map='if . == 1 then repeat("x" * 99999) else range(.) end')
    summary = play(Job(path=write_lines(tmp_path / "a.jsonl", [b"1", b"2"]), ports=Ports([spec])))
    assert (summary.failed, list(map(json.loads, out.read_text().split()))) == (1, [0, 1])
