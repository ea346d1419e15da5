import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from replay_console.core.batch.json_lines import lines_of
from replay_console.core.batch.raw_json import check
from replay_console.core.readers.json.syntax import REJECTED, malformed_at, rejected

PIECES = [b"1", b'"a"', b"{}", b"[", b"]", b",", b" ", b"\n", b"\n", b"\n", b"\r\n", b"\r", b"\0"]


def is_one_value(line):
    try:
        json.loads(line.decode())
    except ValueError:
        return False
    return True


def test_msgspec_still_says_where_a_fault_is():
    with pytest.raises(REJECTED) as malformed:
        check(b"[1, x]")
    with pytest.raises(REJECTED) as incomplete:
        check(b"[1, ")
    assert (malformed_at(malformed.value), malformed_at(incomplete.value)) == (4, None)


@settings(max_examples=1000)
@given(st.lists(st.sampled_from(PIECES), max_size=10).map(lambda pieces: b"".join(pieces) + b"\n"))
def test_the_rejected_lines_are_those_that_are_not_one_value(block):
    if (views := lines_of(block)) is not None:
        lines = block.split(b"\n")[:-1]
        assert list(views) == lines
        assert all(line and b"\r" not in line for line in lines)
        assert rejected(views) == [index for index, line in enumerate(lines) if not is_one_value(line)]


def test_a_cut_line_is_rejected_alone():
    assert rejected(lines_of(b'{"a":1}\n{"a":\n{"a":3}\n')) == [1]
