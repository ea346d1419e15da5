"""Hostile input, through the command and under a cap on its memory."""

import gzip
import resource
import sys

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")

CAP = 500 * 10**6
MEGABYTE = 2**20


@pytest.fixture
def play_capped(command):
    def play(path):
        def cap():
            resource.setrlimit(resource.RLIMIT_DATA, (CAP, CAP))

        result = command("play", path, "--out", "-", preexec_fn=cap)
        assert result.returncode == 1
        assert "Traceback" not in result.stderr and path.name in result.stderr
        return result.stdout.splitlines(), result.stderr

    return play


def test_a_line_of_a_gigabyte_fails_alone(tmp_path, play_capped):
    with (path := tmp_path / "long.jsonl").open("wb") as file:
        file.write(b'1\n"x')
        file.seek(1024 * MEGABYTE)  # leaves a hole, which takes no room
        file.write(b'"\n2\n')
    sent, told = play_capped(path)
    assert sent == ["1", "2"] and "--max-record-size" in told


@pytest.mark.parametrize(("name", "layout"), [("deep.jsonl", b"1\n%b\n2\n"), ("deep.json", b"[1,%b,2]")])
def test_a_million_nested_brackets_fail_alone(tmp_path, play_capped, name, layout):
    (path := tmp_path / name).write_bytes(layout % (b"[" * 10**6 + b"]" * 10**6))
    sent, told = play_capped(path)
    assert sent == ["1", "2"] and "nested too deeply" in told


def test_an_unclosed_quote_fails_its_row_alone(tmp_path, play_capped):
    cell = "x" * 1000
    (path := tmp_path / "open.csv").write_text('a,b\n1,2\n3,"4\n' + f"5,{cell}\n" * 30_000)
    sent, told = play_capped(path)
    assert sent == ['{"a":"1","b":"2"}', *[f'{{"a":"5","b":"{cell}"}}'] * 30_000]
    assert "quote" in told


def test_an_entity_bomb_fails_alone(tmp_path, play_capped):
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(10))
    document = f'<!DOCTYPE r [<!ENTITY e0 "ha">{entities}]><r><e>1</e><e>&e10;</e><e>2</e></r>'
    (path := tmp_path / "bomb.xml").write_text(document)
    sent, told = play_capped(path)
    assert sent == ['{"#text":"1"}', '{"#text":"2"}'] and "entities expand" in told


def test_a_gzip_of_one_endless_line_fails_alone(tmp_path, play_capped):
    members = [gzip.compress(b"1\n"), *[gzip.compress(b"x" * 8 * MEGABYTE)] * 128]
    (path := tmp_path / "endless.jsonl.gz").write_bytes(b"".join(members))
    sent, told = play_capped(path)
    assert sent == ["1"] and "--max-record-size" in told
