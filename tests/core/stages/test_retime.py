import json
import time

import pytest

from replay_console.core import Job, play
from replay_console.core.batch import Batch
from replay_console.core.stages.retime import Retime

NOW = 1_772_719_500_123_456_789  # Thursday 2026-03-05T14:05:00Z


def retimed(*payloads, **options):
    batch = Batch(payloads=[payload.encode() for payload in payloads])
    rewritten = Retime(Job(**options)).at_send(batch, NOW)
    assert batch.payloads == [payload.encode() for payload in payloads]
    return [payload.decode() for payload in rewritten.payloads]


SPELLINGS = [
    ("1700000000", "1772719500"),
    ("1700000000.50", "1772719500.12"),
    ('"1700000000000"', '"1772719500123"'),
    ("1700000000000000000", "1772719500123456789"),
    ('"2023-11-14T22:13:20Z"', '"2026-03-05T14:05:00Z"'),
    ('"2023-11-15T07:13:20.000001+09:00"', '"2026-03-05T23:05:00.123456+09:00"'),
    ('"2023-11-15T07:13:20.000001+02:00"', '"2026-03-05T16:05:00.123456+02:00"'),
    ('"2023-11-14 22:13:20,918"', '"2026-03-05 14:05:00,123"'),
    ('"2023-11-14"', '"2026-03-05"'),
    ('"17\\/MAY\\/2015:10:05:03 \\u002B0100"', '"05\\/MAR\\/2026:15:05:00 \\u002B0100"'),
    ('"Tue, 14 Nov 2023 14:13:20 PST"', '"Thu, 05 Mar 2026 06:05:00 PST"'),
    ('"Dec 31 23:59:59"', '"Mar  5 14:05:00"'),
    ('"Dec 01 23:59:59"', '"Mar 05 14:05:00"'),
    ('"November 4, 2023 9:13 am"', '"March 5, 2026 2:05 pm"'),
    ('"2023-02-30"', '"2023-02-30"'),
    ('"soon"', '"soon"'),
    ("null", "null"),
]


@pytest.mark.parametrize("copies", [1, 40])
def test_a_stamp_keeps_its_format_precision_and_zone(copies):
    before, after = ([f'{{ "ts" : {pair[at]}, "p":1.10}}' for pair in SPELLINGS] * copies for at in (0, 1))
    assert retimed(*before, timestamp="ts") == after


def test_a_stamp_that_names_no_zone_is_written_in_the_jobs():
    options = {"timestamp": "t", "timezone": "Asia/Tokyo", "timestamp_format": "%d/%m/%y %H.%M"}
    assert retimed('{"t":"03/04/20 10.00"}', **options) == ['{"t":"05/03/26 23.05"}']


@pytest.mark.parametrize(
    ("field", "record"),
    [
        ("t1", '{"a":1,"in":{"t1":1},"s":"\\"t1\\":1,","t1":@,"b":[1,11,0.1]}'),
        ("in.t1", '{"t1":1,"in":{"x":{"t1":1},"t1":@},"z":1}'),
        ("ts", '{"1":1,"\\u0074s":@}'),
    ],
)
def test_the_same_text_elsewhere_is_left_alone(field, record):
    assert retimed(record.replace("@", "1"), timestamp=field) == [record.replace("@", "1772719500")]


def test_records_without_the_field_stay_as_they_are():
    records = ['{"other":1700000000}', "[1700000000]", "not json"]
    assert retimed(*records, timestamp="ts") == records


def test_in_text_only_the_patterns_group_changes():
    lines = ["ü [2016-12-19 20:39:48,918] since [2016-12-19 20:39:48,918]\n\tat x", "no stamp"]
    assert retimed(*lines, timestamp_pattern=r"\[(.+?)\]") == [
        "ü [2026-03-05 14:05:00,123] since [2016-12-19 20:39:48,918]\n\tat x",
        "no stamp",
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"timestamp": "t", "wrap": "t"}, '{"t":{"n":5,"t":@}}'),
        ({"timestamp": "t", "window": 3}, '[{"t":@},{"n":5},{"t":@}]'),
        ({"timestamp": "t", "window": "1s", "wrap": "k"}, '{"k":[{"t":@},{"t":@}]}'),
        ({"timestamp_pattern": r"^(\d+)\t", "window": 2, "wrap": "k"}, '{"k":["@\\t\\"5\\"","x 5"]}'),
    ],
)
def test_stamps_are_found_inside_wraps_and_windows(options, message):
    assert retimed(message.replace("@", "5"), **options) == [message.replace("@", "1772719500")]


def test_a_subscriber_gets_the_time_of_sending(tmp_path, server):
    (tmp_path / "a.jsonl").write_text('{"t":1700000000000000000,"n":1}\n{"t":1700000000020000000,"n":2}\n')
    subscriber, began = server.subscribe(), time.time_ns()
    play(Job(path=str(tmp_path / "a.jsonl"), timestamp="t", retime=True, server=server.url))
    first, second = map(json.loads, subscriber.payloads(2))
    assert (first["n"], second["n"]) == (1, 2)
    assert began <= first["t"] <= second["t"] <= time.time_ns()


def test_a_map_that_moves_the_stamp_is_refused_before_anything_is_sent(tmp_path):
    (tmp_path / "a.jsonl").write_text('{"t":1700000000}\n{"t":1700000001,"move":true}\n{}\n')
    sent = []

    def run(expression):
        job = Job(path=tmp_path / "a.jsonl", timestamp="t", retime=True, interval="0", map=expression)
        return play(job, output=sent.append)

    summary = run("{at: .t}")
    assert (summary.exit_code, "--retime cannot find the stamp" in summary.error, sent) == (2, True, [])
    summary = run("if .move then {at: .t} else . end")
    assert (summary.success, summary.failed) == (2, 1)
