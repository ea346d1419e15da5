import random
from contextlib import closing

import pytest

from replay_console.core import Job, close_archive, number_at, rows
from replay_console.core.cursor import Cursor
from replay_console.core.sources.choice import open_source
from replay_console.core.timeline import sort
from replay_console.core.timeline.timeline import Timeline
from tests.support.archives import write_lines

START = 1_768_435_200_000


@pytest.fixture(params=[1, 7, 100_000], ids="{} different times".format)
def shuffled(request, tmp_path, monkeypatch):
    """A job whose sort spills many runs, and the time and bytes of each record in playing order."""
    for name, value in {"RUN_BYTES": 1, "FAN_IN": 3, "_SPILL_BLOCK": 500}.items():
        monkeypatch.setattr(sort, name, value)
    rng = random.Random(1)
    times = [START + rng.randrange(request.param) for _ in range(2800)]
    lines = [b'{"t":%d,"n":%d}' % (time, n) for n, time in enumerate(times)]
    for part in range(14):
        write_lines(tmp_path / f"{part:02}.jsonl", lines[200 * part : 200 * (part + 1)])
    expected = sorted(zip(times, lines, strict=True), key=lambda pair: pair[0])
    yield Job(path=str(tmp_path / "*.jsonl"), timestamp="t", sort=True), expected
    close_archive()


def test_a_sorted_archive_goes_on_from_any_number_with_the_same_records(shuffled):
    job, expected = shuffled
    with closing(Timeline(open_source(job))) as timeline:
        for start in (0, 1, 2799, 2800, *random.Random(1).sample(range(2800), 8)):
            batches = list(timeline.batches(Cursor(number=start)))
            read = [
                pair for batch in batches if batch for pair in zip(batch.numbers, batch.payloads, strict=True)
            ]
            assert read == [(n, line) for n, (_, line) in enumerate(expected)][start:]
            assert sum(batch.disk_bytes for batch in batches) == timeline.size


def test_jumps_in_a_sorted_archive_land_on_the_right_rows(shuffled):
    job, expected = shuffled
    times = [time for time, _ in expected]
    for at in random.Random(2).sample(range(2800), 8):
        assert rows(job, [at + 1])[0].text.encode() == expected[at][1]
        assert number_at(job, times[at] * 10**6) == times.index(times[at]) + 1
    assert number_at(job, (times[-1] + 1) * 10**6) is None
