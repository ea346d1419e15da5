import pytest

from replay_console.core import Job, open_source
from replay_console.core.cursor import Position


@pytest.mark.parametrize(
    ("name", "start", "kind"),
    [("a.db", b"SQLite format 3\0", "SQLite"), ("a.csv", b"%PDF-1.4", "PDF"), ("a.log", b"", "binary data")],
)
def test_a_binary_file_gets_one_message_that_says_what_it_is(tmp_path, command, name, start, kind):
    (tmp_path / name).write_bytes(start + bytes(range(256)) * 50)
    result = command("play", name, "--out", "-")
    assert (result.stdout, result.returncode, result.stderr.count(kind)) == ("", 1, 1)
    assert "--encoding" not in result.stderr


@pytest.mark.parametrize(
    ("name", "content", "rest"),
    [
        ("a.csv", "n,m\n1,1\nn,m\n2,2\n3,3\n", [b'{"n":"2","m":"2"}', b'{"n":"3","m":"3"}']),
        ("a.log", '{\n"n": 1\n}\n', [b"}"]),
        ("a.jsonl", "1\n\0\0\0\x002\n3\n", [b"3"]),
        ("a.xml", "<e><a/><a/><b>x</b></e><e/>", [b'{"#text":"x"}']),
    ],
)
def test_a_file_that_the_first_release_began_is_finished_by_its_count(tmp_path, name, content, rest):
    (tmp_path / name).write_text(content)
    with open_source(Job(path=str(tmp_path / name))) as source:
        batches = list(filter(None, source.read(source.parts()[0], Position(record=2))))
    assert [payload for batch in batches for payload in batch.payloads] == rest
    assert batches[-1].origins[-1].end.is_from_first_release
