import msgspec
import pytest

from replay_console.core.errors import JobError
from replay_console.core.job.java_dates import strptime_format
from replay_console.core.readers.table.cell_dates import Dates
from replay_console.core.readers.table.cell_types import Typed


def converted(kind, cell, **dates):
    errors = {}
    [value] = Typed(kind, Dates(**dates)).values([cell], errors)
    return errors.get(0) or msgspec.json.encode(value).decode()


@pytest.mark.parametrize(
    ("kind", "cell", "json"),
    [
        ("long", "123456789012345678901234567890123", "123456789012345678901234567890123"),
        ("long", "+0123456789012345678901234567890123", "123456789012345678901234567890123"),
        ("long", " -007 ", "-7"),
        ("long", "12.0", "12"),
        ("long", "1.2E3", "1200"),
        ("long", " ", "null"),
        ("double", "1.10", "1.10"),
        ("double", "1e400", "1e400"),
        ("double", "0.1234567890123456789012", "0.1234567890123456789012"),
        ("double", "-.097", "-0.097"),
        ("double", "5.", "5"),
        ("double", "0,125", "0.125"),
        ("bool", "TRUE", "true"),
        ("string", " 007", '" 007"'),
        ("date", "2026-01-15", '"2026-01-15T00:00:00Z"'),
        ("date", "31 Jan 2024", '"2024-01-31T00:00:00Z"'),
        ("date", "2026-01-15T09:00:00.123456789+09:00", '"2026-01-15T00:00:00.123456789Z"'),
        ("date", "1700000000", '"2023-11-14T22:13:20Z"'),
    ],
)
def test_a_value_keeps_its_digits(kind, cell, json):
    assert converted(kind, cell) == json


@pytest.mark.parametrize(
    ("kind", "cell", "cause"),
    [
        ("long", "3.9", "whole number"),
        ("long", "1_000", "not a long"),
        ("long", "１２", "not a long"),
        ("long", "1e999999999", "not a long"),
        ("double", "NaN", "not a double"),
        ("double", ".", "not a double"),
        ("double", "1,234", "thousands or decimals"),
        ("double", "1.234,5", "not a double"),
        ("bool", "yes", "neither"),
        ("date", "03/04/2026", "--timestamp-format"),
        ("date", "46037", "--timestamp-format"),
        ("date", "10:30", "--timestamp-format"),
        ("date", "2026-02-30T00:00:00Z", "not a date"),
    ],
)
def test_a_cell_of_the_wrong_type_says_why(kind, cell, cause):
    message = converted(kind, cell)
    assert message.startswith(repr(cell)) and cause in message


@pytest.mark.parametrize(
    "fraction", ["", ".000", ".120", ".100000", ".000000000", ".000001000", ".123456789"]
)
def test_common_stamps_are_spelled_as_any_other(fraction):
    stamp = f"2026-01-15 10:20:30{fraction}"
    assert converted("date", stamp) == converted("date", f"{stamp}Z") == converted("date", f"{stamp}+00:00")


def test_dates_take_the_jobs_format_and_zone():
    assert converted("date", "03/04/2026", format="%d/%m/%Y") == '"2026-04-03T00:00:00Z"'
    assert converted("date", "2026-01-15 09:00:00", zone="Asia/Tokyo") == '"2026-01-15T00:00:00Z"'


@pytest.mark.parametrize(
    ("pattern", "cell", "printed"),
    [
        ("yyyy.MM.dd", "2026.03.04", "2026-03-04 00:00:00"),
        ("yyyyMMddHHmmss", "20260304050607", "2026-03-04 05:06:07"),
        ("d/M/yy h:mm a", "4/3/26 1:05 PM", "2026-03-04 13:05:00"),
        ("yyyy-MM-dd hh:mm:ss", "2026-03-04 13:05:06", "2026-03-04 13:05:06"),
        ("yyyy-MM-dd'T'HH:mm:ss.SSSXXX", "2026-03-04T09:00:00.250+09:00", "2026-03-04 00:00:00"),
        ("EEE, dd MMM yyyy", "Wed, 04 Mar 2026", "2026-03-04 00:00:00"),
        ("yyyy年MM月dd日", "2026年03月04日", "2026-03-04 00:00:00"),
        ("HH:mm:ss", "23:59:59", "1970-01-01 23:59:59"),
    ],
)
def test_java_formats_are_read(pattern, cell, printed):
    assert converted("date", cell, java_format=pattern, printed=True) == f'"{printed}"'


def test_a_java_letter_that_we_cannot_read_is_refused():
    with pytest.raises(JobError, match="'ww'"):
        strptime_format("yyyy-ww")
