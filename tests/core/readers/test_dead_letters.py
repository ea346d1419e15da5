import json

import pytest

from replay_console.core import Job, play
from tests.support.archives import played, write_lines

LETTER = {"file": "a.jsonl", "line": 2, "error": "refused", "format": "jsonl", "text": '{"id":1}'}


def payloads_of(tmp_path, line):
    path = write_lines(tmp_path / "letters.jsonl", [json.dumps(line, sort_keys=True).encode()])
    return played(Job(path=path))[0]


@pytest.mark.parametrize("change", [{}, {"line": "2"}, {"line": 2.0}])
def test_a_letter_that_another_program_saved_again_plays_its_record(tmp_path, change):
    assert payloads_of(tmp_path, LETTER | change) == [b'{"id":1}']


@pytest.mark.parametrize("name", ["letters.jsonl", "letters.txt", "letters"])
def test_comments_and_fences_around_letters_are_skipped(tmp_path, name):
    path = write_lines(tmp_path / name, [b"# repaired", b"```json", json.dumps(LETTER).encode(), b"```"])
    messages = []
    summary = play(Job(path=path), output=messages.append)
    assert ([message.data for message in messages], summary.exit_code) == ([b'{"id":1}'], 0)


@pytest.mark.parametrize("change", [{"level": "error"}, {"format": "%s failed"}])
def test_a_log_line_with_similar_keys_plays_as_it_is(tmp_path, change):
    assert list(map(json.loads, payloads_of(tmp_path, LETTER | change))) == [LETTER | change]
