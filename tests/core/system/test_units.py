import pytest

from replay_console.core.errors import JobError
from replay_console.core.system.units import format_duration, format_time, parse_duration, parse_size


@pytest.mark.parametrize(
    ("text", "nanoseconds"),
    [
        ("0", 0),
        ("10ms", 10**7),
        ("500us", 500_000),
        ("500µs", 500_000),
        ("1m30s", 90 * 10**9),
        ("1m 30S", 90 * 10**9),
        ("1.5h", 5400 * 10**9),
        (".1s", 10**8),
        ("7ns", 7),
    ],
)
def test_durations_read_as_in_go(text, nanoseconds):
    assert parse_duration(text) == nanoseconds


@pytest.mark.parametrize("text", ["", "10", "-1s", "ten", "1d", "1,5s", "ms", "1" * 60 + "x"])
def test_a_bad_duration_names_its_field(text):
    with pytest.raises(JobError, match="not a duration") as caught:
        parse_duration(text, "interval")
    assert caught.value.field == "interval"


def test_sizes_read_with_and_without_units():
    assert [parse_size(text) for text in (4096, "500kB", "10MiB", "1.5 KiB")] == [
        4096,
        500_000,
        10 << 20,
        1536,
    ]
    with pytest.raises(JobError):
        parse_size("0")


def test_durations_and_times_are_spelled_briefly():
    assert [format_duration(n) for n in (0, 500_000, 10**7, 9 * 10**10)] == ["0s", "500us", "10ms", "1m30s"]
    assert [format_duration(n) for n in (999.7, 999_400, 999_700_000)] == ["1us", "999us", "1s"]
    assert format_time(1_700_000_000_120_000_000) == "2023-11-14T22:13:20.120Z"
    assert format_time(1_700_000_000_000_000_001) == "2023-11-14T22:13:20.000000001Z"
