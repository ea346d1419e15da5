import csv
import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from replay_console.core.batch import Batch
from replay_console.core.serializers.csv import MOST_COLUMNS, CsvSerializer, TsvSerializer
from tests.support.serializing import serialized


def rows(content, **dialect):
    return list(csv.reader(io.StringIO(content.decode(), newline=""), **dialect))


def table(*records):
    return rows(serialized(CsvSerializer, [json.dumps(record).encode() for record in records])[0])


def test_numbers_keep_their_spelling_and_nested_values_stay_json():
    record = b'{"a":1.10,"b":-0,"c":1e400,"d":123456789012345678901234567890,"e":null,"f":{"g":[1.0,"x"]}}'
    assert rows(serialized(CsvSerializer, [record])[0]) == [
        list("abcdef"),
        ["1.10", "-0", "1e400", "123456789012345678901234567890", "", '{"g":[1.0,"x"]}'],
    ]


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", "\r=1", "  =1", "＝1", "-1\n+2"])
def test_a_formula_stays_text_in_a_cell_and_in_the_header(text):
    assert table({text: text}) == [[f"'{text}"], [f"'{text}"]]


@pytest.mark.parametrize("value", [-5, -1.5, "-5", "+3.25", "-.5", "-1e-9", "-1,5", "-", "a=b"])
def test_a_signed_number_is_left_alone(value):
    assert table({"v": value})[1] == [str(value)]


def test_arrays_make_a_table_with_no_header():
    assert table(["a", 1], ["b", None, 3], {"k": 1}) == [["a", "1"], ["b", "", "3"], ['{"k": 1}']]


def test_what_is_not_an_object_goes_into_one_column():
    assert table({"a": 1}, "x", [1]) == [["a", "value"], ["1", ""], ["", "x"], ["", "[1]"]]
    assert rows(serialized(CsvSerializer, [b"=x, y"], plain=True)[0]) == [["value"], ["'=x, y"]]


def test_an_empty_record_is_still_a_row():
    assert table({"a": ""}, {}) == [["a"], [""], [""]]


def test_tsv_separates_with_tabs():
    content, _ = serialized(TsvSerializer, [b'{"a":"x\\ty","b":2}'])
    assert rows(content, delimiter="\t") == [["a", "b"], ["x\ty", "2"]]


def test_where_the_header_cannot_grow_a_late_field_fails_its_record():
    writer = CsvSerializer()
    writer.encode(Batch(payloads=[b'{"a":1}']))
    errors = writer.screen(Batch(payloads=[b'{"a":2}', b'{"a":3,"late":1}']))
    assert list(errors) == [1]
    assert "'late'" in errors[1]


def test_a_record_with_endless_fields_fails_alone():
    wide = json.dumps(dict.fromkeys(range(MOST_COLUMNS), 1)).encode()
    content, errors = serialized(CsvSerializer, [b'{"a":1}', wide, b'{"a":2}'])
    assert (content, list(errors)) == (b"a\n1\n2\n", [1])


texts = st.text('ab,"\n\r;é', max_size=3).filter(lambda text: not text.startswith("\r"))


@given(st.lists(st.dictionaries(texts, texts, max_size=3), min_size=1, max_size=6), st.data())
def test_a_growing_header_gives_the_same_table_and_can_be_undone(records, data):
    payloads = [json.dumps(record).encode() for record in records]
    writer, content, history = CsvSerializer(can_revise=True), b"", []
    for payload in payloads:
        added = writer.encode(Batch(payloads=[payload]))
        if revision := writer.revision():
            content = b"".join(revision(io.BytesIO(content)))
        content += added
        history.append((writer.state, content))

    columns = list({key: None for record in records for key in record}) or [""]
    assert rows(content) == [columns] + [[record.get(key, "") for key in columns] for record in records]
    assert content == serialized(CsvSerializer, payloads)[0]
    state, earlier = data.draw(st.sampled_from(history))
    assert b"".join(CsvSerializer(state).revision()(io.BytesIO(content))) == earlier


def test_sparse_keys_come_in_small_pieces_with_the_same_bytes():
    payloads = [b'{"k%d": %d}' % (n % 1500, n) for n in range(3000)]
    pieces = list(CsvSerializer().encode_in_pieces(Batch(payloads=payloads)))
    header = ",".join(f"k{n}" for n in range(1500))
    rows = [f"{',' * (n % 1500)}{n}{',' * (1499 - n % 1500)}" for n in range(3000)]
    assert b"".join(pieces).decode().splitlines() == [header, *rows]
    assert max(map(len, pieces)) < 10_000
