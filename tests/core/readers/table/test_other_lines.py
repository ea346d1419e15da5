"""Comments, repeated headers, footers and unusual quoting, and the tables that only look like them."""

import random
from functools import partial

import pytest

from replay_console.core.errors import JobError
from replay_console.core.readers.table.reader import CsvReader, TsvReader
from tests.support.cutting import Growing, read
from tests.support.reading import blocks_of

csv, tsv = partial(read, CsvReader), partial(read, TsvReader)
CLEAN = [{"id": "1", "city": "Oslo", "n": "5"}, {"id": "2", "city": "Rome", "n": "7"}]
HEADER, FIRST, SECOND = "id,city,n\n", "1,Oslo,5\n", "2,Rome,7\n"
TABLE = HEADER + FIRST + SECOND


def same_however_read(reader, text, **options):
    whole = reader(text, **options)
    for size in (1, 7):
        cut = reader(text, block_size=size, **options)
        assert cut.rows == whole.rows
        for count, mark in cut.marks:
            assert reader(text, start=mark, **options).rows == whole.rows[count:]
    assert whole.fault is None
    return whole


@pytest.mark.parametrize(
    "text",
    [
        "# gauge\n" + TABLE,
        "#gauge\n\n#v2\n" + TABLE,
        "# Units: metres, UTC, chart zero\n" + HEADER + FIRST + "# cleaned, reset, ok\n#x\n" + SECOND,
        "# a,b,c\n" + TABLE,
        '"# Units: m, UTC",,\n# two,,\n' + TABLE,
        "# licence\n" * 80 + TABLE + "# end",
        "# x\n" + TABLE.replace(",", ";"),
        HEADER + FIRST + "# sensor cleaned\n" + SECOND,
        HEADER + FIRST + "# sensor cleaned,,\n" + SECOND,
        HEADER + FIRST + HEADER + SECOND + HEADER.strip(),
        HEADER + FIRST + "\ufeff" + HEADER + SECOND,
        HEADER + ",,kg\n" + FIRST + SECOND,
        HEADER + "[-],,(m/s²)\n" + FIRST + SECOND + "Total,,12\n",
        "Harbour\n" + HEADER + "s,,°C\n" + FIRST + SECOND + "(2 rows)\n",
        HEADER + "--,----,-\n" + FIRST + SECOND + "\n(2 rows affected)\n",
        HEADER + "----+------+---\n" + FIRST + SECOND,
        TABLE + "Total: account,,12\n",
        TABLE + "Total,,12\n",
        TABLE + ",TOTAL:,12",
        TABLE + "\n,,\nGrand total,2,12\nPrinted by Ann\n\n",
        TABLE + "(2 rows)\n",
        TABLE + "\nOpening balance:,1\nClosing balance:,,13\n",
        HEADER + FIRST + "\n" + HEADER + SECOND,
        TABLE + "\nSource: the harbour office,,\n",
    ],
)
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_lines_that_are_not_records_are_skipped_with_a_note(text, end):
    outcome = same_however_read(csv, text.replace("\n", end))
    assert (outcome.values, outcome.failures) == (CLEAN, [])
    assert "--all-rows" in outcome.notes[-1]


@pytest.mark.parametrize(
    ("text", "first_column"),
    [
        ("#,name\n1,Al\n2,Bo\n", ("#", "1", "2")),
        ("#,name\nA,Al\nB,Bo\n", ("#", "A", "B")),
        ('"#","name"\n"#1","Al"\n"#2","Bo"\n', ("#", "#1", "#2")),
        ("#id,name\n#a,Al\nb,Bo\n", ("#id", "#a", "b")),
        ("# of pets,name\n3,Al\n", ("# of pets", "3")),
        ("# time, level\n1,2\n3,4\n", ("# time", "1", "3")),
        ("##format=4\n##by=x\n#CHROM,POS\nX,5\n", ("#CHROM", "X")),
        ("# colours\nhex,name\n#ff0000,red\n", ("hex", "#ff0000")),
        ("rank,name\n# 1,Al\n#2\n", ("rank", "# 1", "#2")),
        ("tag\n#a\n# b\ntag\n", ("tag", "#a", "# b", "tag")),
        ("firm,n\nTotal,\nShell,2\n", ("firm", "Total", "Shell")),
        ("a,b\n+++,--\n1,2\n", ("a", "+++", "1")),
        ("size\nm\n42\n44\n", ("size", "m", "42", "44")),
        ("unit,n\nkg,\nlb,2\n", ("unit", "kg", "lb")),
        ("name,n\nAl,kg\nBo,2\nCy,3\n", ("name", "Al", "Bo", "Cy")),
        ("name,n\nAl,1\nBo Li\n", ("name", "Al", "Bo Li")),
        ('a,b\nx,"1\n# two\na,b\nTotal,"\n', ("a", "x")),
    ],
)
def test_data_that_looks_like_such_lines_is_sent(text, first_column):
    values = same_however_read(csv, text).values
    assert (next(iter(values[0])), *(next(iter(row.values())) for row in values)) == first_column


def test_a_total_is_known_by_its_sum_and_a_doubtful_one_is_sent_with_a_note():
    assert len(csv("firm,n\nBP,1.5\nShell,2\nTotal,3.50\n").values) == 2
    doubtful = csv("firm,n\nBP,1.5\nShell,2\nTotal,9\n")
    assert len(doubtful.values) == 3 and "may be a footer" in doubtful.notes[0]


@pytest.mark.parametrize(
    "rows",
    [
        'BP;1,200.50\nShell;900\nTotal;"2,100.50"',
        "BP;1.200,5 €\nShell;900 €\nTotal;2.100,50 €",
        "BP;$0.33\nShell;$0.33\nTotal;$0.67",
        "BP;1\nShell;2\nGrand Total;9",
        "BP;1\nShell;2\nTotal:;9",
    ],
)
def test_a_total_is_known_however_its_amounts_are_written(rows):
    assert [row["firm"] for row in csv(f"firm;n\n{rows}\n").values] == ["BP", "Shell"]


@pytest.mark.parametrize(("amount", "is_sent"), [(135_000, False), (8, True)])
def test_the_total_of_a_long_table_is_known_by_its_size(amount, is_sent):
    rows = "".join(f"firm,{n},{n % 10}\n" for n in range(30_000))
    assert len(csv(f"firm,id,n\n{rows}Total,{10**9},{amount}\n").values) == 30_000 + is_sent


@pytest.mark.parametrize(("views", "count"), [("1,534", 3), ("1,500", 4)])
def test_a_last_row_with_no_label_is_a_total_only_if_it_holds_a_sum(views, count):
    assert len(csv(f'page,views\n/,"1,204"\n/pay,310\n/faq,20\n,"{views}"\n').values) == count


@pytest.mark.parametrize(
    "text",
    [
        "02 Jan 2026,Tea,£5.00\n03 Jan 2026,Rye,£1.00\n",
        "1,Al,3.5\n2,Bo,4\n",
        "Al,2026-01-15\nBo,2026-01-16\n",
        "0.5,1\n0.7,2\n",
    ],
)
def test_a_first_row_of_data_is_never_spent_as_the_header(text):
    outcome = csv(text)
    assert not outcome.values and "--no-header" in str(outcome.fault)
    assert (len(csv(text, no_header=True).values), len(csv(text, all_rows=True).values)) == (2, 1)


@pytest.mark.parametrize(
    "header",
    [
        "land,2019,2020",
        "0,1,2",
        "land,2026-01-15,2026-01-16",
        "08:00,09:00,10:00",
        "day,08:00,09:00,note",
        "2019,2020,2021,note",
    ],
)
def test_numbers_and_dates_may_name_columns(header):
    outcome = csv(f"{header}\n7,3000,3100\n")
    assert [list(row) for row in outcome.values] == [header.split(",")]


LOGGED = '"TIME","RECORD","Batt"\n"TS","RN","Volts"\n"","","Smp"\n"2026-01-15 10:00:00",0,12.5\n'


@pytest.mark.parametrize("metadata", ['"TOA5","Pier","CR1000","4711","CPU:a.CR1"\n', '"TOA5","Pier"\n'])
@pytest.mark.parametrize("delimiter", [",", ";", "\t"])
def test_metadata_of_another_width_is_not_the_header(metadata, delimiter):
    text = (metadata + LOGGED + '"2026-01-15 10:01:00",1,"NAN"\n').replace(",", delimiter)
    first = {"TIME": "2026-01-15 10:00:00", "RECORD": "0", "Batt": "12.5"}
    rows = [first, {"TIME": "2026-01-15 10:01:00", "RECORD": "1", "Batt": "NAN"}]
    assert same_however_read(csv, text).values == rows
    assert len(csv(text, all_rows=True).values) == 4
    file = Growing(CsvReader)
    assert [file.append(line.encode()) for line in text.splitlines(keepends=True)][-2:] == [rows[:1], rows]


@pytest.mark.parametrize(
    ("above", "line"), [("Report,by Ann,draft,final\n", 2), ("lat,lon,height,zone\n52.5,13.4,38,GMT\n\n", 4)]
)
def test_two_possible_headers_are_both_named(above, line):
    outcome = csv(above + TABLE)
    assert not outcome.values
    assert "--header-line 1" in str(outcome.fault) and f"--header-line {line}" in str(outcome.fault)
    assert same_however_read(csv, above + TABLE, header_line=line).values == CLEAN
    assert list(csv(above + TABLE, header_line=1).values[0]) == above.split("\n")[0].split(",")
    assert "--header-line" in str(csv(TABLE, header_line=9).fault)


@pytest.mark.parametrize(
    "text",
    [
        "land,2019,2020,note\nPeru,1,2\nChad,3,4\n",
        "land,2019,2020,note\nPeru,n/a,unknown\nChad,3,4\n",
        "land,2019,2020,note\nPeru,secret,secret\nChad,3,4\n",
        "land,2019,note\nPeru,secret\nChad,3\n",
        "name,city,note\nAl,Oslo\nBo,Rome\nCy,Bern\n",
        "name,n,\nAl,absent\nBo,2\nCy,3\n",
        "name,n,note\nAl,absent\nBo,2,late\nCy,3\nDi,4\n",
    ],
)
def test_a_header_above_short_rows_stays_the_header(text):
    values = csv(text).values
    assert next(iter(values[0])) == text.split(",")[0] and len(values) == text.count("\n") - 1


PAYMENTS = "date,amount\n2026-01-01,2.5\n2026-01-02,4\n"
SHARES = "name,amount\nBo,2\nAl,3\n"


@pytest.mark.parametrize(
    ("above", "table"),
    [
        ("Account:,123\n", PAYMENTS),
        ("Account:,123\nCurrency:,EUR\n", PAYMENTS),
        ("Account: 123,\nCurrency: EUR,\n", PAYMENTS),
        ("Station,Berlin\n\n", PAYMENTS),
        ("Account:,123\nOwner:,Ann\n\n", SHARES),
        ("Account:,123\n\n", "name,city\nBo,Oslo\nAl,Rome\n"),
        ("Account:,123\nCurrency:,EUR\n", TABLE),
        ("Account:,123,\nCurrency:,EUR,\n", TABLE),
        ("Account:,123,\nBalance:,1.50,EUR\n", TABLE),
        ("Statement\nAccount:,123\nCurrency:,EUR\n", TABLE),
    ],
)
@pytest.mark.parametrize("delimiter", [",", ";", "\t"])
def test_keys_and_values_above_the_header_are_skipped(above, table, delimiter):
    text, clean = (above + table).replace(",", delimiter), csv(table).values
    outcome = same_however_read(csv, text)
    assert (outcome.values, outcome.failures) == (clean, [])
    assert "above the header" in outcome.notes[0]
    file = Growing(CsvReader)
    assert [file.append(line.encode()) for line in text.splitlines(keepends=True)][-1] == clean


@pytest.mark.parametrize(
    ("above", "table"),
    [
        ("Exported by,Ann\nDate,2026-01-01\n", SHARES),
        ("Account:,123\n", SHARES),
        ("Station,Berlin\n\n", SHARES),
        ("Account:,123\n", "name,city\nBo,Oslo\nAl,Rome\n"),
    ],
)
def test_keys_and_values_that_may_be_the_table_are_refused_with_both_headers(above, table):
    outcome, line = csv(above + table), above.count("\n") + 1
    assert not outcome.values
    assert "--header-line 1" in str(outcome.fault) and f"--header-line {line}" in str(outcome.fault)
    assert csv(above + table, header_line=line).values == csv(table).values


@pytest.mark.parametrize(("above", "line"), [("Report,Sales\n", 2), ("Report,Sales\nYear,2026\n", 3)])
def test_words_above_numbers_that_look_like_any_row_are_sent_with_a_note(above, line):
    outcome = csv(above + SHARES)
    assert len(outcome.values) == line + 1 and f"--header-line {line}" in outcome.notes[0]


@pytest.mark.parametrize("seed", range(4))
def test_a_table_of_two_columns_keeps_its_header_and_every_row(seed):
    chance = random.Random(seed)
    words = ["Al", "Bo Li", "pending", "n/a", "", "unknown", "re: lunch", "a=b"]
    kinds = [words[:3], ["1", "22", "3"], ["2026-01-15", "2026-02-01"], ["2.5", "-7"]]
    for _ in range(150):
        header = chance.choice([["name", "amount"], ["Name:", "Amount:"]])
        keys, values = chance.choices(kinds, k=2)
        rows = [
            [chance.choice(keys), chance.choice(values if chance.random() < 0.7 else words)]
            for _ in range(chance.randint(2, 8))
        ]
        end = chance.choice(["\n", "\n\n"])
        text = "".join(",".join(row) + end for row in [header, *rows])
        assert csv(text).values == [dict(zip(header, row, strict=True)) for row in rows], text


def padded(text):
    """As a spreadsheet saves it."""
    width = max(line.count(",") for line in text.splitlines())
    return "".join(line + "," * (width - line.count(",")) + "\n" for line in text.splitlines())


STAFF = "name,city,team\nAl,Oslo,red\nBo,Rome,blue\n"
YEARS = "land,code,2019,2020\nPeru,PE,1,2\nChad,TD,3,4\n"


@pytest.mark.parametrize(
    ("above", "table"),
    [
        ("Staff\n", STAFF),
        ("Sales\nJanuary 2026\n", "name,city,sum\nAl,Oslo,$1.00\nBo,Rome,\n"),
        ("Population\n", YEARS),
        ("Source,Census\n\nUpdated,2026-01-01\n\n", YEARS),
        ("Plot: 7\n", "id,level,event\n1,7.5\n2,7.6\n3,7.7\n4,7.7,stopped\n"),
        ("TOA5,Pier,CR1000,4711,CPU:a.CR1\n", TABLE),
        ("Account:,123,Currency:,EUR\n\n", "date,item,sum,left\n2026-01-02,tea,5,9\n2026-01-03,rye,6,3\n"),
        ("Account:,123\nCurrency:,EUR\n\n", HEADER),
    ],
)
@pytest.mark.parametrize("saved", [str, padded])
def test_rows_above_the_header_are_skipped_whether_or_not_they_are_padded(above, table, saved):
    outcome = same_however_read(csv, saved(above + table))
    assert (outcome.values, outcome.failures) == (csv(saved(table)).values, [])
    assert "above the header" in outcome.notes[0]


@pytest.mark.parametrize(
    ("above", "line"), [("TOA5,Pier,4711\n", 2), ("account,owner,balance\n123,Ann,18\n\n", 4)]
)
def test_metadata_as_wide_as_the_table_is_refused_with_both_headers(above, line):
    fault = str(csv(above + TABLE).fault)
    assert "--header-line 1" in fault and f"--header-line {line}" in fault


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("a,\nx,y\nz,w\n", 2),
        ("key,value\nport,80\nstarted,2026-01-01\nuser,ann\nretries,3\ntimeout,5\n", 4),
    ],
)
def test_a_table_with_a_row_that_may_be_its_header_is_sent_whole_with_a_note(text, line):
    outcome = csv(text)
    assert len(outcome.values) == text.count("\n") - 1 and f"--header-line {line}" in outcome.notes[0]


def test_rows_may_all_end_in_a_delimiter_that_the_header_lacks():
    outcome = same_however_read(csv, HEADER + (FIRST + SECOND).replace("\n", ",\n"))
    assert (outcome.values, outcome.failures) == (CLEAN, [])
    assert len(csv(TABLE + "3,Paris, TX,\n").failures) == 1


@pytest.mark.parametrize("above", [",Staff,\n", "A remark,,\n" * 60, "A remark\n" * 60])
def test_a_first_row_that_names_few_columns_is_not_silently_the_header(above):
    text, line = above + "name,city,role\n" + "Al,Oslo,cook\n" * 70, above.count("\n") + 1
    outcome = csv(text)
    assert not outcome.values and f"--header-line {line}," in str(outcome.fault)
    assert csv(text, header_line=line).values == [{"name": "Al", "city": "Oslo", "role": "cook"}] * 70


def test_unnamed_index_columns_are_no_sign_of_a_title():
    assert csv(",,total\nEU,DE,5\nEU,FR,7\n").values[0] == {"column_1": "EU", "column_2": "DE", "total": "5"}


def test_a_row_of_group_names_is_a_title():
    assert csv("Place,,Figures\n" + TABLE).values == CLEAN


def test_the_delimiter_between_quoted_names_wins_over_decimal_commas():
    text = '"Balance:";"1,50 EUR";\n\n"day";"to";"sum";\n"2.1.2026";"Al";"-1,30";\n"3.1.2026";"Bo";"2,00";\n'
    assert [row["sum"] for row in csv(text).values] == ["-1,30", "2,00"]


def test_a_table_pasted_with_its_code_fence_has_only_its_rows():
    assert csv(f"```csv\n{TABLE}```\n").values == CLEAN


def test_a_row_that_may_hold_units_is_sent_with_a_note():
    outcome = csv(HEADER + ",,unknown\n" + FIRST + SECOND)
    assert len(outcome.values) == 3 and "--skip 1" in outcome.notes[0]


def test_all_rows_sends_every_line_below_the_header():
    assert len(csv(TABLE + "# x\n" + HEADER + "Total,,12\n", all_rows=True).values) == 5


@pytest.mark.parametrize(
    "text",
    [
        "#Version: 1\n#Fields: id,city,n\n" + FIRST + "#Date: x\n#Fields: id,city,n\n" + SECOND,
        "#Fields: id city n\n1 Oslo 5\n#Fields: n id city\r\n7 2 Rome\n",
        "#Fields: id city n\n1\tOslo\t5\n2\tRome\t7\n",
        "#separator \\x09\n#fields\tid\tcity\tn\n#types\ta\tb\tc\n1\tOslo\t5\n2\tRome\t7\n#close\tnow\n",
    ],
)
def test_the_latest_fields_line_names_the_columns(text):
    outcome = same_however_read(csv, text)
    assert (outcome.values, outcome.failures) == (CLEAN, [])


def test_a_growing_table_waits_below_its_comments():
    file = Growing(CsvReader)
    assert file.append(b"# a\n# b\n") == file.append(b"a;b\n") == []
    assert file.append(b"1;2\n") == [{"a": "1", "b": "2"}]
    assert Growing(CsvReader).append(b"#,b\n1,2\n") == [{"#": "1", "b": "2"}]


@pytest.mark.parametrize("clean_rows", [0, 60])
@pytest.mark.parametrize("column", [1, 2])
def test_quotes_in_tsv_are_text_where_only_that_fits(clean_rows, column):
    titles = ["x"] * clean_rows + [
        '"Slow" Trains',
        '"Open',
        "Plain",
        'Vinyl 12"',
        '"Open',
        "x",
        '12"',
        '"Last',
    ]
    rows = [["1", title, "3"] if column == 1 else ["1", "2", title] for title in titles]
    outcome = tsv("a\tb\tc\n" + "".join("\t".join(row) + "\n" for row in rows))
    assert ([list(row.values()) for row in outcome.values], outcome.failures) == (rows, [])
    assert [line for line, _, _ in outcome.rows] == list(range(2, len(rows) + 2))


def test_a_tsv_with_bare_quotes_keeps_those_around_a_whole_cell():
    assert tsv('a\tb\n"x" y\t1\n"z\t2\n"all"\t3\n').values[2]["a"] == '"all"'
    assert tsv('a\tb\n"all"\t3\n', no_quotes=True).values == [{"a": '"all"', "b": "3"}]


def test_a_tsv_that_a_spreadsheet_quoted_is_unquoted():
    outcome = same_however_read(tsv, 'a\tb\n"say ""hi"""\t"one\ntwo"\n"x\ty"\t"p\nq"\n"r\ns"\tt\n')
    assert [list(row.values()) for row in outcome.values] == [
        ['say "hi"', "one\ntwo"],
        ["x\ty", "p\nq"],
        ["r\ns", "t"],
    ]


def test_escape_takes_quotes_delimiters_and_itself_literally():
    text = 'a,b\n"x \\"y\\", z","C:\\\\"\np\\,q,\\N\n"é\\"\n",""""\n'
    rows = [list(row.values()) for row in same_however_read(csv, text, escape="\\", null="\\N").values]
    assert rows == [['x "y", z', "C:\\"], ["p,q", None], ['é"\n', '"']]
    assert "--escape '\\'" in csv(text).failures[0][2]
    with pytest.raises(JobError, match="one character"):
        csv(text, escape="ab")


def test_a_last_row_that_is_cut_short_fails():
    outcome = same_however_read(csv, TABLE + "3,Par")
    assert outcome.values == CLEAN
    assert outcome.failures == [
        (4, b"3,Par", "the file is cut short: its last row has 2 of 3 cells and no line end")
    ]
    assert csv(TABLE + "3,Paris\n").failures == csv(HEADER + "1,a\n2,b,3\n3,c").failures == []


def test_a_run_of_nuls_fails_its_row():
    outcome = csv(HEADER + FIRST + "9,\0\0\0\0\0,9\n" + SECOND)
    assert outcome.values == CLEAN and "NUL" in outcome.failures[0][2]


def test_the_rows_behind_an_unclosed_quote_come_in_blocks_of_the_usual_size():
    data = b'a,b\n1,"x\n' + b"1,y\n" * 400_000
    sizes = [len(block.payloads) for block in blocks_of(data, "csv")]
    assert sum(sizes) == 400_001 and max(sizes) < 130_000


def test_a_name_that_fits_two_columns_by_letter_case_is_refused():
    with pytest.raises(JobError, match="'ID' and 'Id'"):
        csv("ID,Id\n1,2\n", types="id=long")
