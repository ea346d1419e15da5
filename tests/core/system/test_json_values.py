import json

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from replay_console.core.system.json_values import dump_json, load_json, show_json

EDGES = [sign * (2**bits + step) for sign in (1, -1) for bits in (53, 63, 64, 2000) for step in (-1, 0, 1)]
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text(),
    lambda inner: st.lists(inner | st.sampled_from(EDGES)) | st.dictionaries(st.text(), inner),
    max_leaves=10,
)


@given(VALUES)
def test_values_are_read_and_written_as_the_standard_library_does(value):
    for result in (load_json(json.dumps(value)), json.loads(dump_json(value)), json.loads(show_json(value))):
        assert repr(result) == repr(value)


@pytest.mark.parametrize("number", EDGES, ids=range(len(EDGES)))
def test_an_integer_of_any_size_is_exact_both_ways(number):
    text = b'{"n":[%d]}' % number
    assert repr(load_json(text)) == repr({"n": [number]})
    assert dump_json({"n": [number]}) == text


@pytest.mark.parametrize(
    "text", [b"", b"{", b"NaN", b'"\xff"', b"[100000000000000000000,NaN]", b"[" * 99_999 + b"1" * 20], ids=len
)
def test_what_is_not_json_is_a_value_error(text):
    with pytest.raises(ValueError):
        load_json(text)


@pytest.mark.parametrize("number", [1, 2**70])
def test_structs_and_bytes_are_written(number):
    row = msgspec.defstruct("Row", ["n", "data"])(number, b"\xff")
    assert dump_json([row]) == b'[{"n":%d,"data":"/w=="}]' % number


def test_half_a_surrogate_pair_is_read():
    assert load_json(rb'["\ud83d"]') == ["\ud83d"]


def test_a_file_name_that_is_not_utf_8_is_spelled_out():
    assert load_json(dump_json({"file": "a\udcff.log"})) == {"file": "a\\udcff.log"}


def test_shown_json_holds_no_terminal_code():
    assert show_json(["\x1b\x9bé"]) == '[\n  "\\u001b\\u009bé"\n]'
