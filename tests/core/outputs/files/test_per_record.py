import gzip
import json
from pathlib import Path

import pytest

from replay_console.core import Job, JobError, play
from tests.support.stepping import play_until


@pytest.fixture
def job(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def make(ids, out="out/{id}.json", **options):
        Path("in.jsonl").write_text(
            "".join(json.dumps({"id": id, "n": n}) + "\n" for n, id in enumerate(ids))
        )
        return Job(path="in.jsonl", out=out, **options)

    return make


def written():
    return {path.name: json.loads(path.read_bytes())["n"] for path in Path("out").iterdir()}


def test_each_file_holds_its_record(job):
    play(job(["a", 9007199254740993], "out/{id}/{@stem}-{@n}.json.gz"))
    assert gzip.decompress(Path("out/a/in-1.json.gz").read_bytes()) == b'{"id": "a", "n": 0}'
    assert Path("out/9007199254740993/in-2.json.gz").exists()


def test_a_table_for_each_record_has_its_own_header(job):
    play(job(["a", "b"], "out/{id}.csv"))
    assert Path("out/b.csv").read_text() == "id,n\nb,1\n"


def test_a_value_never_leaves_its_folder(job, tmp_path):
    ids = ["../x", "..", ".", "", "/x", "a\\b", "a\0", "a\nb", "%2Fx", ".hidden"]
    assert play(job(ids, "out/{id}")).success == len(ids)
    assert sorted(written().values()) == list(range(len(ids)))
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.jsonl", "out"]


def test_a_name_that_comes_again_gets_a_number(job):
    play(job([7, "7", "a", "A", "7~2"]))
    assert written() == {"7.json": 0, "7~2.json": 1, "a.json": 2, "A~4.json": 3, "7%7E2.json": 4}


def test_a_second_pass_replaces_nothing(job):
    play(job(["a"], "out/{@n}.json", repeat=2, loop_pause="0"))
    assert written() == {"1.json": 0, "1~2.json": 0}


def test_a_record_with_no_usable_name_fails_alone(job):
    summary = play(job(["a", None, "x" * 300, "b"]))
    assert (summary.failed, written()) == (2, {"a.json": 0, "b.json": 3})


def test_earlier_files_are_replaced_only_when_asked(job):
    play(job(["a"]))
    with pytest.raises(JobError, match="--overwrite"):
        play(job(["b", "a"]))
    assert written() == {"a.json": 0}
    play(job(["b", "a", "a"], overwrite=True))
    assert written() == {"b.json": 0, "a.json": 1, "a~3.json": 2}


def test_a_pattern_that_could_replace_the_archive_is_refused(job):
    with pytest.raises(JobError, match="its own output"):
        play(job(["in"], "{id}.jsonl", overwrite=True))


def test_a_resumed_run_gives_the_same_names(job):
    resumable = job(list("ababcc"), checkpoint="state")
    play_until(resumable, 1)
    older = Path("state").read_bytes()
    play_until(resumable, 5)
    Path("state").write_bytes(older)  # as if it was killed before it saved again
    play(resumable)
    assert written() == {"a.json": 0, "b.json": 1, "a~3.json": 2, "b~4.json": 3, "c.json": 4, "c~6.json": 5}


def test_doubled_braces_are_no_placeholder(job):
    assert play(job(["a", "b"], "out/{{id}}.csv")).exit_code == 0
    assert {path.name: path.read_text() for path in Path("out").iterdir()} == {"{id}.csv": "id,n\na,0\nb,1\n"}
    with pytest.raises(JobError, match="exists"):
        play(job(["a", "b"], "out/{{id}}.csv"))
