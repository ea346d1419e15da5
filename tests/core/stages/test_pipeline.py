import json
from contextlib import closing

import pytest

from replay_console.core.errors import JobError
from replay_console.core.job.model import Job
from replay_console.core.run.plan import Plan
from replay_console.core.stages.pipeline import Pipeline
from tests.support.archives import numbers, records, timed, write_lines


def batches(job, cursor=None):
    with closing(Plan(job)) as plan:
        return list(plan.batches(cursor))


def outcome(played):
    return (
        [payload for batch in played for payload in batch.payloads],
        [failure.number for batch in played for failure in batch.failures],
        [number for batch in played for number in batch.filtered],
    )


@pytest.fixture
def shaped(tmp_path):
    return lambda lines, **options: outcome(
        batches(Job(path=write_lines(tmp_path / "a.jsonl", lines), **options))
    )


def test_where_keeps_bytes_and_an_error_fails_one_record(shaped):
    lines = [b'{ "a": 1.10 }', b'{"a":0}', b'{"a":"x"}', b"7", b'{"a":2e0}']
    assert shaped(lines, where=".a + 0 > 0") == ([lines[0], lines[4]], [2, 3], [1])


@pytest.mark.parametrize("expression", ["{id, k: .no}", ". | {id, k: .no}", "{id: (.id), k: null}"])
def test_map_keeps_large_integers(shaped, expression):
    big = b"123456789012345678901234567890"
    lines = [b'{"id": %b, "x": 1}' % big, b'{"id": [1, "a b"]}']
    assert shaped(lines, map=expression)[0] == [b'{"id":%b,"k":null}' % big, b'{"id":[1,"a b"],"k":null}']


def test_a_map_may_give_no_result_or_several(shaped):
    assert shaped([b"[1,2]", b"[]", b"[3]"], map=".[]", wrap="v") == (
        [b'{"v":1}', b'{"v":2}', b'{"v":3}'],
        [],
        [1],
    )


@pytest.mark.parametrize("stop", ["halt", "halt_error", "halt_error(0)"])
def test_halting_fails_only_that_record(shaped, stop):
    assert shaped(records(3), map=f"if .n == 1 then {stop} else .n end") == ([b"0", b"2"], [1], [])


@pytest.mark.parametrize(
    "expression",
    [
        "env.HOME",
        "$ENV.HOME",
        "{$ENV}",
        '"\\(env)"',
        "input",
        "[inputs]",
        'import "a" as a; .',
        '"a"|modulemeta',
        ".) , (.",
        ".a |",
        "",
    ],
)
def test_what_jq_may_not_do_is_a_job_error(expression):
    with pytest.raises(JobError) as caught:
        Pipeline(Job(map=expression))
    assert caught.value.field == "map"


def test_windows_close_by_count_time_and_size(shaped):
    assert shaped(records(3), map=".n", window=2)[0] == [b"[0,1]", b"[2]"]
    by_time = shaped(timed(0, 9, 10, 3, 45), map=".n", window="10s", timestamp="t")
    assert by_time[0] == [b"[0,1]", b"[2,3]", b"[4]"]
    by_size = shaped(records(5), window=100, max_record_size=20)[0]
    assert [len(json.loads(window)) for window in by_size] == [2, 2, 1]


@pytest.mark.parametrize("window", [None, 3, 7])
def test_resuming_at_any_cursor_gives_the_rest(tmp_path, window):
    lines = [b'{"n":%d,"pad":"%b"}' % (n, b"x" * 40_000) if n % 11 else b"bad" for n in range(40)]
    job = Job(
        path=write_lines(tmp_path / "a.jsonl", lines), map=".n as $n | range($n % 4) | [$n, .]", window=window
    )
    pieces = [batch.cut(at, at + 1) for batch in batches(job) for at in range(len(batch) or 1)]
    places = [at for at, piece in enumerate(pieces) if piece.cursor_after]
    assert len(places) > 3
    for at in places:
        assert outcome(batches(job, pieces[at].cursor_after())) == outcome(pieces[at + 1 :])


def test_workers_keep_the_order(shaped):
    payloads, _, filtered = shaped(records(60_000), where=".n % 2 == 0", workers=2)
    assert (numbers(payloads), len(filtered)) == (list(range(0, 60_000, 2)), 30_000)


def test_a_window_counts_its_file_once(command, tmp_path):
    write_lines(tmp_path / "a.jsonl", records(3))
    done = command("play", "a.jsonl", "--window", 2, "--out", "b.jsonl", "--summary", "-")
    summary = json.loads(done.stdout)
    assert (summary["success"], summary["files"]) == (2, 1)
