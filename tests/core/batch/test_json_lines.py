import json

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from replay_console.core.batch.fields import Field
from replay_console.core.batch.json_lines import LineChecker

LINES = [b'{"a":1}\n', b'{"b":{"a":2},"a":"}"}\n', b'{"a":1,"a":[]}\n', b"{}\n", b"[1]\n", b"{}\r\n"]
PIECES = [
    b"{",
    b"}",
    b'"a":',
    b'"',
    b"1",
    b"01",
    b"[",
    b"]",
    b",",
    b" ",
    b"\n",
    b"}\n{",
    b"\r\n",
    b"\0",
    b"\\",
]
BLOCKS = st.lists(st.sampled_from(LINES * 4 + PIECES), max_size=7).map(
    lambda pieces: b"".join(pieces).removesuffix(b"\n") + b"\n"
)


def value_of(line):
    try:
        return json.loads(line.decode()) if line == line.strip() and b"\n" not in line else None
    except ValueError:
        return None


def checker_that_picks(name):
    checker = LineChecker()
    Field(name).raw(checker.checked(b'{"a":0}\n'))
    assert checker.decoder is not None
    return checker


@pytest.mark.parametrize("picks", [False, True])
@settings(max_examples=1500)
@example(b'{}{"a":\n{}}\n')
@example(b'{}{"a":"}\n{"}\n')
@example(b'{"a":1,}\n')
@example(b'{"b":01}\n')
@example(b"{}\r\n{}\n{}\r\n")
@example(b"{}{}\n\n")
@given(BLOCKS)
def test_a_block_is_taken_whole_only_if_each_line_is_one_value(picks, block):
    lines = block.split(b"\r\n" if block.endswith(b"\r\n") else b"\n")[:-1]
    values = list(map(value_of, lines))
    kinds = set(map(type, values))
    checked = (checker_that_picks("a") if picks else LineChecker()).checked(block)
    is_flawless = kinds == {dict} or (kinds == {list} and not picks)
    assert (None if checked is None else list(checked)) == (lines if is_flawless else None)
    if kinds == {dict}:
        assert {type(line) for line in (*checked, checked[0], *checked[:1])} == {bytes}
        for name in "aab":
            found = [json.loads(text or "null") for text in Field(name).raw(checked)]
            assert found == [value.get(name) for value in values]


def test_a_block_that_the_picking_rejects_does_not_slow_the_next():
    checker = checker_that_picks("a")
    assert checker.checked(b"[1]\n") is None
    assert list(checker.checked(b"[1]\n")) == [b"[1]"]
