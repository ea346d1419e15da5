import json
import re

import pytest

from replay_console.core.inspection import inspect_archive
from replay_console.core.inspection.likely_stamps import log_patterns
from replay_console.core.job.model import Job
from tests.support.archives import records, timed, write_lines


def test_the_command_reports_counts_fields_and_span(command, tmp_path):
    write_lines(tmp_path / "a.jsonl", [*timed(5, 0, 9), b"oops", b'{"n":null,"items":[{"a":1}]}'])
    report = json.loads(command("inspect", "a.jsonl", "--json").stdout)
    assert (report["format"], report["records"], report["bad_records"]) == ("jsonl", 4, 1)
    assert report["fields"]["n"] == {"integer": 3, "null": 1}
    assert (report["timestamp_fields"], report["selectors"]) == (["t"], ["$.items[*]"])
    assert (report["start"], report["end"]) == ("2023-11-14T22:13:20Z", "2023-11-14T22:13:29Z")
    assert "a.jsonl:4" in command("inspect", "a.jsonl").stdout


def test_a_sample_stops_early(tmp_path):
    report = inspect_archive(Job(path=write_lines(tmp_path / "a.jsonl", records(100_000))), sample=10)
    assert not report.is_complete
    assert 10 <= report.records < 100_000


def test_a_log_with_stack_traces_gets_a_record_start(shared_data):
    logs = sorted((shared_data / "kafka").glob("*.log"))
    lines = [line for log in logs for line in log.read_text().splitlines()]
    pattern, start = log_patterns(lines)
    assert sum(bool(re.match(start, line)) for line in lines) == 1374
    assert re.search(pattern, lines[0])[1] == lines[0][1:24]


def test_a_document_past_the_record_limit_still_gets_its_selector(tmp_path):
    document = {"meta": {"tags": ["a:["]}, "data": {"Records": [{"n": n, "x": [{}]} for n in range(500)]}}
    (tmp_path / "a.json").write_text(json.dumps(document))
    report = inspect_archive(Job(path=str(tmp_path / "a.json"), max_record_size=1000), sample=10)
    assert report.selectors == ["$.data.Records[*]"]


@pytest.mark.parametrize(
    ("name", "field", "start"),
    [
        ("nginx-status.jsonl", "timestamp", "2015-10-30T23:58:19.322Z"),
        ("flights-2k.json", "date", "2001-01-01T06:55:00Z"),
        ("seattle-weather.csv", "date", "2012-01-01T00:00:00Z"),
        ("earthquakes.json", "properties.time", "2018-01-31T01:49:59.650Z"),
        ("cerknicko-jezero.gpx", "time", "2010-08-05T14:23:59Z"),
    ],
)
def test_the_likeliest_stamp_of_a_public_file_is_its_real_one(shared_data, name, field, start):
    report = inspect_archive(Job(path=str(shared_data / name)))
    assert (report.timestamp_fields[0], report.start) == (field, start)
    assert report.end > report.start


@pytest.mark.parametrize(
    ("line", "parse"),
    [
        ("Mar  2 10:00:00 box cron[1]: a", "syslog"),
        ('h - - [02/Mar/2026:10:00:00 +0000] "GET / HTTP/1.1" 200 5', "clf"),
        ("2026-03-02T10:00:00Z INFO all is well", None),
    ],
)
def test_a_known_log_format_is_suggested(tmp_path, line, parse):
    (tmp_path / "a.log").write_text(line)
    assert inspect_archive(Job(path=str(tmp_path))).parse == parse


def test_a_date_and_a_time_column_are_suggested_together(tmp_path):
    (tmp_path / "a.csv").write_text("Day,Clock\n2026-03-02,06:00\n2026-03-03,07:00\n")
    report = inspect_archive(Job(path=str(tmp_path)))
    assert (report.timestamp_fields[0], report.end) == ("Day,Clock", "2026-03-03T07:00:00Z")
