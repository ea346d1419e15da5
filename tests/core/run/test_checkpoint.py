import gzip
import json
import pickle
import random
import time
from itertools import chain
from pathlib import Path

import pytest
from msgspec.structs import replace

from replay_console.core import Job, JobError, OutputSpec, Ports, Replay, play
from replay_console.core.run.checkpoint import unfinished
from replay_console.core.run.dispatch import Dispatcher
from tests.support.archives import records, timed, write_lines
from tests.support.nats import wait_until
from tests.support.streams import iterate_stream


@pytest.fixture
def job(tmp_path, server):
    (tmp_path / "in").mkdir()
    return Job(
        path=str(tmp_path / "in"), server=server.url, interval="0", checkpoint=str(tmp_path / "place.json")
    )


@pytest.fixture
def subscriber(server):
    return server.subscribe()


def stop_after(job, count):
    replay = Replay(job)
    replay.start(paused=True)
    before = replay.snapshot().summary.success
    for _ in range(count):
        replay.step()
    wait_until(lambda: replay.snapshot().summary.success == before + count)
    return replay.stop()


def test_a_gzipped_file_resumes_at_the_next_record(job, subscriber):
    Path(job.path, "a.jsonl.gz").write_bytes(gzip.compress(b"\n".join(records(1000))))
    assert stop_after(job, 400).exit_code == 130
    assert (subscriber.payloads(400), unfinished(job.checkpoint).success) == (records(400), 400)
    summary = play(replace(job, interval=None, rate=1e6))
    assert (subscriber.payloads(1000), summary.success, summary.files) == (records(1000), 1000, 1)


def test_a_complete_job_sends_nothing_more(job, subscriber):
    write_lines(Path(job.path, "a.jsonl"), records(3))
    play(job)
    assert (play(job).success, subscriber.payloads(3), unfinished(job.checkpoint)) == (3, records(3), None)


def test_tables_with_the_same_start_each_keep_their_own_position(job, subscriber):
    write_lines(Path(job.path, "a.csv"), [b"id", b"1", b"2"])
    write_lines(Path(job.path, "b.csv"), [b"id", b"1", b"3"])
    for _ in range(3):
        stop_after(job, 1)
    play(job)
    assert [json.loads(payload) for payload in subscriber.payloads(4)] == [{"id": id} for id in "1213"]


@pytest.mark.parametrize(
    "options",
    [
        {"timestamp": "t"},
        {"timestamp": "t", "sort": True, "skip": 2},
        {"window": 3},
        {"timestamp": "t", "window": "3s"},
        {"where": ".n % 3 > 0", "window": 2},
        {"where": ".n % 2 == 0"},
        {"repeat": 2, "loop_pause": "0"},
    ],
)
def test_stopping_again_and_again_changes_neither_messages_nor_counts(job, server, tmp_path, options):
    write_lines(Path(job.path, "a.jsonl"), [*timed(0, 2, 4), b"bad", *timed(6, 5, 8, 11, 14)])
    write_lines(Path(job.path, "b.jsonl"), [*timed(1, 3, 5, 7, 9, 12), b"worse"])
    job = replace(job, dead_letters=str(tmp_path / "dead.jsonl"), **options)
    straight, resumed = server.subscribe("straight"), server.subscribe(job.subject or "events.replay")
    expected = play(
        replace(job, checkpoint=None, subject="straight", dead_letters=str(tmp_path / "all.jsonl"))
    )
    for _ in range(expected.success - 1):
        stop_after(job, 1)
    summary = play(job)
    assert resumed.payloads(expected.success) == straight.payloads(expected.success)
    assert replace(summary, seconds=0) == replace(expected, seconds=0)
    assert (tmp_path / "dead.jsonl").read_bytes() == (tmp_path / "all.jsonl").read_bytes()


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda folder: write_lines(folder / "b.jsonl", records(3, 6)), r"b\.jsonl has changed"),
        (lambda folder: write_lines(folder / "b.jsonl", records(1, 3)), r"b\.jsonl has changed"),
        (lambda folder: write_lines(folder / "a.jsonl", records(4)), r"a\.jsonl has grown"),
        (lambda folder: write_lines(folder / "0.jsonl", records(1)), r"0\.jsonl"),
        (lambda folder: (folder.parent / "place.json").write_text(""), "empty or damaged"),
        (lambda folder: (folder.parent / "place.json").write_text('{"version": 1, "cur'), "empty or damaged"),
        (lambda folder: (folder.parent / "place.json").write_text('{"version": 9}'), "version 9"),
    ],
)
def test_a_checkpoint_that_no_longer_fits_is_refused(job, subscriber, change, reason):
    write_lines(Path(job.path, "a.jsonl"), records(3))
    write_lines(Path(job.path, "b.jsonl"), records(40_000, 3))
    stop_after(job, 4)
    sent = len(subscriber.payloads())
    change(Path(job.path))
    with pytest.raises(JobError, match=reason):
        play(job)
    assert len(subscriber.payloads()) == sent


def test_another_selection_is_refused(job):
    write_lines(Path(job.path, "a.jsonl"), records(3))
    stop_after(job, 1)
    with pytest.raises(JobError, match="where"):
        play(replace(job, where=".n > 1"))


def test_a_file_is_known_by_its_content_and_may_grow(job, subscriber):
    write_lines(Path(job.path, "a.jsonl"), records(3))
    stop_after(job, 2)
    Path(job.path, "a.jsonl").unlink()
    write_lines(Path(job.path, "renamed.jsonl"), records(5))
    play(job)
    assert subscriber.payloads(5) == records(5)


def test_a_version_1_checkpoint_resumes(job, subscriber):
    write_lines(Path(job.path, "a.jsonl"), records(3))
    Path(job.checkpoint).write_bytes(Path(__file__).with_name("checkpoint-v1.json").read_bytes())
    assert (play(job).success, subscriber.payloads(1)) == (3, records(1, 2))


def test_losing_the_last_output_holds_the_checkpoint_even_if_it_was_not_required(job, server, subscriber):
    write_lines(Path(job.path, "a.jsonl"), records(3))
    job = replace(job, ports=Ports([OutputSpec(required=False)]), retry_for="0")
    replay = Replay(job)
    replay.start(paused=True)
    server.freeze()
    replay.resume()
    wait_until(lambda: replay.snapshot().record == 3)
    server.kill()
    assert (replay.wait().exit_code, replay.wait().unconfirmed) == (3, 3)
    server.start()
    subscriber = server.subscribe()
    assert (play(job).success, subscriber.payloads(3)) == (3, records(3))


def test_a_shard_does_not_resume_under_another_file_name(job):
    write_lines(Path(job.path, "a.jsonl"), records(9))
    stop_after(replace(job, shard="1/3"), 1)
    Path(job.path, "a.jsonl").rename(Path(job.path, "b.jsonl"))
    with pytest.raises(JobError, match="file names"):
        play(replace(job, shard="1/3"))


def test_dead_letters_that_cannot_be_written_hold_the_checkpoint(job, tmp_path):
    write_lines(Path(job.path, "a.jsonl"), [b"1", b"bad", b"2"])
    assert play(replace(job, dead_letters="/dev/full")).exit_code == 3
    assert play(replace(job, dead_letters=str(tmp_path / "dead.jsonl"))).failed == 1
    assert json.loads((tmp_path / "dead.jsonl").read_text())["text"] == "bad"


def test_a_resume_does_not_cut_dead_letters_that_are_not_its_own(job, tmp_path):
    write_lines(Path(job.path, "a.jsonl"), records(3))
    stop_after(replace(job, dead_letters=str(tmp_path / "dead.jsonl")), 1)
    with pytest.raises(JobError, match="earlier dead letters"):
        play(replace(job, dead_letters=write_lines(tmp_path / "other.jsonl", records(1))))


@pytest.mark.parametrize("shape", [{"window": 2}, {"map": ".,."}])
def test_resuming_after_fail_fast_repeats_nothing(job, subscriber, shape):
    write_lines(Path(job.path, "a.jsonl"), [*records(5), b"bad", *records(5, 5)])
    assert play(replace(job, fail_fast=True, **shape)).exit_code == 1
    summary = play(replace(job, **shape))
    assert (summary.failed, len(subscriber.payloads(summary.success))) == (1, summary.success)


def test_the_same_job_resumes_however_its_values_are_spelled(job, subscriber):
    write_lines(Path(job.path, "a.jsonl"), records(4))
    stop_after(replace(job, window=2), 1)
    assert play(pickle.loads(pickle.dumps(replace(job, window="2")))).success == 2
    assert len(subscriber.payloads(2)) == 2


@pytest.mark.parametrize(
    "shape", [{}, {"window": 2}, {"window": 4, "where": ".n != 3"}, {"repeat": 2, "loop_pause": "0"}]
)
@pytest.mark.parametrize("every", [2, 5])
def test_stopping_among_the_results_of_a_map_repeats_nothing(job, subscriber, tmp_path, shape, every):
    write_lines(Path(job.path, "a.jsonl"), [*records(3), b"{bad", *records(6)[3:]])
    job = replace(job, map=".n * 10 + range(3)", dead_letters=str(tmp_path / "dead"), **shape)
    expected = []
    whole = play(replace(job, server=None, checkpoint=None, dead_letters=None), output=expected.append)
    for _ in range((len(expected) - 1) // every):
        stop_after(job, every)
    resumed = play(job)
    assert subscriber.payloads(len(expected)) == [message.data for message in expected]
    assert (resumed.success, resumed.failed, resumed.filtered) == (
        whole.success,
        whole.failed,
        whole.filtered,
    )
    assert len((tmp_path / "dead").read_text().splitlines()) == whole.failed


def test_a_follow_resumes_among_the_results_of_a_map(job, subscriber):
    write_lines(Path(job.path, "a.jsonl"), records(2))
    for _ in range(3):
        stop_after(replace(job, follow=True, map=".n * 10 + range(3)"), 2)
    assert subscriber.payloads(6) == [b"0", b"1", b"2", b"10", b"11", b"12"]


@pytest.mark.parametrize("window", [None, 2, 5])
@pytest.mark.parametrize("results", ["(0, 1, 2)", "range(3)"])
def test_a_follow_sends_each_result_once_whichever_file_comes_first_after_a_resume(
    job, subscriber, results, window
):
    job = replace(job, follow=True, map=f".n * 3 + {results}", window=window)
    first, second = (Path(job.path, name) for name in ("a.jsonl", "b.jsonl"))
    write_lines(first, records(10)[:1])
    write_lines(second, records(10)[1:8])
    stop_after(job, 1 if window else 4)
    for record in records(10)[8:]:
        with first.open("ab") as file:
            file.write(record + b"\n")
        sent = stop_after(job, 1).success
    count = 30 // (window or 1)
    while sent < count:
        sent = stop_after(job, min(count - sent, 7)).success
    values = [json.loads(payload) for payload in subscriber.payloads(count)]
    assert sorted(chain(*values) if window else values) == list(range(30))


def test_a_follow_resumes_among_results_that_stream_and_keeps_the_failures_before_them(job, subscriber):
    write_lines(Path(job.path, "a.jsonl"), [b"bad", *records(1)])
    job = replace(job, follow=True, map='range(40) | [., "x" * 50000]', window=3)
    for _ in range(4):
        summary = stop_after(job, 3)
    numbers = [result[0] for payload in subscriber.payloads(12) for result in json.loads(payload)]
    assert (numbers, summary.failed) == (list(range(36)), 1)


def test_a_second_run_on_one_checkpoint_is_refused(job, subscriber, tmp_path):
    write_lines(Path(job.path, "a.jsonl"), records(5))
    first, prepared_too_early = Replay(job), Replay(job)
    prepared_too_early.initialize()
    first.start(paused=True)
    with pytest.raises(JobError, match="another run is using"):
        play(job)
    first.resume()
    first.wait()
    with pytest.raises(JobError, match="another run has just changed"):
        prepared_too_early.start()
    assert subscriber.payloads(5) == records(5)
    assert not list(tmp_path.glob(".*"))


@pytest.mark.parametrize("window", [7, "7s"])
@pytest.mark.parametrize("seed", range(3))
def test_a_killed_follow_stores_each_record_in_one_window(job, server, monkeypatch, window, seed):
    job = replace(job, follow=True, timestamp="t", window=window, create_stream="S")
    lines, chance, on_disk = timed(*range(42), 1000), random.Random(seed), []
    send = Dispatcher.send

    async def send_and_keep_checkpoint(self, piece, prefix):
        on_disk.extend([Path(job.checkpoint).read_bytes()] * bool(piece))
        await send(self, piece, prefix)

    def append(name, added):
        with open(Path(job.path, f"{name}.jsonl"), "ab") as file:
            file.write(b"".join(line + b"\n" for line in added))

    def stored():
        return sorted(record["n"] for one in iterate_stream(server, "S") for record in json.loads(one.data))

    monkeypatch.setattr(Dispatcher, "send", send_and_keep_checkpoint)
    with Replay(job) as replay:
        for at, name in enumerate(["d", *chance.choices("abcd", k=7)]):
            append(name, lines[2 * at : 2 * at + 2])
            time.sleep(0.08)  # so that the files mostly take turns as they are written
        wait_until(lambda: replay.snapshot().summary.success)
    Path(job.checkpoint).write_bytes(on_disk[-1])  # as a kill just after the last send leaves it
    append("a", lines[16:18])
    append("e", lines[18:])
    with Replay(job):
        wait_until(lambda: len(stored()) >= 42)
    assert stored() == list(range(42))
