import gzip
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from replay_console.core.errors import ArchiveError, JobError
from replay_console.core.events import Failure
from replay_console.core.readers import text
from replay_console.core.run.dead_letters import dead_letter
from tests.support.reading import assert_same_however_cut_or_resumed, blocks_of, read, rows

PIECES = [b"\n", b"\r\n", b"1", b"12345", b"[", "ü".encode()]


@given(st.lists(st.sampled_from(PIECES), max_size=40).map(b"".join), st.integers(1, 20))
def test_lines_are_those_of_a_plain_split(data, size):
    expected = [line if len(line) <= 8 else None for line in data.splitlines() if line]
    assert read(data, "text", size, max_record_size=8) == expected
    assert_same_however_cut_or_resumed(data, "jsonl", size, max_record_size=8)
    assert_same_however_cut_or_resumed(data, "text", size, max_record_size=8, record_start=r"^\[")


@given(st.lists(st.sampled_from([b"1\n\n", b"\n2\n", b"3\n", b"\n"]), max_size=8).map(b"".join))
def test_blank_lines_count_in_line_numbers(data):
    expected = [(number, line, None) for number, line in enumerate(data.splitlines(), 1) if line]
    assert rows(blocks_of(data, "jsonl", 100)) == expected


def test_a_bad_json_line_fails_alone():
    deep = b"[" * 500 + b"]" * 500
    lines = [b"1 2", b'{"a":', b"1}", b" ", b'"\xff"', b"[" * 10**6, deep, b'"\\ud83d"', bytes(10**6) + b"7"]
    assert read(b"\n".join(lines), "jsonl") == [None] * 5 + [deep, b'"\\ud83d"', None, b"7"]


def test_utf_16_needs_its_option():
    data = "Ċ\r\nb".encode("utf-16")
    assert read(data, "text", 3, encoding="utf-16") == ["Ċ".encode(), b"b"]
    with pytest.raises(ArchiveError, match="--encoding utf-16"):
        read(data, "text")


def test_undecodable_bytes_fail_their_own_line():
    assert read(b"\xe9\n\x81\nb", "text", encoding="cp1252") == ["é".encode(), None, b"b"]


@pytest.mark.parametrize("size", [1, 3, 1000])
@pytest.mark.parametrize("options", [{}, {"record_start": "."}])
def test_nuls_fail_unless_they_start_the_file(size, options):
    data = b"\0\0a\n\0\0b\nc\0\0\0\0d\ne\0f\n\0"
    assert read(data, "text", size, **options) == [b"a", None, b"b", None, b"e\0f", None]
    assert_same_however_cut_or_resumed(data, "text", size, **options)


def test_an_option_that_the_format_cannot_honour_is_refused():
    with pytest.raises(JobError, match="--select"):
        read(b"a", "text", select="$.a")


def test_stack_traces_stay_with_their_entries(shared_data):
    logs = (shared_data / "kafka").glob("broker*.log")
    assert sum(len(read(log.read_bytes(), "text", record_start=r"^\[\d{4}")) for log in logs) == 1374


def test_a_growing_stream_gives_its_last_entry_once_quiet(monkeypatch):
    monkeypatch.setattr(text, "monotonic", iter(range(100)).__next__)
    arriving = iter([b"[a\n b\n", b"c"])
    blocks = blocks_of(SimpleNamespace(read=lambda size: next(arriving, None)), "text", record_start=r"^\[")
    assert rows(next(blocks) for _ in range(4)) == [(1, b"[a\n b", None)]


def test_repaired_dead_letters_play_and_the_others_fail_again():
    letters = [("json", b"[1,\n2]", b""), ("csv", b"7", b"id\n"), ("jsonl", b"{", b""), ("text", b"", b"")]
    data = b"".join(
        dead_letter(Failure(file="f", line=1, error="bad", format=format, data=data, prologue=prologue))
        for format, data, prologue in letters
    )
    assert read(data, "dead-letters", types="id=long") == [b"[1,\n2]", b'{"id":7}', None, None]


@pytest.mark.parametrize("size", [1, 1000])
@pytest.mark.parametrize("format", ["jsonl", "text"])
def test_lines_may_end_in_cr_alone(format, size):
    data = b'{"a":1}\r\r{"a":2}\r3\r'
    assert rows(blocks_of(data, format, size)) == [
        (1, b'{"a":1}', None),
        (3, b'{"a":2}', None),
        (4, b"3", None),
    ]
    assert_same_however_cut_or_resumed(data, format, size)


@pytest.mark.parametrize("size", [1, 1000])
def test_a_cr_inside_a_line_is_data_where_lines_end_in_lf(size):
    assert read(b"10%\r20%\ndone\n", "text", size) == [b"10%\r20%", b"done"]


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize(
    ("format", "data", "payload"),
    [("jsonl", b'{"id":1}\r\n', b'{"id":1}'), ("csv", b"id,v\r\n1,x\r\n", b'{"id":"1","v":"x"}')],
)
def test_neither_a_mark_nor_a_cr_is_sent(format, data, payload, pack):
    assert read(pack(b"\xef\xbb\xbf" + data), format) == [payload]
