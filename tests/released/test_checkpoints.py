"""Runs that release 0.1.0 left unfinished go on, with each record once."""

import gzip
import json
import lzma
import shutil

import pytest
from msgspec.structs import replace

from replay_console.core import Replay, load_job, play
from tests.support.nats import Server, wait_until
from tests.support.released import RELEASED, restore
from tests.support.streams import stream_payloads

STOPPED_RUNS = sorted(path.parent.name for path in RELEASED.glob("*/whole.json.xz"))


@pytest.fixture
def job_of(tmp_path, monkeypatch):
    def job(name, **options):
        restore(name, tmp_path)
        monkeypatch.chdir(tmp_path)
        return replace(load_job("job.json"), **options)

    return job


def line(n):
    return json.dumps({"n": n, "t": 1_700_000_000 + n}).encode()


def append(log, *numbers):
    with log.open("ab") as file:
        file.writelines(line(n) + b"\n" for n in numbers)


@pytest.mark.parametrize("name", STOPPED_RUNS)
def test_a_stopped_run_sends_exactly_the_rest(job_of, server, tmp_path, name):
    subscriber = server.subscribe()
    summary = play(job_of(name, server=server.url))
    whole = json.loads(lzma.decompress((tmp_path / "whole.json.xz").read_bytes()))
    received = [[message.subject, message.data.decode()] for message in subscriber.messages()]
    assert received == whole["messages"][whole["sent"] :]
    assert (summary.total, summary.exit_code) == (whole["total"], whole["exit_code"])


def test_dead_letters_are_continued(job_of, server, tmp_path):
    play(job_of("failing", server=server.url))
    letters = map(json.loads, (tmp_path / "dead.jsonl").read_bytes().splitlines())
    assert [(letter["line"], letter["text"]) for letter in letters] == [(3, '{"cut'), (8, "{also cut")]


def test_file_outputs_end_as_those_of_an_uninterrupted_run(job_of, tmp_path):
    def contents(folder):
        return {
            path.relative_to(folder): (gzip.decompress if path.suffix == ".gz" else bytes)(path.read_bytes())
            for path in folder.rglob("*.*")
        }

    assert play(job_of("files")).exit_code == 0
    assert contents(tmp_path / "out") == contents(tmp_path / "whole")


def test_a_stream_that_is_ahead_of_the_checkpoint_stores_each_record_once(job_of, tmp_path):
    job = job_of("jetstream")
    shutil.copytree(tmp_path / "stream", tmp_path / "server/jetstream/$G/streams/EVENTS")
    server = Server(tmp_path / "server")
    try:
        assert len(stream_payloads(server)) == 11
        summary = play(replace(job, server=server.url))
        assert (summary.success, summary.exit_code) == (20, 0)
        assert stream_payloads(server) == list(map(line, range(20)))
    finally:
        server.kill()


@pytest.mark.parametrize("rotates_again", [False, True])
@pytest.mark.parametrize(("name", "sent"), [("follow", 5), ("rotated", 8)])
def test_a_follow_sends_only_what_was_added(job_of, server, tmp_path, name, sent, rotates_again):
    subscriber, job, log = server.subscribe(), job_of(name, server=server.url), tmp_path / "app.log"
    append(log, 20, 21)
    if rotates_again:
        for old, new in [("app.log.1", "app.log.2"), ("app.log", "app.log.1")]:
            if (tmp_path / old).exists():
                (tmp_path / old).rename(tmp_path / new)
    append(log, 22)
    with Replay(job) as replay:
        wait_until(lambda: line(22) in subscriber.payloads())
        assert replay.stop().success == sent + 3
    assert subscriber.payloads() == [line(20), line(21), line(22)]
