import random

import pytest
from msgspec.structs import replace

from replay_console.core import Job, JobError, close_archive, detail, number_at, overview, rows
from tests.support.archives import records, write_lines


def test_any_rows_are_those_that_a_run_reads(archive):
    job, read = archive
    rng = random.Random(1)
    expected = {n: (n, file, line, time, data.decode()) for n, file, line, time, data in read}
    for _ in ("with no index", "with one"):
        pages = [range(start, start + 40) for start in (1, 9000, 3000, len(read) - 5, len(read) + 9, 5)]
        for numbers in [*pages, sorted(rng.sample(range(1, len(read)), 20))]:
            found = rows(replace(job, skip=5, limit=1), numbers)
            assert [(row.n, row.file, row.line, row.time, row.text) for row in found] == [
                expected[n] for n in numbers if n in expected
            ]
        if job.timestamp:
            for time in (0, read[7000][3], read[-1][3] + 1):
                assert number_at(job, time) == next((one[0] for one in read if one[3] >= time), None)
        close_archive()
        overview(job)


def test_a_row_tells_its_fields_its_subject_and_what_the_job_does_with_it(tmp_path):
    lines = [b'{"k":"a\\u00e9","u":{"id":1.50}}', b'{"k":"b"}', b'{"k":', b'{"k":"c","u":7}']
    job = Job(path=write_lines(tmp_path / "a.jsonl", lines), where=".u.id", subject="x.{k}")
    found = rows(job, range(1, 9), ["k", "u.id"])
    assert [(row.subject, row.cells, row.kept, bool(row.error)) for row in found] == [
        ("x.aé", ["aé", "1.50"], True, False),
        (None, ["b", ""], False, False),
        (None, ["", ""], True, True),
        (None, ["c", ""], True, True),
    ]


def test_a_record_is_shown_before_and_after_shaping(tmp_path):
    path = write_lines(tmp_path / "a.jsonl", records(3))
    job = Job(path=path, map="{m: .n}, {}", subject="x.{m}", header=["N={@n}"])
    shown = detail(job, 2)
    assert (shown.payload, shown.fields, shown.row.n) == (records(3)[1], records(3)[1], 2)
    assert [(one.subject, one.headers, one.payload) for one in shown.messages] == [
        ("x.1", [("N", "2")], b'{"m":1}')
    ]
    assert "'m' is missing" in shown.errors[0]
    with pytest.raises(JobError, match="no record 4"):
        detail(job, 4)


def test_a_pipe_cannot_be_browsed():
    with pytest.raises(JobError, match="only once"):
        rows(Job(path="-"), [1])
