import json
import random
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from replay_console.core.errors import ArchiveError, JobError
from tests.support.reading import assert_same_however_cut_or_resumed, blocks_of, read, rows

NUMBERS = b'{"id":9007199254740993,"p":1.10,"e":1e400,"n":123456789012345678901234567890}'
texts = st.text('a,"\\[]{}\né ', max_size=5)
values = st.recursive(
    st.none() | st.integers() | texts,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3),
    max_leaves=6,
)


def readable(data, size, **options):
    blocks = []
    with suppress(ArchiveError):
        blocks.extend(blocks_of(data, "json", size, **options))
    return rows(blocks)


@given(st.lists(values, max_size=12), st.sampled_from([None, 0, 2]), st.integers(1, 80))
def test_an_array_gives_its_elements_and_their_lines(items, indent, size):
    spelled = [json.dumps(item, indent=indent, ensure_ascii=False).encode() for item in items]
    data = b"[" + b",\n".join(spelled) + b"]"
    lines = [1 + at + b"".join(spelled[:at]).count(b"\n") for at in range(len(items))]
    assert rows(blocks_of(data, "json")) == [(*row, None) for row in zip(lines, spelled, strict=True)]
    assert_same_however_cut_or_resumed(data, "json", size)
    assert_same_however_cut_or_resumed(data, "json", size, max_record_size=12)
    assert read(b'{"x":%b,"r":%b}' % (data, data), "json", size, select="$.r[1::3]") == spelled[1::3]


@given(st.lists(st.sampled_from([*'[]{},:"\\\n 1', '{"a":1}', "\n{"]), max_size=25), st.integers(1, 9))
def test_damaged_documents_read_the_same_however_they_arrive(pieces, size):
    data = "".join(pieces).encode()
    assert readable(data, size) == readable(data, 1000)
    for _, payload, error in readable(data, size):
        assert error or json.loads(b"[%b]" % payload)


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (b'\xef\xbb\xbf{"a": 1}\r\n', [b'{"a": 1}']),
        (b'{"a":1}{"a":2} 3\n"x"', [b'{"a":1}', b'{"a":2}', b"3", b'"x"']),
        (b'[1,{"a":x},"\xff",2]', [b"1", None, None, b"2"]),
        (b'{"a":1}\n{"a":"cu\n{"a":3}\n{"a":4}\n', [b'{"a":1}', None, b'{"a":3}', b'{"a":4}']),
        (b'[\n {"a":\n {"a":2},\n {"a":3}\n]', [None, b'{"a":2}', b'{"a":3}']),
        (b"[1," + b"[" * 10**6 + b"]" * 10**6 + b",2]", [b"1", None, b"2"]),
        (b'[1,"' + b"x" * 11 * 2**20 + b'",2]', [b"1", None, b"2"]),
    ],
    ids=range(7),
)
def test_values_in_a_row_play_and_a_bad_one_fails_alone(data, expected):
    assert read(data, "json") == expected


def test_a_cut_array_gives_its_whole_elements_and_then_fails():
    blocks = []
    with pytest.raises(ArchiveError, match="cut short"):
        blocks.extend(blocks_of(b"[10,20,3", "json"))
    assert [payload for _, payload, _ in rows(blocks)] == [b"10", b"20"]


@pytest.mark.parametrize("select", ["$.r[*]", "$.r[?@.p > 1]", "$..r[-1]"])
@pytest.mark.parametrize("format", ["json", "jsonl"])
def test_selected_numbers_keep_their_spelling(format, select):
    assert read(b'{"r":[%b]}' % NUMBERS, format, select=select) == [NUMBERS]


def test_a_selector_that_cannot_stream_says_why():
    data = b'{"r":[%b]}' % b",".join([b'{"a":1}'] * 50)
    assert read(data, "json", select="$.r[?@.a == 1].a", max_record_size=20) == [b"1"] * 50
    [(_, _, error)] = rows(blocks_of(data, "json", select="$..a", max_record_size=20))
    assert "cannot stream" in error


@pytest.mark.parametrize("format", ["json", "jsonl"])
def test_the_compliance_suite_passes(shared_data, format):
    for case in json.loads((shared_data / "cts.json").read_bytes())["tests"]:
        data = json.dumps(case.get("document")).encode()
        if case.get("invalid_selector"):
            with pytest.raises(JobError):
                read(data, format, select=case["selector"])
        else:
            found = [json.loads(value) for value in read(data, format, select=case["selector"])]
            assert found in case.get("results", [case.get("result")]), case["name"]


def test_public_documents_are_accepted(shared_data):
    for path in (shared_data / "json-accept").glob("*.json"):
        data = path.read_bytes()
        assert read(data, "json", select="$") == [data.strip()], path.name
        assert None not in read(data, "json") + read(data.replace(b"\n", b" "), "jsonl"), path.name
    assert len(read((shared_data / "flights-2k.json").read_bytes(), "json")) == 2000
    assert len(read((shared_data / "earthquakes.json").read_bytes(), "json", select="$.features[*]")) == 1707


BAD = [b'{"n":x}', b'{"n":NaN} ', b'{"n":1}}', b'{"n":"\xff"}', b'{"n":"\\ud83d"}', b'{"n":\n{"n":\n{x}}}']
TORN = [b'{"n":"cu', b'{"n":"\\', b'{"n":', b"{", b'{"n":{"n":1}', b'{"n":[', b'{"n":[1']
MISLEADING = [b'{"n":[{"n":1},{"n":2}]}', b'{"n":\n1} ', b' {"n":1}', b"7", b"[8]", b"", b'{"n":1},{"n":2}']
ODD_VALUES = [*BAD, *TORN, *MISLEADING, b'{"n":"%b"}' % (b"x" * 400)]


@pytest.mark.parametrize("gap", [b",", b",\n", b",\r\n\t", b" ,\r\n  ", b",\n\n", b"\n", b""])
@pytest.mark.parametrize("options", [{}, {"max_record_size": 300}, {"select": "$[1::2]"}], ids=str)
def test_bad_values_among_many_read_as_they_do_one_by_one(gap, options):
    rng = random.Random(5)
    for _ in range(30):
        odd, gaps = rng.sample(ODD_VALUES, 3), [gap] * 30 + [gap.replace(b",", b"")]
        items = [rng.choice(odd) if rng.random() < 0.1 else b'{"n":%d}' % n for n in range(60)]
        body = b"".join(item + rng.choice(gaps) for item in items) + gap.join([b'{"n":0}'] * 3)
        data = b"[\n%b\n]" % body if b"," in gap else body
        one_by_one = readable(data, 1, **options)
        assert readable(data, 300, **options) == one_by_one == readable(data, 10_000, **options)


def test_a_comma_is_still_due_after_an_unselected_value_that_is_not_utf8():
    data = b'[{"n":0},{"n":1},{"n":"\xff"}{"n":3},{"n":4},{"n":5},{"n":6}]'
    one_by_one = readable(data, 1, select="$[1::2]")
    assert [error for _, _, error in one_by_one] == [None, "not valid JSON: no comma comes before it", None]
    assert readable(data, 10_000, select="$[1::2]") == one_by_one
