"""Files as other programs write them, through the command."""

import gzip
import json
import shlex
import signal
from pathlib import Path

import pytest

FOLDERS = sorted(cmd.parent for cmd in (Path(__file__).parents[4] / "shared" / "files").glob("*/cmd"))


def values(output):
    return [json.loads(line) if line.startswith(b"{") else line for line in output.splitlines()]


def followed(command, *arguments, count, **options):
    with command(*arguments, wait=False, text=False, **options) as process:
        try:
            lines = [process.stdout.readline() for _ in range(count)]
        finally:
            process.send_signal(signal.SIGINT)
        return b"".join(lines) + process.stdout.read()


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_a_shared_file_gives_what_is_expected(command, folder):
    arguments = shlex.split((folder / "cmd").read_text().partition("replay-console")[2])
    expected = values((folder / "expected").read_bytes())
    if "--follow" in arguments:
        assert values(followed(command, *arguments, count=len(expected), cwd=folder)) == expected
    else:
        result = command(*arguments, cwd=folder, text=False)
        assert (values(result.stdout), result.returncode) == (expected, 0)


@pytest.mark.parametrize(
    ("name", "content"),
    [("a.csv", "n\n1\n2\n"), ("a.tsv", "n\t\n1\t\n2\t\n"), ("a.xml", "<r><e><n>1</n></e><e><n>2</n></e>")],
)
def test_a_small_followed_file_plays(tmp_path, command, name, content):
    (tmp_path / name).write_text(content)
    output = followed(command, "play", name, "--follow", "--out", "-", count=2)
    assert values(output) == [{"n": "1"}, {"n": "2"}]


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("messages", b"2026-03-02 10:00:00,1 up\n2026-03-02 10:00:01,2 down\n", None),
        ("app.out", b"[1] up\ncaf\xe9\n", None),
        ("a.log", b'{"n":1}\n[main] up\n{"n":2}\n', None),
        ("a.log", b'{\n"a" is missing\nretrying\n', None),
        ("a.log", b"8=FIX.4.2\x0135=A\x01\n\x1b[31mred\x07\n", None),
        ("lines", b'{"a":"}{"}\n[1,2]\n', None),
        ("a.log.1", b'{\r\n  "n": [\r\n 1]\r\n}\r\n{\r\n  "n": 2\r\n}', b'{"n":[1]}\n{"n":2}\n'),
        (
            "part-1.gz",
            gzip.compress(b'{"a":"%b"} {"n":2}' % (b"x" * 5000)),
            b'{"a":"%b"}\n{"n":2}\n' % (b"x" * 5000),
        ),
    ],
    ids=range(8),
)
def test_a_log_is_read_by_its_content(tmp_path, command, name, content, expected):
    (tmp_path / name).write_bytes(content)
    result = command("play", name, "--out", "-", text=False)
    assert (result.stdout, result.returncode) == (expected or content, 0)


@pytest.mark.parametrize(
    ("name", "content", "told"),
    [
        ("a.log", b'{"n":1}\n{"n":\n', "not valid JSON"),
        ("a.jsonl", b'{"n":1}\nup\n', "not valid JSON"),
        ("lines", b'oops\n{"n":1}\n', "not valid JSON"),
        ("a.jsonl", b'{"n":1}\n{"n":NaN}\n', "NaN at byte 5"),
        ("a.jsonl", b'{"n":1}\n\0\0\0\0', "NUL bytes"),
        ("a.json", b'[{"n":1},\0\0\0\0]', "NUL bytes"),
    ],
)
def test_damage_among_json_still_fails(tmp_path, command, name, content, told):
    (tmp_path / name).write_bytes(content)
    result = command("play", name, "--out", "-")
    assert (result.stdout, result.returncode, told in result.stderr) == ('{"n":1}\n', 1, True)


def test_a_tiny_binary_file_is_not_taken_for_text(tmp_path, command):
    (tmp_path / "a.bin").write_bytes(b"\x82\xa1n\x01\xa1u\xa5alice")
    assert "binary data" in command("play", "a.bin", "--out", "-").stderr


def test_options_match_a_header_in_another_letter_case(tmp_path, server, command):
    (tmp_path / "a.csv").write_text("When,CITY,N\n2026-03-02,Rome,1\n2026-03-01,Oslo,2\n2026-03-01,Bern,3\n")
    subscriber = server.subscribe(">")
    options = [
        "--timestamp",
        "when",
        "--sort",
        "--interval",
        "0",
        "--subject",
        "to.{city}",
        "--types",
        "n=long",
    ]
    assert command("play", "a.csv", *options, "--where", ".n < 3", "--server", server.url).returncode == 0
    assert [message.subject for message in subscriber.messages()] == ["to.Oslo", "to.Rome"]
