import gzip
import json
import random

import pytest

from replay_console.core import (
    Job,
    JobError,
    MatchList,
    Query,
    export,
    find,
    sample_field,
    search,
    where_for_query,
    where_for_value,
)
from tests.support.archives import write_lines


def test_a_search_lists_its_matches_for_paging_and_stepping(tmp_path):
    hits = sorted(random.Random(1).sample(range(1, 5001), 300))
    lines = [b'{"t":%d,"hit":%d}' % (1_700_000_000 + n, n in hits) for n in range(1, 5001)]
    job = Job(path=write_lines(tmp_path / "a.jsonl", lines), timestamp="t", limit=3)
    matches = MatchList(tmp_path / "matches")
    assert (len(matches), matches[:5], matches.after(0), matches.marks(1, 9, 3)) == (0, [], None, [])
    *_, last = search(job, Query(text='"hit":1'), tmp_path / "matches")
    assert (last.matches, last.records, last.share, last.done) == (300, 5000, 1, True)
    assert (matches[:], matches[290:310]) == (hits, hits[290:])
    for n in (0, hits[0], hits[7], hits[7] + 1, hits[-1], 9999):
        assert matches.after(n) == min((hit for hit in hits if hit > n), default=None)
        assert matches.before(n) == max((hit for hit in hits if hit < n), default=None)
    firsts = {(hit - 1001) // 100: hit for hit in reversed(hits) if 1001 <= hit <= 2000}
    assert matches.marks(1001, 2000, 10) == [
        (n, (1_700_000_000 + n) * 10**9) for n in sorted(firsts.values())
    ]


def test_an_export_takes_the_format_of_its_name_and_appears_only_when_whole(tmp_path):
    lines = [b'{"a":1,"pad":"%b"}' % (b"x" * 300_000), b'{"a":0}', b'{"a":2,"b":3}']
    job, query = Job(path=write_lines(tmp_path / "a.jsonl", lines)), Query(where=".a > 0")
    (out := tmp_path / "out").mkdir()
    cancelled = export(job, query, out / "b.jsonl")
    next(cancelled)
    cancelled.close()
    assert not list(out.iterdir())
    for name in ("b.jsonl", "b.csv.gz"):
        assert list(export(job, query, out / name))[-1].matches == 2
    assert (out / "b.jsonl").read_bytes().splitlines() == lines[::2]
    assert gzip.decompress((out / "b.csv.gz").read_bytes()).splitlines()[::2] == [b"a,pad,b", b"2,,3"]
    with pytest.raises(JobError, match="part of the archive"):
        export(job, query, tmp_path / "a.jsonl")


def test_a_sampled_field_keeps_its_spikes(tmp_path):
    values = {7777: 900, 12: '"-4.5"', 13: "null", 14: "true", 15: '"nan"'}
    lines = [f'{{"t":{1_700_000_000 + n},"v":{values.get(n, n % 2)}}}'.encode() for n in range(30_000)]
    *_, series = sample_field(Job(path=write_lines(tmp_path / "a.jsonl", lines), timestamp="t"), "v", 100)
    assert 50 <= len(series.numbers) <= 100 and series.done
    assert (series.lows[0], set(series.lows[1:]), sorted(series.highs)[-2:]) == (-4.5, {0}, [1, 900])
    spike = series.highs.index(900)
    assert series.numbers[spike] <= 7778 < series.numbers[spike + 1]
    assert series.times == [(1_700_000_000 + n - 1) * 10**9 for n in series.numbers]


RECORDS = ['{"a": 1e2, "s": "É (x)"}', '{"a":100,"s":"\\u00c9"}', '{"s":"é ٣"}', '{"s":"\\"\\\\(1)"}', "[7]"]


@pytest.mark.parametrize("name", ["a.jsonl", "a.txt"])
@pytest.mark.parametrize(
    "conditions",
    [
        {"text": '"a": 1e2'},
        {"text": "É"},
        {"text": "é (", "ignore_case": True},
        {"text": "\\(1)"},
        {"regex": r'(?P<x>\d)["\]]'},
        {"regex": r'[\d.]"|^\[\pN', "ignore_case": True},
        {"text": "s", "regex": "0", "where": "length > 1 # note"},
    ],
)
def test_a_search_used_as_a_filter_keeps_the_same_records(tmp_path, name, conditions):
    path = write_lines(tmp_path / name, [record.encode() for record in RECORDS])
    job = Job(path=path, format="text" if name == "a.txt" else None)
    found = list(find(job, **conditions))
    assert 0 < len(found) < len(RECORDS)
    assert list(find(job, where=where_for_query(Query(**conditions)))) == found


@pytest.mark.parametrize("value", ["12345678901234567890123", '"a\\\\(b)\\""', '{ "x": [1] }', "-1.5"])
@pytest.mark.parametrize("key", ["end", "a.b c", 'é"'])
def test_a_filter_for_a_value_keeps_only_that_value(tmp_path, key, value):
    lines = [f"{{{json.dumps(key)}:[0,{one}]}}".encode() for one in ("12345678901234567890124", value)]
    where = where_for_value([key, 1], value.encode())
    assert [match.n for match in find(write_lines(tmp_path / "a.jsonl", lines), where=where)] == [2]


def test_matches_in_a_capture_are_exported_with_their_subjects_and_times(tmp_path):
    lines = [b'{"time":%d,"subject":"a.%d","text":"%d"}' % (n, n, n) for n in (1, 2)]
    path = write_lines(tmp_path / "a.jsonl", [b'{"format":"replay-console-capture","version":1}', *lines])
    list(export(Job(path=path), Query(where='$subject == "a.2"'), tmp_path / "b.jsonl"))
    assert [(one.subject, one.time, one.record) for one in find(tmp_path / "b.jsonl", regex=".")] == [
        ("a.2", 2, b"2")
    ]
