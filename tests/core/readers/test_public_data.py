"""Real files, through the command, with the counts that their sources give."""

import pytest


@pytest.mark.parametrize(
    ("name", "options", "count"),
    [
        ("nginx-status.jsonl", [], 100),
        ("flights-2k.json", [], 2000),
        ("earthquakes.json", ["--select", "$.features[*]"], 1707),
        ("seattle-weather.csv", [], 1461),
        ("unemployment.tsv", [], 3218),
        ("cerknicko-jezero.gpx", ["--select", "trkpt"], 296),
        ("apache_access.log", [], 1000),
        ("kafka/broker*.log", [], 1449),
        ("kafka/broker*.log", ["--record-start", r"^\[\d{4}"], 1374),
        ("cts.json", ["--select", "$.tests[*]"], 703),
    ],
)
def test_a_public_file_gives_all_its_records(shared_data, command, name, options, count):
    result = command("play", shared_data / name, *options, "--out", "sent")
    assert result.returncode == 0
    assert f"Finished: {count:,} messages" in result.stderr
