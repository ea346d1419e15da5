import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from replay_console.core.batch.raw_json import check
from replay_console.core.readers.json.syntax import REJECTED, lines_checked_singly, malformed_at

PIECES = [b"1", b'"a"', b"{}", b"[", b"]", b",", b" ", b"\n", b"\n", b"\n", b"\r\n", b"\r", b"\0"]


def is_one_bare_value(line):
    try:
        json.loads(line.decode())
    except ValueError:
        return False
    return line == line.strip()


def test_msgspec_still_says_where_a_fault_is():
    with pytest.raises(REJECTED) as malformed:
        check(b"[1, x]")
    with pytest.raises(REJECTED) as incomplete:
        check(b"[1, ")
    assert (malformed_at(malformed.value), malformed_at(incomplete.value)) == (4, None)


@settings(max_examples=1000)
@given(st.lists(st.sampled_from(PIECES), max_size=10).map(lambda pieces: b"".join(pieces) + b"\n"))
def test_checking_lines_singly_gives_them_and_the_bad_ones_among_them_or_declines(block):
    if (checked := lines_checked_singly(block)) is not None:
        lines = block.split(b"\n")[:-1]
        assert [checked[index] for index in range(len(checked))] == lines
        assert all(line.strip() and line == line.strip(b"\r\0") for line in lines)
        assert checked.rejected == [index for index, line in enumerate(lines) if not is_one_bare_value(line)]


def test_a_block_with_a_cut_line_is_checked_singly():
    assert lines_checked_singly(b'{"a":1}\n{"a":\n{"a":3}\n').rejected == [1]
