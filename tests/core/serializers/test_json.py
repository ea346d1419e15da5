import json

import pytest

from replay_console.core.serializers.json import JsonArraySerializer, JsonLinesSerializer
from tests.support.serializing import serialized


def test_a_line_is_written_as_its_bytes():
    line = b'{ "id" : 9007199254740993, "p": 1.10, "e": 1e400, "s": "\\u00e9" }'
    assert serialized(JsonLinesSerializer, [line, b"2"]) == (line + b"\n2\n", {})


@pytest.mark.parametrize("end", [b"\n", b"\r\n", b"\r"])
def test_a_pretty_element_becomes_one_line_and_keeps_its_spelling(end):
    pretty = b'{\n  "n": [-0, 1.10, 1E400,\n 123456789012345678901234567890],\n  "s": "a  b\\n\\u00e9\\/"\n}'
    expected = b'{"n":[-0,1.10,1E400,123456789012345678901234567890],"s":"a  b\\n\\u00e9\\/"}\n'
    assert serialized(JsonLinesSerializer, [pretty.replace(b"\n", end)])[0] == expected


def test_text_becomes_a_string_and_binary_fails_alone():
    content, errors = serialized(JsonLinesSerializer, [b'say "hi"\n  at x', b"\xff", b"12"], plain=True)
    assert list(map(json.loads, content.splitlines())) == ['say "hi"\n  at x', "12"]
    assert list(errors) == [1]


@pytest.mark.parametrize("count", [0, 1, 3])
def test_an_array_is_well_formed_at_any_length(count):
    content, _ = serialized(JsonArraySerializer, [b"%d" % n for n in range(count)])
    assert json.loads(content) == list(range(count))


def test_half_a_surrogate_pair_is_written_as_it_was_spelled():
    assert serialized(JsonLinesSerializer, [b'[\n  "\\ud800"\n]'])[0] == b'["\\ud800"]\n'
