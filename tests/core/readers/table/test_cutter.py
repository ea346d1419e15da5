import json
import random
import re
import tracemalloc
from functools import partial

import pytest

from replay_console.core.readers.table.reader import CsvReader
from tests.support.cutting import read

csv = partial(read, CsvReader)


def reference(text, delimiter):
    """(line, cells) for each row, a character at a time; None if its quotes are wrong anywhere."""
    rows, cells, cell, state, line, first, at = [], [], "", "start", 1, 1, 0
    text += "\n"
    while at < len(text):
        token = next(t for t in ("\r\n", delimiter, text[at]) if text.startswith(t, at))
        at += len(token)
        ends_line = token in ("\r\n", "\r", "\n")
        line += ends_line
        if state == "quoted":
            state, cell = ("closed", cell) if token == '"' else (state, cell + token)
        elif token == '"' and state != "bare":
            state, cell = "quoted", cell + '"' * (state == "closed")
        elif token == delimiter or ends_line:
            cells.append(cell)
            if ends_line:
                if any(cells) if len(cells) > 1 else cell.strip() or state == "closed":
                    rows.append((first, cells))
                cells, first = [], line
            cell, state = "", "start"
        elif state == "closed":
            return None
        else:
            state, cell = "bare", cell + token
    return None if state == "quoted" else rows


def noise(rng, delimiter):
    parts = ["a", "é", " ", "\\", "\t", "|", '"', '""', '"x"', "\n", "\n", "\r\n", "\r", *[delimiter] * 4]
    return "".join(rng.choices(parts, k=rng.randrange(25)))


@pytest.mark.parametrize("delimiter", [",", "\t", "||", "§"])
def test_valid_tables_split_as_a_plain_reference_does(delimiter):
    rng, valid = random.Random(1), 0
    for _ in range(1500):
        text = noise(rng, delimiter)
        outcome = csv(text, delimiter=delimiter, no_header=True, block_size=rng.choice([1, 3, 100]))
        if (expected := reference(text, delimiter)) is None:
            assert outcome.failures or delimiter == "\t", text  # there, such quotes may be text
        elif delimiter != "\t" or not outcome.marks[-1][1].state.get("no_quotes"):
            valid += 1
            assert [(line, json.loads(payload)) for line, payload, _ in outcome.rows] == expected, text
    assert valid > 500


@pytest.mark.parametrize("limit", [6, 1000])
def test_damaged_tables_do_not_depend_on_blocks_or_on_where_reading_starts(limit):
    rng = random.Random(2)
    for _ in range(700):
        text = "a,b\n" + noise(rng, ",") + noise(rng, ",")
        options = {"delimiter": ",", "max_record_size": limit}
        whole, cut = csv(text, **options), csv(text, block_size=rng.choice([1, 2, 5]), **options)
        assert cut.rows == whole.rows, text
        for count, mark in cut.marks[-2:]:
            assert csv(text, start=mark, **options).rows == whole.rows[count:], text


@pytest.mark.parametrize("later", ["4,d", '4,"d"'])
def test_an_unclosed_quote_fails_its_line_alone(later):
    outcome = csv(f'a,b\n1,x\n2,"oops\n3,c\n{later}\n')
    assert [record["a"] for record in outcome.values] == ["1", "3", "4"]
    [(line, payload, error)] = outcome.failures
    assert (line, payload, "not closed" in error) == (3, b'2,"oops', True)


def test_the_lines_of_a_damaged_cell_are_not_sent_as_rows():
    outcome = csv('a,b\n1,"one\ntwo" three\n2,x\n3,"four\nfive')
    assert outcome.values == [{"a": "2", "b": "x"}]
    assert [row[:2] for row in outcome.failures] == [(2, b'1,"one\ntwo" three'), (5, b'3,"four\nfive')]


def test_a_row_may_be_exactly_as_long_as_the_limit():
    outcome = csv("a,b\r\n1,345\r\n2,3456\r\n3,345", max_record_size=5)
    assert [error is None for _, _, error in outcome.rows] == [True, False, True]


def test_a_cell_may_be_larger_than_the_csv_modules_own_limit():
    assert csv(f'a,b\n1,"{"x" * 300_000}\n"\n').values == [{"a": "1", "b": "x" * 300_000 + "\n"}]


@pytest.mark.parametrize(
    "row",
    [b"2,%b", b'2,"%b"', b'2,"%b', b'2,"\n%b\n"', b'2,"a""\n%b\nb"'],
    ids=["bare", "quoted", "unclosed", "lines", "escapes"],
)
def test_an_overlong_row_fails_alone_and_is_never_held_whole(row):
    data = b"a,b\n1,x\n" + row % (b"y" * 20_000_000) + b"\n3,z\n"
    tracemalloc.start()
    outcome = csv(data, max_record_size="100kB")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert outcome.values == [{"a": "1", "b": "x"}, {"a": "3", "b": "z"}]
    [(line, _, error)] = outcome.failures
    assert (line, bool(re.search("--max-record-size", error)), peak < 8_000_000) == (3, True, True)


def test_rows_far_behind_an_unclosed_quote_are_delivered():
    outcome = csv('a,b\n0,"x\n' + "1,y\n" * 5000, max_record_size=1000)
    assert (len(outcome.values), len(outcome.failures)) == (5000, 1)


def test_short_rows_below_a_huge_header_come_a_few_at_a_time():
    outcome = csv(f"{'n' * 1_000_000},b\n" + "1,2\n" * 100, delimiter=",")
    counts = [count for count, _ in outcome.marks]
    assert counts[-1] == 100
    assert max(map(int.__sub__, counts, [0, *counts])) < 40
