import json
import random
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from replay_console.core.errors import JobError
from replay_console.core.job.model import Job
from replay_console.core.stamps.arrays import read_block
from replay_console.core.stamps.finder import Stamps, parse_moment
from replay_console.core.stamps.parser import StampParser

SECOND = 10**9
INSTANT = 1_700_000_000 * SECOND  # 2023-11-14T22:13:20Z


@pytest.fixture(autouse=True)
def arrays_from_the_first_block(monkeypatch):
    monkeypatch.setattr("replay_console.core.stamps.parser._BEFORE_NUMPY_IMPORT", 0)


def read(values, previous=None, **options):
    payloads = [b'{"n":1,"ts":%b}' % value.encode() for value in values]
    return list(Stamps(Job(timestamp="ts", **options)).read(payloads, previous))


def read_text(lines, previous=None, **options):
    stamps = Stamps(Job(timestamp_pattern="(.*)", **options))
    return list(stamps.read([line.encode() for line in lines], previous))


@pytest.mark.parametrize("copies", [1, 100], ids=["alone", "in a block"])
@pytest.mark.parametrize(
    "value",
    [
        "1700000000",
        '"1700000000.0"',
        "1700000000000",
        '"1700000000000000"',
        "1700000000000000000",
        "1.7e9",
        "1.7E+12",
        '"2023-11-15T07:13:20+09:00"',
        '"2023-11-15T07:13:20\\u002B09:00"',
        '"2023-11-14t22:13:20z"',
        '"2023-11-14 22:13:20"',
        '" 2023-11-14 22:13:20,000 "',
        '"2023-11-14 17:13:20-05"',
        '"2023-11-15 03:43:20 +0530"',
        '"2023-11-14 22:13:20 UTC"',
        '"2023-11-14 14:13:20 PST"',
        '"2023-11-14 23:13:20 +0100 CET"',
        '"2023-11-14T23:13:20+01:00[Europe/Paris]"',
        '"2023/11/14 22:13:20"',
        '"20231114T221320Z"',
        "20231114221320",
        '"14/Nov/2023:22:13:20 +0000"',
        '"[14\\/NOV\\/2023:15:13:20 -0700]"',
        '"Tue, 14 Nov 2023 22:13:20 GMT"',
        '"Tue Nov 14 22:13:20 2023"',
        '"Tue Nov 14 22:13:20 UTC 2023"',
        '"November 14, 2023 10:13:20 PM"',
        '"Nov 14, 2023, 10:13:20\u202fPM"',
        '"11/14/2023, 10:13:20\\u00a0PM"',
        '"14.11.2023 22:13:20"',
        '"Nov 14, 2023 @ 22:13:20.000"',
        '"14-Nov-2023 23:13:20 Europe/Berlin"',
        '"2023-11-14T17:13:20[America/New_York]"',
        '"2023-11-14T23:13:20+01:00[Etc/GMT-1]"',
        '{"$date": "2023-11-14T22:13:20.000+00:00"}',
        '{"$date":{"$numberLong":"1700000000000"}}',
        '"11/14/2023 10:13:20 pm"',
    ],
)
def test_spellings_of_one_instant_agree(value, copies):
    assert read([value] * copies) == [INSTANT] * copies


def test_the_hosts_zone_plays_no_part_and_a_small_input_does_not_load_numpy(monkeypatch):
    monkeypatch.setenv("TZ", "Asia/Tokyo")
    script = """
import sys
from replay_console.core.job.model import Job
from replay_console.core.stamps.finder import Stamps
values = [b'1700000000', b'"2023-11-14 22:13:20"', b'"2023-11-15T07:13:20+09:00"'] * 100
print(*set(Stamps(Job(timestamp="t")).read([b'{"t":%b}' % v for v in values], None)), "numpy" in sys.modules)
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert result.stdout.split() == [str(INSTANT), "False"]


@pytest.mark.parametrize("copies", [1, 100])
@pytest.mark.parametrize(
    "value",
    [
        "1700000000123456789",
        "1700000000.123456789",
        "1700000000123.456789",
        "1.700000000123456789e9",
        '"2023-11-14T22:13:20.123456789Z"',
        '"2023-11-14T22:13:20.1234567899Z"',
    ],
)
def test_no_digit_is_lost(value, copies):
    assert read([value] * copies) == [INSTANT + 123_456_789] * copies


def test_a_unit_overrules_the_size_of_a_number():
    assert read(["0", "1500", "-2.5"], timestamp_format="ms") == [0, 1_500_000_000, -2_500_000]
    assert read(["0", "1500"]) == [0, 1500 * SECOND]


@pytest.mark.parametrize("copies", [1, 100])
def test_what_is_no_stamp_reads_as_none(copies):
    odd = [
        "null",
        "true",
        '""',
        '"soon"',
        "[1]",
        "{}",
        "{",
        '"2023-02-29"',
        '"2023-11-14T25:00:00Z"',
        "1e400",
    ]
    odd += ['"0001-01-01T00:00:00Z"', '"9999-12-31"', "9" * 25, "9" * 5000, '"\\ud800"', "[\n1]"]
    for value in odd:
        assert read([value, "1700000000"] * copies) == [None, INSTANT] * copies, value


def test_only_the_named_field_counts():
    payloads = [b'{"inner":{"ts":5},"note":"\\"ts\\":6","ts":7}', b'{"inner":{"ts":5}}', b"\xff"]
    assert Stamps(Job(timestamp="ts")).read(payloads, None) == [7 * SECOND, None, None]
    assert Stamps(Job(timestamp="inner.ts")).read(payloads, None) == [5 * SECOND, 5 * SECOND, None]


@pytest.mark.parametrize("copies", [1, 100])
@pytest.mark.parametrize("value", ["03/04/2026", "3-4-2026 10:00", "03/04/26", "20260304"])
def test_an_ambiguous_stamp_asks_for_the_format(value, copies):
    with pytest.raises(JobError, match=f"{value}.*--timestamp-format") as caught:
        read([f'"{value}"'] * copies, previous=INSTANT)
    assert caught.value.field == "timestamp_format"


def test_the_format_settles_an_ambiguous_stamp():
    [april], [march] = (read(['"03/04/2026"'], timestamp_format=f) for f in ("%d/%m/%Y", "%m/%d/%Y"))
    assert april - march == 30 * 86400 * SECOND


def test_an_ambiguous_zone_name_asks_for_the_zone():
    with pytest.raises(JobError, match="--timezone"):
        read(['"2023-11-15 03:43:20 IST"'])
    assert read(['"2023-11-15 03:43:20 IST"'], timezone="Asia/Kolkata") == [INSTANT]


@pytest.mark.parametrize("zone", ["Asia/Tokyo", "asia/tokyo", "+09:00", "UTC+9"])
def test_the_jobs_zone_is_for_stamps_that_name_none(zone):
    values = ['"2023-11-15 07:13:20"', '"2023-11-14T22:13:20Z"', "1700000000"]
    assert read(values, timezone=zone) == [INSTANT] * 3


def test_a_typed_date_column_is_not_held_to_the_format_twice():
    assert read(['"2023-11-14T22:13:20Z"'], types="ts=date", timestamp_format="%d/%m/%Y") == [INSTANT]


def test_a_stamp_without_a_year_rolls_over_and_may_be_a_leap_day():
    last, first, leap = read_text(["Dec 31 23:59:59", "Jan  1 00:00:01", "Feb 29 10:00:00"], INSTANT)
    assert first - last == 2 * SECOND
    assert leap - first == (59 * 86400 + 36000 - 1) * SECOND


def test_half_hourly_readings_go_forward_when_the_clocks_go_back():
    seconds = range(1_792_882_800, 1_792_897_200, 1800)
    lines = [f"{datetime.fromtimestamp(at, ZoneInfo('Europe/Berlin')):%Y-%m-%d %H:%M}" for at in seconds]
    assert lines.count("2026-10-25 02:30") == 2
    assert read_text(lines, timezone="Europe/Berlin") == [at * SECOND for at in seconds]


@pytest.mark.parametrize("space", [" ", "\u202f"])
def test_a_space_in_a_format_fits_a_no_break_space(space):
    format = f"%m/%d/%y %I:%M:%S{space}%p"
    assert read_text(["11/14/23 10:13:20\u202fPM"], timestamp_format=format) == [INSTANT]


def test_files_without_years_stay_near_one_another():
    stamps = Stamps(Job(timestamp_pattern="(.*)"))
    [june], [july] = (stamps.read([line], None) for line in (b"Jun 30 23:59:59", b"Jul  2 00:00:00"))
    assert july - june == 86401 * SECOND


def test_stamps_without_a_year_take_that_of_from():
    assert read_text(["Nov 14 22:13:20"], from_="2023-11-01") == [INSTANT]


@pytest.mark.parametrize(
    ("line", "modified", "options", "expected"),
    [
        ("Nov 14 22:13:20", "2023-11-14T22:13:20", {}, "2023-11-14T22:13:20"),
        ("Nov 14 22:13:20", "2024-10-01", {}, "2023-11-14T22:13:20"),
        ("Nov 14 22:13:20", "2023-12-01", {"from_": "2023-01-01"}, "2023-11-14T22:13:20"),
        ("Nov 14 22:13:20", "2023-12-01", {"from_": "Nov 14 22:00"}, "2023-11-14T22:13:20"),
        ("Feb 29 10:00:00", "2027-01-01", {}, "2024-02-29T10:00:00"),
        ("Mar 27 12:00:00", "2023-04-01", {"timezone": "Europe/Berlin"}, "2023-03-27T10:00:00"),
    ],
)
def test_the_year_is_the_latest_that_is_not_after_the_file(line, modified, options, expected):
    stamps = Stamps(Job(timestamp_pattern="(.*)", **options))
    assert stamps.read([line.encode()], None, parse_moment(modified, Job())) == [
        parse_moment(expected, Job())
    ]


@pytest.mark.parametrize("copies", [1, 100])
@pytest.mark.parametrize(
    ("value", "format"),
    [("45244.9259259259", "excel"), ("133444736000000000", "filetime"), ("638355968000000000", "ticks")],
)
def test_other_counts_of_time_need_their_format(value, format, copies):
    assert read([value] * copies, timestamp_format=format) == [INSTANT] * copies
    assert StampParser(format).respell_all([value.replace("4", "3").encode()], INSTANT) == [value.encode()]
    with pytest.raises(JobError, match=f"ambiguous; give --timestamp-format {format}"):
        read([value] * copies)


def test_a_counter_may_pass_through_the_range_of_spreadsheet_dates():
    assert read(["0", "45244"]) == [0, 45244 * SECOND]


def test_a_date_and_a_time_may_be_in_two_fields():
    records = [b'{"d":"14.11.2023","t":"22:13:20"}', b'{"d,t":1700000000}', b'{"d":"14.11.2023"}']
    assert Stamps(Job(timestamp="d,t")).read(records, None) == [INSTANT, INSTANT, None]


def test_a_time_of_day_rolls_over_at_midnight():
    before, after = read_text(["23:59:59.5", "00:00:00.5"])
    assert after - before == SECOND


@pytest.mark.parametrize(
    ("format", "zone", "step", "given"),
    [
        ("%Y-%m-%dT%H:%M:%S.%f%z", "America/St_Johns", 10**5, False),
        ("%Y-%m-%d %H:%M:%S", "Europe/Berlin", 600, False),
        ("%d/%b/%Y:%H:%M:%S %z", "Asia/Kolkata", 10**4, False),
        ("%b %e %H:%M:%S", "UTC", 10**5, False),
        ("%b %e %H:%M:%S", "Europe/Berlin", 600, False),
        ("%H:%M:%S", "Asia/Tokyo", 200, False),
        ("%A %d %B %y, %I.%M.%S %p", "UTC", 10**5, True),
        ("%-m/%-d/%Y %-H:%M:%S", "America/Denver", 600, True),
        ("%Y年%j日 %T,%f", "UTC", 10**5, True),
    ],
)
def test_times_come_back_from_strftime_however_the_blocks_are_cut(format, zone, step, given):
    chance = random.Random(format)
    moment, moments = datetime(2023, 10, 25, tzinfo=UTC), []
    for _ in range(3000):
        moment += timedelta(
            seconds=chance.randrange(step), microseconds=chance.randrange(10**6) * ("%f" in format)
        )
        moments.append(moment)
    lines = [moment.astimezone(ZoneInfo(zone)).strftime(format) for moment in moments]
    true = [
        (moment - datetime.fromtimestamp(0, UTC)) // timedelta(microseconds=1) * 1000 for moment in moments
    ]

    times = []
    while block := lines[len(times) :][: chance.choice([1, 7, 40, 300])]:
        previous = times[-1] if times else true[0]
        times += read_text(block, previous, timezone=zone, timestamp_format=format if given else None)
    assert times == true


def test_a_block_of_mixed_shapes_reads_as_its_stamps_do_alone():
    chance, parser = random.Random(1), StampParser()

    def digits(count):
        return "".join(chance.choices("0112359", k=count))

    makers = [
        lambda: f'"20{digits(2)}-{digits(2)}-{digits(2)}T{digits(2)}:{digits(2)}:{digits(2)}-{digits(4)}"',
        lambda: f'"2024-02-{digits(2)} 10:00:00.{digits(chance.randint(1, 11))}"',
        lambda: digits(chance.choice([1, 10, 11, 13, 16, 19])),
        lambda: f"-{digits(9)}.{digits(3)}",
        lambda: json.dumps(chance.choice([None, "", "x/y"])),
    ]
    texts = [chance.choice(makers)().encode() for _ in range(5000)]
    assert list(read_block(parser.layouts, parser.zone, texts, None)) == [
        parser.parse_all([text])[0] for text in texts
    ]


@pytest.mark.parametrize(
    ("options", "field"),
    [
        ({"timestamp_pattern": "("}, "timestamp_pattern"),
        ({"timestamp_format": "yyyy-MM-dd"}, "timestamp_format"),
        ({"timestamp_format": "%Y %Q"}, "timestamp_format"),
        ({"timestamp_format": "%Y %Y"}, "timestamp_format"),
        ({"timestamp_format": "%Y %"}, "timestamp_format"),
        ({"timezone": "Mars/Olympus"}, "timezone"),
        ({"timezone": "Europe"}, "timezone"),
        ({"timezone": ""}, "timezone"),
    ],
)
def test_a_wrong_option_is_named(options, field):
    with pytest.raises(JobError) as caught:
        Stamps(Job(**options))
    assert caught.value.field == field


@pytest.mark.parametrize(
    "value", [1700000000, 1.7e9, "1700000000000", "2023-11-14T22:13:20Z", "14|11|23 22:13:20"]
)
def test_a_moment_has_the_jobs_format_or_a_usual_spelling(value):
    assert parse_moment(value, Job(timestamp_format="%d|%m|%y %T")) == INSTANT


def test_a_moment_without_a_date_is_found_in_the_archive():
    assert parse_moment("22:13", Job(), near=INSTANT) == INSTANT - 20 * SECOND
    assert parse_moment("18:13:20", Job(), near=INSTANT) == INSTANT + 20 * 3600 * SECOND


@pytest.mark.parametrize("value", ["yesterday", "", "03/04/2026", float("nan")])
def test_a_wrong_moment_names_its_option(value):
    with pytest.raises(JobError) as caught:
        parse_moment(value, Job(), "to")
    assert caught.value.field == "to"
