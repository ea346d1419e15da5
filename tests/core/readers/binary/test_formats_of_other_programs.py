"""The files are written by other libraries than those that read them, except for some Avro codecs."""

import datetime as dt
import gzip
import io
import json
import random
import struct
from decimal import Decimal
from pathlib import Path
from zipfile import ZipFile

import pytest

from replay_console.core import Job, play
from replay_console.core.cursor import Mark
from replay_console.core.errors import JobError
from replay_console.core.readers.binary.avro import AvroReader
from replay_console.core.readers.binary.parquet import ParquetReader
from replay_console.core.readers.binary.raw import RawReader
from replay_console.core.readers.binary.workbook import WorkbookReader
from tests.support.cutting import read

START = dt.datetime(2026, 3, 2, tzinfo=dt.UTC)
ROWS = [{"id": n, "at": START + dt.timedelta(seconds=n), "name": f"é{n % 7}"} for n in range(3000)]


def parquet(rows=ROWS, **options):
    import pyarrow
    import pyarrow.parquet

    file = io.BytesIO()
    table = pyarrow.table(rows) if isinstance(rows, dict) else pyarrow.Table.from_pylist(rows)
    pyarrow.parquet.write_table(table, file, row_group_size=700, **options)
    return file.getvalue()


def avro(rows=ROWS, fields=None, codec="deflate"):
    from avro.datafile import DataFileWriter
    from avro.io import DatumWriter
    from avro.schema import parse

    fields = fields or {
        "id": "long",
        "at": {"type": "long", "logicalType": "timestamp-micros"},
        "name": "string",
    }
    schema = {"type": "record", "name": "r", "fields": [{"name": k, "type": v} for k, v in fields.items()]}
    file = io.BytesIO()
    writer = DataFileWriter(file, DatumWriter(), parse(json.dumps(schema)), codec)
    for count, row in enumerate(rows, 1):
        writer.append(row)
        if count % 500 == 0:
            writer.sync()
    writer.flush()
    return file.getvalue()


def compressed_avro(codec):
    import fastavro

    schema = {"type": "record", "name": "r", "fields": [{"name": "id", "type": "long"}]}
    fastavro.writer(file := io.BytesIO(), schema, [{"id": n * 7919} for n in range(3000)], codec, 4000)
    return file.getvalue()


def workbook(**sheets):
    import openpyxl

    book, file = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    rows = [list(ROWS[0]), *([row["id"], row["at"].replace(tzinfo=None), row["name"]] for row in ROWS)]
    for name, content in (sheets or {"events": rows}).items():
        sheet = book.create_sheet(name)
        for row in content:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


KINDS = {"parquet": (ParquetReader, parquet), "avro": (AvroReader, avro), "xlsx": (WorkbookReader, workbook)}


@pytest.fixture(scope="module", params=KINDS)
def archive(request):
    reader, write = KINDS[request.param]
    return request.param, reader, write()


def test_every_mark_resumes_behind_its_rows(archive):
    _, reader, data = archive
    whole = read(reader, data)
    assert [row["id"] for row in whole.values] == list(range(3000)) and len(whole.marks) > 2
    for count, mark in whole.marks:
        assert read(reader, data, start=mark).rows == whole.rows[count:]


def test_a_time_slice_reaches_nats_by_its_fields(archive, tmp_path, server):
    (path := tmp_path / f"a.{archive[0]}").write_bytes(archive[2])
    subscriber = server.subscribe(">")
    times = {"timestamp": "at", "from_": "2026-03-02T00:40:00Z", "to": "2026-03-02T00:40:03Z", "speed": 1000}
    summary = play(Job(path=str(path), server=server.url, subject="n.{id}", **times))
    assert [message.subject for message in subscriber.messages()] == ["n.2400", "n.2401", "n.2402"]
    assert summary.exit_code == 0


def test_the_other_commands_read_it_packed_and_without_its_name(archive, tmp_path, command):
    kind, _, data = archive
    (tmp_path / f"a.{kind}").write_bytes(data)
    (tmp_path / "part-0.gz").write_bytes(gzip.compress(data))
    report = json.loads(command("inspect", f"a.{kind}", "--json").stdout)
    assert (report["format"], report["records"], report["timestamp_fields"]) == (kind, 3000, ["at"])
    assert command("find", f"a.{kind}", "--where", ".id > 2990", "--count").stdout.strip() == "9"
    assert command("diff", f"a.{kind}", "part-0.gz").returncode == 0


def test_a_damaged_file_fails_by_name_and_a_cut_one_is_never_complete(archive):
    _, reader, data = archive
    for size in (0, 3, 40, len(data) // 2, len(data) - 5):
        assert read(reader, data[:size]).fault is not None
    rng = random.Random(1)
    for _ in range(10):
        at = rng.randrange(len(data))
        assert all(
            isinstance(row, dict) for row in read(reader, data[:at] + b"\xff" * 8 + data[at + 8 :]).values
        )


def test_a_row_over_the_limit_fails_alone():
    outcome = read(ParquetReader, parquet({"a": ["x", "y" * 99, "z"]}), max_record_size=20)
    assert (outcome.values, outcome.failures[0][0]) == ([{"a": "x"}, {"a": "z"}], 2)


def test_a_missing_library_is_named_with_its_install_command(archive, monkeypatch):
    monkeypatch.setattr("replay_console.core.system.extras.find_spec", lambda _: None)
    with pytest.raises(JobError, match=rf"pip install 'replay-console\[{archive[0]}\]'"):
        archive[1](Job())


def test_parquet_values_are_exact_and_always_valid_json():
    import pyarrow as pa

    columns = {
        "n": pa.array([2**64 - 1], pa.uint64()),
        "d": [Decimal("12345678901234567890.10")],
        "t": pa.array([1700000000123456789], pa.timestamp("ns", "UTC")),
        "u": pa.array([1700000000123456384], pa.timestamp("ns")),
        "f": [float("nan")],
        "b": [b"\xff\0"],
        "s": [{"l": [1, None], "e": 'a"\n'}],
        "m": pa.array([[[(1, 1)]]], pa.list_(pa.map_(pa.int8(), pa.timestamp("ns")))),
    }
    assert read(ParquetReader, parquet(columns)).payloads == [
        b'{"n":18446744073709551615,"d":12345678901234567890.10,"t":"2023-11-14T22:13:20.123456789Z",'
        b'"u":"2023-11-14T22:13:20.123456384","f":null,"b":"ff00",'
        b'"s":{"l":[1,null],"e":"a\\"\\n"},'
        b'"m":[[{"key":1,"value":"1970-01-01T00:00:00.000000001"}]]}'
    ]


@pytest.mark.parametrize("store_schema", [False, True])
def test_far_dates_in_the_old_parquet_time_type_are_right_at_any_depth(store_schema):
    import pyarrow as pa

    times = [
        dt.datetime(9999, 12, 31, 23, 59, 59, 999999),
        None,
        dt.datetime(2020, 1, 1),
        dt.datetime(1, 1, 1),
    ]
    kind = pa.timestamp("us")
    columns = {
        "t": times,
        "s": [{"l": [time]} for time in times],
        "m": pa.array([[("k", time)] for time in times], pa.map_(pa.string(), kind)),
    }
    data = parquet(columns, use_deprecated_int96_timestamps=True, store_schema=store_schema)
    texts = [time and time.isoformat() for time in times]
    assert read(ParquetReader, data).values == [{"t": t, "s": {"l": [t]}, "m": {"k": t}} for t in texts]


def test_the_old_parquet_time_type_keeps_its_nanoseconds_in_any_year():
    plain = {"compression": "none", "use_dictionary": False, "store_schema": False}
    data = parquet({"t": [dt.datetime(1970, 1, 1)] * 300}, use_deprecated_int96_timestamps=True, **plain)
    rng, expected, stored = random.Random(1), [], b""
    for _ in range(299):
        day, second = dt.datetime.fromordinal(rng.randint(1, 3_652_059)), rng.randrange(86_400)
        digits = rng.choice([3, 6, 9])
        fraction = f"{rng.randrange(10 ** (digits - 1)):0{digits - 1}}7"
        expected.append({"t": f"{(day + dt.timedelta(seconds=second)).isoformat()}.{fraction}"})
        stored += struct.pack("<qi", int(f"{second}{fraction:0<9}"), day.toordinal() + 1_721_425)
    stored += struct.pack("<qi", 0, 2**31 - 1)
    outcome = read(ParquetReader, data.replace(struct.pack("<qi", 0, 2_440_588) * 300, stored))
    assert outcome.values == expected
    assert [(line, cause) for line, _, cause in outcome.failures] == [
        (300, "it holds a time that is outside the calendar")
    ]


@pytest.mark.parametrize("version", ["1.0", "2.0"])
@pytest.mark.parametrize("compression", ["none", "snappy"])
def test_no_row_of_a_parquet_row_group_with_a_wrong_checksum_is_read(version, compression):
    options = {"data_page_version": version, "compression": compression, "data_page_size": 512}
    data = parquet(write_page_checksum=True, write_batch_size=100, **options)
    whole = read(ParquetReader, data)
    assert (len(whole.rows), whole.fault) == (3000, None)
    rng, causes = random.Random(1), []
    for at in rng.sample(range(len(data) - 8 - int.from_bytes(data[-8:-4], "little")), 40):
        outcome = read(ParquetReader, data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :])
        assert outcome.rows == (whole.rows[: len(outcome.rows)] if outcome.fault else whole.rows)
        if "checksum is wrong" in str(outcome.fault):
            causes.append(len(outcome.rows))
    assert set(causes) >= {0, 700, 1400, 2100} and not any(count % 700 for count in causes)


def test_parquet_resumes_without_reading_earlier_row_groups():
    data = parquet()
    outcome = read(ParquetReader, data[:4] + bytes(500) + data[504:], start=Mark(2999, 3000))
    assert ([row["id"] for row in outcome.values], outcome.fault) == ([2999], None)


def test_a_parquet_time_outside_the_calendar_fails_its_row():
    import pyarrow as pa

    outcome = read(ParquetReader, parquet({"t": pa.array([2**63 - 1, 0], pa.timestamp("us"))}))
    assert (len(outcome.failures), outcome.values) == (1, [{"t": "1970-01-01T00:00:00"}])


def test_parquet_that_duckdb_wrote(tmp_path):
    import duckdb

    row = "17::BIGINT n, 1.10::DECIMAL(4,2) d, DATE '2026-03-02' AS \"day\", {'a': [1]} s, MAP {1: 2} m"
    duckdb.sql(f"COPY (SELECT {row}) TO '{tmp_path / 'a.parquet'}' (COMPRESSION zstd)")
    expected = b'{"n":17,"d":1.10,"day":"2026-03-02","s":{"a":[1]},"m":[{"key":1,"value":2}]}'
    assert read(ParquetReader, (tmp_path / "a.parquet").read_bytes()).payloads == [expected]


def test_parquet_intervals_keep_their_months_and_uuids_their_dashes(tmp_path):
    import duckdb

    key = "2e3dd925-7df4-4314-9e25-c1c753dac2c4"
    row = f"INTERVAL '14 months 3 days 2.05 seconds' i, ['{key}'::UUID, NULL] u"
    duckdb.sql(f"COPY (SELECT {row}) TO '{tmp_path / 'a.parquet'}'")
    expected = {"i": "P14M3DT2.050S", "u": [key, None]}
    assert read(ParquetReader, (tmp_path / "a.parquet").read_bytes()).values == [expected]


@pytest.mark.filterwarnings("ignore:Unknown duration")
def test_an_avro_duration_keeps_its_months():
    duration = {"type": "fixed", "name": "d", "size": 12, "logicalType": "duration"}
    stored = b"".join(part.to_bytes(4, "little") for part in (14, 3, 2050))
    data = avro([{"a": stored, "b": stored}], {"a": duration, "b": ["null", "d"]})
    assert read(AvroReader, data).values == [{"a": "P14M3DT2.050S", "b": "P14M3DT2.050S"}]


def test_avro_values_that_break_their_logical_type_go_out_as_stored():
    def written(logical):
        decimal = {"type": "fixed", "name": "d", "size": 3, logical: "decimal", "precision": 3, "scale": 2}
        fields = {"d": ["null", decimal], "again": "d", "u": {"type": "string", logical: "uuid"}}
        schema = {
            "type": "record",
            "name": "r",
            "fields": [{"name": k, "type": v} for k, v in fields.items()],
        }
        row = {"d": (123456).to_bytes(3), "again": (654321).to_bytes(3), "u": "none"}
        pytest.importorskip("fastavro").writer(file := io.BytesIO(), schema, [row])
        return file.getvalue()

    data = written("logicalTypo").replace(b"logicalTypo", b"logicalType")
    assert read(AvroReader, data).payloads == [b'{"d":1234.56,"again":6543.21,"u":"none"}']


@pytest.mark.parametrize("codec", ["null", "bzip2"])
def test_avro_values_are_exact_and_always_valid_json(codec):
    decimal = {"type": "bytes", "logicalType": "decimal", "precision": 38, "scale": 2}
    nested = {"type": "map", "values": {"type": "array", "items": ["null", "int"]}}
    fields = {"n": "long", "d": decimal, "f": "double", "b": "bytes", "m": nested}
    row = {"n": 2**63 - 1, "d": Decimal("1234567890123456789012345678901.10"), "f": float("inf")}
    assert read(AvroReader, avro([row | {"b": b"\xff", "m": {"k": [1, None]}}], fields, codec)).payloads == [
        b'{"n":9223372036854775807,"d":1234567890123456789012345678901.10,"f":null,"b":"/w==",'
        b'"m":{"k":[1,null]}}'
    ]


@pytest.mark.parametrize("codec", ["snappy", "zstandard", "xz"])
def test_avro_in_the_other_codecs(codec):
    assert read(AvroReader, compressed_avro(codec)).values == [{"id": n * 7919} for n in range(3000)]


def test_a_damaged_snappy_block_or_count_gives_no_wrong_avro_record():
    data = compressed_avro("snappy")
    whole, first_block = read(AvroReader, data), data.index(data[-16:]) + 16
    for at in [first_block, *random.Random(1).sample(range(first_block, len(data)), 60)]:
        outcome = read(
            AvroReader, data[:at] + bytes([data[at] ^ (data[at] & -data[at] or 2)]) + data[at + 1 :]
        )
        assert outcome.rows == (whole.rows[: len(outcome.rows)] if outcome.fault else whole.rows)


def test_a_workbook_with_a_wrong_checksum_gives_no_row():
    with (
        ZipFile(io.BytesIO(workbook(First=[["a"], [12345]]))) as packed,
        ZipFile(file := io.BytesIO(), "w") as plain,
    ):
        for name in packed.namelist():
            plain.writestr(name, packed.read(name))
    assert read(WorkbookReader, file.getvalue()).values == [{"a": 12345}]
    outcome = read(WorkbookReader, file.getvalue().replace(b">12345<", b">12346<"))
    assert not outcome.rows and "checksum is wrong" in str(outcome.fault)


@pytest.mark.parametrize(
    "name",
    ["orders.xlsb", *(f"orders{end}.{kind}" for end in ("", "-1904") for kind in ("xlsx", "xls", "ods"))],
)
def test_workbooks_that_spreadsheet_programs_saved(name):
    """LibreOffice 7.4 saved them, and SheetJS 0.18 the xlsb. The last column is a formula.

    Those with 1904 in their name count days from that year.
    """
    got, path = [], Path(__file__).parent / "workbooks" / name
    assert play(Job(path=str(path), interval="0"), output=got.append).exit_code == 0
    assert [message.data.decode() for message in got] == [
        '{"id":1,"day":"2026-03-02","item":"café","price":1.5,"doubled":3}',
        '{"id":2,"day":"2026-03-03","item":"007","price":20,"doubled":40}',
    ]


def test_a_sheet_is_read_below_its_title_and_above_its_total():
    rows = [
        [], [None, "Sales"], [], [None, "id", "day", "price", "ok"],
        [None, 7, dt.date(2026, 3, 2), 1.1, True], [], [None, "007", None, "#DIV/0!", False],
        [None, "Total", None, 1.1],
    ]  # fmt: skip
    outcome = read(
        WorkbookReader, workbook(Empty=[], Cover=[["By me"], ["Today"]], Sales=rows, Notes=[["a"], [1]])
    )
    assert outcome.rows == [
        (5, b'{"id":7,"day":"2026-03-02","price":1.1,"ok":true}', None),
        (7, b'{"id":"007","day":null,"price":"#DIV/0!","ok":false}', None),
    ]
    assert [
        word in note for word, note in zip(("'Notes'", "title", "footer"), outcome.notes, strict=True)
    ] == [True] * 3


def test_the_rows_around_a_sheets_header_are_judged_as_in_a_table():
    def sheet(*rows, **options):
        return read(WorkbookReader, workbook(First=rows), **options)

    header, rows = ["id", "mass"], [[1, 2.5], [2, 4]]
    clean = [{"id": 1, "mass": 2.5}, {"id": 2, "mass": 4}]
    assert sheet(["Account:", 123], ["Owner:", "Ann"], header, *rows).values == clean
    assert sheet(header, [None, "kg"], *rows).values == clean
    joined = [header, rows[0], ["# checked"], header, rows[1]]
    assert (sheet(*joined).values, len(sheet(*joined).notes)) == (clean, 2)
    assert len(sheet(*joined, all_rows=True).values) == 4
    assert sheet(["Population"], ["land", 2019, 2020], ["Peru", 1, 2]).values == [
        {"land": "Peru", "2019": 1, "2020": 2}
    ]

    unclear = [["Station", "Pier"], [], ["name", "mass"], ["Al", 2.5], ["Bo", 4]]
    assert "--header-line 3" in str(sheet(*unclear).fault)
    assert [row["name"] for row in sheet(*unclear, header_line=3).values] == ["Al", "Bo"]

    outcome = sheet(*rows)
    assert not outcome.values and "--no-header" in str(outcome.fault)


def test_a_computed_total_is_known_by_its_sum():
    rows = [["a", 0.1], ["b", 0.2], ["c", 1 / 3]]
    outcome = read(WorkbookReader, workbook(First=[["firm", "n"], *rows, ["Total", 0.1 + 0.2 + 1 / 3]]))
    assert [list(row.values()) for row in outcome.values] == rows


def test_a_sheet_with_no_header_starts_at_the_header_line():
    data = workbook(First=[["Title"], [1, 2]])
    assert read(WorkbookReader, data, no_header=True, header_line=2).values == [[1, 2]]


def test_a_fields_line_in_a_sheet_is_a_comment():
    assert read(WorkbookReader, workbook(First=[["#Fields: a b"]])).values == []
    assert "--no-header" in str(
        read(WorkbookReader, workbook(First=[["#Fields: a b"], [1.5, 2], [3, 4]])).fault
    )


def test_select_names_a_sheet():
    data = workbook(First=[["a"], [1]], Second=[["b"], [2]])
    assert read(WorkbookReader, data, select="second").values == [{"b": 2}]
    assert read(WorkbookReader, data, no_header=True).values == [["a"], [1]]
    with pytest.raises(JobError, match="only 'First', 'Second'"):
        read(WorkbookReader, data, select="Third")


def test_raw_sends_each_file_as_it_is(tmp_path, server):
    contents = [b"\xef\xbb\xbfa\r\n\n", bytes(range(256)), b"", b'{\n"a": 1}\n']
    for number, content in enumerate(contents):
        (tmp_path / f"{number}.csv").write_bytes(content)
    subscriber = server.subscribe()
    play(Job(path=str(tmp_path), format="raw", server=server.url, interval="0"))
    assert subscriber.payloads() == contents
    [(_, mark)] = read(RawReader, b"").marks
    assert read(RawReader, b"", start=mark).rows == []
    assert "--max-record-size" in read(RawReader, b"x" * 99, max_record_size=9).failures[0][2]
