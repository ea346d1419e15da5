import gzip
import json
from functools import partial

import pytest

from replay_console.core import Job, play
from replay_console.core.errors import JobError
from replay_console.core.readers.table.reader import CsvReader, TsvReader
from tests.support.cutting import Growing, read

csv = partial(read, CsvReader)
CLEAN = [{"id": "007", "name": "Zoë", "price": "1.5"}, {"id": "8", "name": "Al", "price": "2"}]


def test_the_csv_spectrum_reads_as_its_authors_say(shared_data):
    files = sorted((shared_data / "csv-spectrum" / "csvs").iterdir())
    assert len(files) == 11
    for file in files:
        expected = json.loads((file.parents[1] / "json" / f"{file.stem}.json").read_bytes())
        assert csv(file.read_bytes()).values == expected, file.name


def test_public_tables_have_their_counts(shared_data):
    assert len(csv((shared_data / "seattle-weather.csv").read_bytes(), types="date=date").values) == 1461
    rates = read(TsvReader, (shared_data / "unemployment.tsv").read_bytes(), types="id=long,rate=double")
    assert (len(rates.payloads), rates.payloads[0]) == (3218, b'{"id":1001,"rate":0.097}')


@pytest.mark.parametrize("block_size", [1, None])
@pytest.mark.parametrize(
    "text",
    [
        "id,name,price\n007,Zoë,1.5\n8,Al,2",
        "\ufeffid,name,price\r\n007,Zoë,1.5\r\n8,Al,2\r\n",
        "id,name,price\r007,Zoë,1.5\r8,Al,2\r",
        "id,name,price\r\r\n007,Zoë,1.5\r\r\n8,Al,2\r\r\n",
        "id;name;price\n007;Zoë;1.5\n8;Al;2\n",
        "id\tname\tprice\n007\tZoë\t1.5\n8\tAl\t2\n",
        "id|name|price\n007|Zoë|1.5\n8|Al|2\n",
        '"id";"name";"price"\n"007";"Zoë";"1.5"\n"";"";""\n"8";"Al";"2"\n',
        'id, name, price\n007, "Zoë", 1.5\n8, Al, 2\n',
        "id ,name ,price \n007,Zoë,1.5\n8,Al,2\n",
        "\n,,\nid,name,price\n\n007,Zoë,1.5\n  \n,,\n8,Al,2\n,\n\n",
        "id,name,price,\n007,Zoë,1.5,\n8,Al,2,\n",
        "id;name;price;;\r\n007;Zoë;1.5;;\r\n8;Al;2;;\r\n",
        "id, name, price,\n007, Zoë, 1.5,\n8, Al, 2,\n",
        "sep=;\nid;name;price\n007;Zoë;1.5\n8;Al;2\n",
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(text, block_size):
    outcome = csv(text, block_size=block_size)
    assert (outcome.values, outcome.failures) == (CLEAN, [])


@pytest.mark.parametrize(
    "title",
    [
        "Sales\n",
        "Sales\nby shop\n\n",
        "Sales,,\n,,\n",
        "Sales,,\n",
        ",Sales,\n",
        "Sales, 2026\n",
        "By,me\nOn,Monday\n\n",
    ],
)
def test_a_title_is_skipped_and_the_user_is_told(title):
    outcome = csv(f"{title}id,name,price\n007,Zoë,1.5\n8,Al,2\n")
    assert outcome.values == CLEAN
    assert outcome.rows[0][0] == title.count("\n") + 2
    [note] = outcome.notes
    assert "title" in note and title[:2] in note


@pytest.mark.parametrize(
    ("text", "values", "failed"),
    [
        ("name\nAl\nBo,Jr\nCy\n", [{"name": "Al"}, {"name": "Cy"}], 1),
        ("a,b\n1,2,3\n4,5,6\n", [], 2),
        ("a,\n1,2\n3,4\n", [{"a": "1", "column_2": "2"}, {"a": "3", "column_2": "4"}], 0),
    ],
)
def test_a_header_is_not_taken_for_a_title(text, values, failed):
    outcome = csv(text)
    assert (outcome.values, len(outcome.failures), outcome.notes) == (values, failed, [])


def test_decimal_commas_do_not_hide_semicolons():
    outcome = csv("name;price\nAl;1,5\nBo;2,25\n", types="price=double")
    assert outcome.payloads == [b'{"name":"Al","price":1.5}', b'{"name":"Bo","price":2.25}']


@pytest.mark.parametrize("text", ["a;b,c\n1;2,3\n4;5,6\n", "a;b;c\n1;2\n3\n4;5;6;7\n"])
def test_an_unclear_delimiter_names_the_option(text):
    outcome = csv(text)
    assert outcome.rows == []
    assert "--delimiter" in str(outcome.fault)
    assert csv(text, delimiter=";").values


def test_backslashes_and_quoted_commas_are_data():
    assert csv('7,"red,green","C:\\tmp\\"', no_header=True).values == [["7", "red,green", "C:\\tmp\\"]]


@pytest.mark.parametrize(
    ("delimiter", "text", "cells"),
    [
        ("||", "a|b||c", ["a|b", "c"]),
        ("||", '"a||b"|||"c"', ["a||b", '|"c"']),
        ("§", 'a§"b§"', ["a", "b§"]),
        (r"\t", "a\tb", ["a", "b"]),
        (r"\u0001", "a\x01b", ["a", "b"]),
        ("\n", '"a,b', ['"a,b']),
    ],
)
def test_a_delimiter_is_honoured_whole(delimiter, text, cells):
    assert csv(text, delimiter=delimiter, no_header=True).values == [cells]


@pytest.mark.parametrize("delimiter", ["", '"', ",\n"])
def test_a_delimiter_that_cannot_work_is_refused(delimiter):
    with pytest.raises(JobError, match="cannot separate"):
        CsvReader(Job(delimiter=delimiter))


def test_repeated_and_empty_names_get_distinct_keys():
    [record] = csv('a,a,,a_2,column_3,"q""%b"\n1,2,3,4,5,6\n').values
    assert record == {"a": "1", "a_3": "2", "column_3_2": "3", "a_2": "4", "column_3": "5", 'q"%b': "6"}


def test_a_long_row_fails_alone_and_a_short_one_gets_nulls():
    outcome = csv('a,b\r\n1,2\r\n3,"x\r\ny",5\r\n6\r\n7,8\r\n')
    assert outcome.values == [{"a": "1", "b": "2"}, {"a": "6", "b": None}, {"a": "7", "b": "8"}]
    assert outcome.failures == [(3, b'3,"x\r\ny",5', "the row has 3 cells, and the header only 2")]
    assert outcome.prologue == b"a,b\r\n"


def test_the_null_marker_matches_whole_cells():
    outcome = csv("a,b,c\nNA,NAN,NA\n", null="NA", types="c=long")
    assert outcome.values == [{"a": None, "b": "NAN", "c": None}]


def test_a_lone_pair_of_quotes_is_an_empty_value():
    assert csv('a\n""\n\nx\n').values == [{"a": ""}, {"a": "x"}]


def test_a_row_that_fails_its_type_keeps_its_bytes():
    outcome = csv('ID,"a,b"\n1,true\n"3.9",true\n,FALSE\n', types="id=LONG, a,b=boolean")
    assert outcome.values == [{"ID": 1, "a,b": True}, {"ID": None, "a,b": False}]
    assert outcome.failures == [(3, b'"3.9",true', "column id: '3.9' is not a whole number")]


def test_without_a_header_types_go_by_number():
    assert csv("1,2\n3,4\n5\n", no_header=True, types="1=long").values == [["1", 2], ["3", 4], ["5"]]


@pytest.mark.parametrize(
    ("types", "message"),
    [("prize=long", "did you mean 'price'"), ("price", "no type"), ("price=int", "long")],
)
def test_wrong_types_are_a_job_error(types, message):
    with pytest.raises(JobError, match=message):
        csv("id,price\n1,2\n", types=types)


def test_undecodable_bytes_name_the_option():
    data = "a,b\n1,é\n2,x\n".encode("latin-1")
    [(line, payload, error)] = csv(data).failures
    assert (line, payload, "--encoding" in error) == (2, b"1,\xe9", True)
    assert csv(data, encoding="latin-1").values[0] == {"a": "1", "b": "é"}


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le"])
def test_utf_16_needs_the_option_and_says_so_once(encoding):
    data = "a,b\n\u010a,2\n".encode(encoding)
    assert csv(data, encoding=encoding).values == [{"a": "\u010a", "b": "2"}]
    for outcome in csv(data), csv(data, no_header=True):
        assert (outcome.rows, "--encoding" in str(outcome.fault)) == ([], True)


def test_every_mark_resumes_behind_its_rows_and_never_sends_the_header():
    text = 'Title\na;b\n1;"x\ny"\n2;3;4\n\n5;"z\n6;7\n8;9'
    whole = csv(text, block_size=3)
    assert len({count for count, _ in whole.marks}) > 2
    for count, mark in whole.marks:
        resumed = csv(text, start=mark)
        assert (resumed.rows, resumed.notes) == (whole.rows[count:], [])


def test_a_half_written_row_waits():
    file = Growing(CsvReader)
    assert file.append(b"Title\n") == file.append(b"a;b\n") == file.append(b'1;"\xc3') == []
    assert file.append(b"\xbc\n") == []
    assert file.append(b'x"\n2;') == [{"a": "1", "b": "ü\nx"}]
    assert file.append(b"3\r")[1:] == []
    assert file.append(b"\n")[1:] == [{"a": "2", "b": "3"}]


@pytest.mark.parametrize("workers", [1, 2])
def test_each_file_reaches_nats_by_its_own_header(tmp_path, server, workers):
    (tmp_path / "a.csv").write_text("x,y\n" + "".join(f"{n},{'v' * 50}\n" for n in range(12_000)))
    (tmp_path / "b.csv.gz").write_bytes(gzip.compress(b"\xef\xbb\xbfy,x\r\n1,2\r\n1,2,3\r\n"))
    (tmp_path / "c.tsv").write_text("x\ty\n3,4\t5\n")
    subscriber = server.subscribe()
    summary = play(Job(path=str(tmp_path), server=server.url, interval="0", workers=workers))
    expected = [b'{"x":"%d","y":"%b"}' % (n, b"v" * 50) for n in range(12_000)]
    assert subscriber.payloads() == [*expected, b'{"y":"1","x":"2"}', b'{"x":"3,4","y":"5"}']
    assert summary.failed == 1


def test_a_truncated_table_delivers_its_whole_rows(tmp_path, server):
    packed = gzip.compress(b"n,v\n" + b"".join(b"%d,%d\n" % (n, n**5) for n in range(40)))
    (tmp_path / "a.csv.gz").write_bytes(packed[:-40])
    subscriber = server.subscribe()
    summary = play(Job(path=str(tmp_path), server=server.url, interval="0"))
    arrived = subscriber.payloads()
    assert arrived == [b'{"n":"%d","v":"%d"}' % (n, n**5) for n in range(len(arrived))]
    assert (len(arrived) > 20, summary.failed_files) == (True, 1)


@pytest.mark.parametrize("options", [{}, {"null": "NA"}])
def test_a_filled_cell_behind_a_trailing_delimiter_is_kept(options):
    outcome = csv('a,b,\n1,2,\n3,4,x\n5,6\n7,8,,"column_3":""\n', **options)
    assert outcome.values == [
        {"a": "1", "b": "2"},
        {"a": "3", "b": "4", "column_3": "x"},
        {"a": "5", "b": "6"},
    ]
    assert outcome.failures[0][1] == b'7,8,,"column_3":""'
