"""Files that change during a run, or between two runs."""

import gzip
import os
import shutil
from contextlib import closing
from pathlib import Path

import pytest

from replay_console.core import Job, JobError, play
from replay_console.core.cursor import Cursor, Mark
from replay_console.core.readers.base import Records, SeekingReader
from replay_console.core.readers.formats import Formats
from replay_console.core.sources import file_fingerprints
from replay_console.core.sources.choice import open_source
from replay_console.core.timeline.timeline import Timeline
from tests.support.archives import outcome_of, played, records, write_lines
from tests.support.nats import wait_until

LINES = records(100_000)
OTHER = [b'{"other":%d}' % n for n in range(100_000)]


def change_midway(tmp_path, change):
    """Plays two files, and changes both once the first is open."""
    paths = [write_lines(tmp_path / name, LINES) for name in ("a.jsonl", "b.jsonl")]
    for path in paths:
        os.utime(path, (1e9, 1e9))
    with closing(Timeline(open_source(Job(path=paths)))) as timeline:
        batches = timeline.batches()
        first = next(filter(None, batches))
        for name in ("a.jsonl", "b.jsonl"):
            change(tmp_path / name)
        return outcome_of([first, *batches])


@pytest.mark.parametrize(
    "change",
    [
        lambda path: os.truncate(path, 0),
        lambda path: os.truncate(path, 600_005),
        lambda path: write_lines(path, OTHER),
        lambda path: path.write_bytes(path.read_bytes().replace(b"50000", b"99999")),
    ],
    ids=["emptied", "truncated", "longer", "same length"],
)
def test_a_file_that_changes_during_a_run_fails_with_no_cut_or_foreign_line(tmp_path, change):
    lines, errors = change_midway(tmp_path, change)
    assert 0 < len(lines) < 50_000 and lines == LINES[: len(lines)]
    assert len(errors) == 2 and all("during the run" in error for error in errors)


def test_an_open_file_outlives_its_replacement_and_an_unopened_one_fails(tmp_path):
    lines, errors = change_midway(
        tmp_path, lambda path: os.replace(write_lines(tmp_path / "new", OTHER), path)
    )
    assert lines == LINES and [error.split(":")[0] for error in errors] == ["b.jsonl"]


def test_a_file_may_grow_during_a_run(tmp_path):
    def append(path):
        with path.open("ab") as file:
            file.write(b"1\n")

    assert change_midway(tmp_path, append) == ([*LINES, b"1", *LINES, b"1"], [])


def test_a_resume_compares_a_touched_file_in_full(tmp_path):
    path = tmp_path / "a.jsonl"
    job = Job(
        path=write_lines(path, records(400_000)), checkpoint=str(tmp_path / "at"), limit=5, interval="0"
    )
    play(job, output=lambda message: None)
    os.utime(path, (1e9, 1e9))
    assert play(job, output=pytest.fail).exit_code == 0
    path.write_bytes(path.read_bytes().replace(b":777}", b":778}"))  # between two samples
    with pytest.raises(JobError, match="has changed"):
        play(job, output=pytest.fail)


def test_a_large_file_is_checksummed_beside_the_run_and_a_resume_goes_on_with_it(tmp_path, monkeypatch):
    job = Job(path=write_lines(tmp_path / "a.jsonl", records(1_000_000)))
    with open_source(job) as source:
        whole = source.fingerprints()
    monkeypatch.setattr(file_fingerprints, "_CHECKSUMMED_AT_ONCE", 1)
    with open_source(job) as source:
        source.close()
        partly = source.fingerprints()
    assert 0 < partly[0].checksum[0] < whole[0].checksum[0] == whole[0].size
    with closing(Timeline(open_source(job))) as timeline:
        assert timeline.prepare_resume(partly, Cursor(), is_finished=False) is None
        growing = timeline.fingerprints()
        wait_until(lambda: growing == whole)


class LastBytesReader(SeekingReader):
    def read_file(self, file, start):
        first = file.read(4)
        file.seek(-2, os.SEEK_END)
        yield Records(payloads=[first + file.read()], lines=[1], plain=[True], end=Mark(1), share_read=1)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_seeking_reader_gets_the_bytes_as_they_are(tmp_path, monkeypatch, pack):
    monkeypatch.setattr(Formats, "reader", lambda *_, **__: LastBytesReader(Job()))
    (tmp_path / "a").write_bytes(pack(b"\xef\xbb\xbf\xff" + bytes(500_000) + b"\xfe!"))
    assert played(Job(path=str(tmp_path), format="text", encoding="utf-16")) == (
        [b"\xef\xbb\xbf\xff\xfe!"],
        [],
    )


def test_a_run_that_release_0_1_began_on_rotated_logs_keeps_its_order_through_resumes(tmp_path, command):
    for age, name in enumerate(["app.log.2", "app.log.1", "app.log"]):
        write_lines(tmp_path / "logs" / name, [b"%d %d" % (age, line) for line in range(3)])
    # It has played app.log, and one line of app.log.1.
    shutil.copy(Path(__file__).with_name("rotated-0.1.0.json"), tmp_path / "at.json")
    printed = []
    for _ in range(2):
        printed += command(
            "play", "logs", "--checkpoint", "at.json", "--shard", "1/1", "--out", "-", check=True
        ).stdout.splitlines()
    assert printed == ["1 1", "1 2", "0 0", "0 1", "0 2"]
