import json
import sys

import pytest

from tests.support.archives import records, write_lines


def test_it_prints_the_records_and_exits_1_when_there_are_none(command, tmp_path):
    write_lines(tmp_path / "a.jsonl", records(30))

    def found(*options):
        done = command("find", "a.jsonl", *options)
        return done.returncode, done.stdout.splitlines()

    lines = [record.decode() for record in records(30)]
    assert found("--text", "7", "--limit", 2) == (0, [lines[7], lines[17]])
    assert found("--where", ".n == 0 or .n == 9", "--context", 1) == (0, [*lines[:2], "--", *lines[8:11]])
    assert found("--regex", "1[0-4]", "--count") == (0, ["5"])
    assert found("--text", "none", "--count") == (1, ["0"])
    assert found("--regex", "(") == found() == (2, [])


def test_json_lines_give_each_match_its_place(command, tmp_path):
    lines = [b'{"t":"2026-01-15T02:10:00Z"}', b'{"t":"2026-01-15T02:10:01.5Z", "x": 1.50}', b'{"x', b"\xffx"]
    write_lines(tmp_path / "a.jsonl", lines)
    done = command("find", "a.jsonl", "--text", "x", "--timestamp", "t", "--json")
    place = {"file": "a.jsonl", "time": "2026-01-15T02:10:01.500Z"}
    assert list(map(json.loads, done.stdout.splitlines())) == [
        {"n": 2, "line": 2, **place, "record": json.loads(lines[1])},
        {"n": 3, "line": 3, **place, "record": '{"x'},
        {"n": 4, "line": 4, **place, "record": "/3g=", "encoding": "base64"},
    ]
    assert lines[1].decode() in done.stdout


def test_records_that_cannot_be_tested_are_named(command, tmp_path):
    write_lines(tmp_path / "a.jsonl", [b'{"n":1}', b"{"])
    done = command("find", "a.jsonl", "--where", ".n == 1")
    assert (done.returncode, done.stdout) == (0, '{"n":1}\n')
    assert "a.jsonl:2" in done.stderr and "1 record could not be tested" in done.stderr


def test_where_on_lines_of_text_points_to_parse(command, tmp_path):
    (tmp_path / "a.log").write_text("status=500\n")
    done = command("find", "a.log", "--where", ".status == 500")
    assert done.returncode == 1 and "--parse gives them fields" in done.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="only there does /dev/stdout name its file")
def test_neither_a_search_nor_a_play_reads_its_own_output(command, tmp_path):
    (tmp_path / "a.log").write_text("error\n")
    with (tmp_path / "found.log").open("w") as found:
        done = command("find", ".", "--text", "error", "--limit", 100, stdout=found)
        assert done.returncode == 2 and "its own output" in done.stderr
        done = command("play", ".", "--follow", "--duration", "5s", "--out", "-", stdout=found)
        assert done.returncode == 2 and "its own output" in done.stderr
        assert command("find", "a.log", "--text", "error", stdout=found).returncode == 0
    assert (tmp_path / "found.log").read_text() == "error\n"
