"""The timeline, against a reference that holds everything in memory."""

import json
import os
import random
import resource
from typing import NamedTuple

import pytest
from msgspec.structs import replace

from replay_console.core import Job
from replay_console.core.inspection.overview import overview
from replay_console.core.sources.choice import open_source
from replay_console.core.stamps import parser
from replay_console.core.system.units import SECOND
from replay_console.core.timeline import merge, sort, timeline
from replay_console.core.timeline.slicing import Target
from replay_console.core.timeline.timeline import Timeline
from tests.support.archives import numbers, timed, write_lines

DAY = 1_700_000_000
SEEDS = range(40)


class Record(NamedTuple):
    line: bytes
    time: int
    is_bad: bool


@pytest.fixture(autouse=True)
def tiny_blocks(monkeypatch):
    for module, name, value in [
        (timeline, "BLOCK_SIZE", 200),
        (timeline, "_SMALLEST_BLOCK", 100),
        (merge, "BLOCK_SIZE", 200),
        (sort, "RUN_BYTES", 1000),
        (sort, "FAN_IN", 3),
    ]:
        monkeypatch.setattr(module, name, value)


@pytest.fixture(params=["one by one", "in arrays"])
def either_way_to_read_stamps(request, monkeypatch):
    if request.param == "in arrays":
        monkeypatch.setattr(parser, "_FEWEST_FOR_ARRAYS", 1)
        monkeypatch.setattr(parser, "_BEFORE_NUMPY_IMPORT", 0)


def random_archive(folder, rng):
    files = []
    for file in range(rng.randint(1, 5)):
        time, lines = DAY + rng.randrange(60), []
        for index in range(rng.choice([0, 1, 3, 40])):
            time += rng.choice([0, 0, 1, 1, 2, 5, -3]) if index else 0
            kind = rng.random() if index else 1
            stamp = {} if kind < 0.1 else {"t": time}
            line = (
                b"bad %d %d" % (file, index)
                if kind < 0.05
                else json.dumps({"at": [file, index]} | stamp).encode()
            )
            lines.append(Record(line, time if stamp else lines[-1].time, kind < 0.05))
        write_lines(folder / f"part{file}.jsonl", [record.line for record in lines])
        files.append(lines)
    return files


def random_job(folder, rng):
    job = Job(path=str(folder / "*.jsonl"), skip=rng.choice([0, 0, 7]), limit=rng.choice([None, None, 30]))
    if rng.random() < 0.2:
        return job
    job = replace(job, timestamp="t", sort=rng.random() < 0.3)
    return replace(job, from_=rng.choice([None, DAY + 25]), to=rng.choice([None, DAY + 55]))


def in_order(files, job):
    if not job.timestamp:
        return [record for file in files for record in file]
    if job.sort:
        return sorted((record for file in files for record in file), key=lambda record: record.time)
    keyed = [
        (max(one.time for one in file[: at + 1]), record) for file in files for at, record in enumerate(file)
    ]
    return [record for _, record in sorted(keyed, key=lambda pair: pair[0])]


def reference(files, job):
    """Each wanted record's line, by its number."""
    numbered = enumerate(in_order(files, job))
    kept = [(n, one.line) for n, one in numbered if (job.from_ or 0) <= one.time < (job.to or 2 * DAY)]
    return kept[job.skip :][: job.limit]


def lines_of(batches):
    rows = []
    for batch in batches:
        rows += zip(batch.numbers, batch.payloads, strict=True)
        rows += ((failure.number, failure.data) for failure in batch.failures)
    return sorted(rows)


def open_timeline(job):
    return Timeline(open_source(job))


@pytest.mark.usefixtures("either_way_to_read_stamps")
@pytest.mark.parametrize("seed", SEEDS)
def test_merge_sort_and_slice_match_the_reference_with_or_without_an_index(tmp_path, seed):
    rng = random.Random(seed)
    files, job = random_archive(tmp_path, rng), random_job(tmp_path, rng)
    assert lines_of(open_timeline(job).batches()) == reference(files, job)
    open_timeline(job).build_index()
    assert lines_of(open_timeline(job).batches()) == reference(files, job)


@pytest.mark.usefixtures("either_way_to_read_stamps")
@pytest.mark.parametrize("seed", SEEDS)
def test_resuming_after_any_record_gives_exactly_the_rest(tmp_path, seed):
    rng = random.Random(seed)
    files, job = random_archive(tmp_path, rng), random_job(tmp_path, rng)
    played, reports = [], 0
    pieces = [
        batch.cut(row, row + 1) for batch in open_timeline(job).batches() for row in range(len(batch) or 1)
    ]
    for piece in pieces:
        played += lines_of([piece])
        reports += len(piece.reports)
        rest = list(open_timeline(job).batches(piece.cursor_after()))
        assert played + lines_of(rest) == reference(files, job)
        if job.limit is None:
            assert reports + sum(len(batch.reports) for batch in rest) == len(files)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("indexed", [False, True])
def test_a_seek_plays_from_the_place_sought(tmp_path, seed, indexed):
    rng = random.Random(seed)
    files, job = random_archive(tmp_path, rng), random_job(tmp_path, rng)
    archive, everything = open_timeline(job), in_order(files, job)
    if indexed:
        archive.build_index()
    for number in range(0, len(everything) + 2, 3):
        expected = [row for row in reference(files, job) if row[0] >= number]
        assert lines_of(archive.batches(target=Target(number=number))) == expected
    for time in range(DAY, DAY + 110, 7) if job.timestamp else ():
        first = next((n for n, record in enumerate(everything) if record.time >= time), len(everything))
        expected = [row for row in reference(files, job) if row[0] >= first]
        assert lines_of(archive.batches(target=Target(time=time * SECOND))) == expected


@pytest.mark.parametrize("seed", range(10))
def test_shards_hold_each_record_once_whatever_else_a_host_lists(tmp_path, seed):
    rng = random.Random(seed)
    files, job = random_archive(tmp_path, rng), Job(path=str(tmp_path), timestamp=rng.choice([None, "t"]))
    shards = [lines_of(open_timeline(replace(job, shard=f"{k}/3")).batches()) for k in (1, 2, 3)]
    assert sorted(row for shard in shards for row in shard) == reference(files, job)
    extra = timed(1, 2)
    write_lines(tmp_path / "another.jsonl", extra)
    again = lines_of(open_timeline(replace(job, shard="2/3")).batches())
    assert [line for _, line in again if line not in extra] == [line for _, line in shards[1]]


def test_a_time_slice_tests_every_record(tmp_path):
    job = Job(
        path=write_lines(tmp_path / "a.jsonl", timed(10, 30, 20, 40)),
        timestamp="t",
        from_=DAY + 15,
        to=DAY + 25,
    )
    assert numbers(line for _, line in lines_of(open_timeline(job).batches())) == [2]


def test_files_that_follow_one_another_are_not_open_together(tmp_path):
    for file in range(600):
        write_lines(tmp_path / f"{599 - file}.jsonl", timed(2 * file, 2 * file + 1))
    before = len(os.listdir("/dev/fd"))
    times, most_open = [], 0
    for batch in open_timeline(Job(path=str(tmp_path), timestamp="t")).batches():
        times += batch.times or ()
        most_open = max(most_open, len(os.listdir("/dev/fd")) - before)
    assert times == [(DAY + second) * SECOND for second in range(1200)]
    assert most_open < 5


def test_each_of_many_files_starts_at_its_first_readable_stamp(tmp_path):
    odd_starts = [[], [b'{"t":1,'], [b'{"no":"stamp"}'], [b"text"]]
    for file in range(60):
        write_lines(tmp_path / f"{file}.jsonl", [*odd_starts[file % 4], *timed(100 - file, 200 - file)])
    batches = open_timeline(Job(path=str(tmp_path), timestamp="t")).batches(keep_unreadable=True)
    times = [time // SECOND - DAY for batch in batches for time in batch.times or ()]
    assert times == sorted(times)
    assert set(times) == {*range(41, 101), *range(141, 201)}


def test_more_files_overlap_than_the_usual_limit_lets_open(tmp_path, command):
    for file in range(300):
        write_lines(tmp_path / "in" / f"{file}.jsonl", timed(*range(file, 900_000, 300)))

    def lower_the_limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (100, 2000))

    done = command(
        "play",
        "in",
        "--timestamp",
        "t",
        "--interval",
        "0",
        "--limit",
        900,
        "--out",
        "-",
        preexec_fn=lower_the_limit,
    )
    assert [json.loads(line)["t"] - DAY for line in done.stdout.splitlines()] == list(range(900))


def test_an_indexed_seek_reads_only_near_its_place(tmp_path):
    archive = open_timeline(Job(path=write_lines(tmp_path / "a.jsonl", timed(*range(5000))), timestamp="t"))
    archive.build_index()
    for target in (Target(number=4990), Target(time=(DAY + 4990) * SECOND)):
        assert len(list(archive.batches(target=target))) < 10


def test_the_index_is_cached_elsewhere_and_forgotten_when_a_file_changes(tmp_path):
    job = Job(path=write_lines(tmp_path / "a.jsonl", timed(0, 1, 2, 99)), timestamp="t")
    seen = overview(job, buckets=4)
    assert (seen.records, seen.start, seen.end, seen.density) == (
        4,
        DAY * SECOND,
        (DAY + 99) * SECOND,
        [3, 0, 0, 1],
    )
    assert os.listdir(tmp_path) == ["a.jsonl"]
    assert open_timeline(job).cached_index() is not None
    write_lines(tmp_path / "a.jsonl", timed(5))
    assert open_timeline(job).cached_index() is None


def test_the_index_is_forgotten_after_an_edit_that_keeps_the_length_and_the_time(tmp_path):
    path = tmp_path / "a.jsonl"
    job = Job(path=write_lines(path, timed(*[0] * 200_000)), timestamp="t")
    overview(job)
    before = path.stat()
    write_lines(path, timed(*[0] * 350, 1, *[0] * 199_649))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert path.stat().st_size == before.st_size
    assert open_timeline(job).cached_index() is None
