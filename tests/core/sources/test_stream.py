import asyncio
import json
import os
import socket
from pathlib import Path

import pytest

from replay_console.core import (
    DestinationError,
    Job,
    JobError,
    Replay,
    diff,
    find,
    load_job,
    play,
    rows,
    save_job,
)
from replay_console.core.nats.client import Client
from replay_console.core.nats.settings import ConnectionSettings
from replay_console.core.nats.stream_reader import StreamReader
from tests.support.nats import wait_until
from tests.support.streams import (
    api,
    create_stream,
    stream_info,
    stream_messages,
    stream_payloads,
    stream_size,
)


def publish(server, numbers, subjects=("events.a",), stream="EVENTS"):
    before = stream_info(server, stream)["state"]["last_seq"]
    client = server.subscribe("unused")
    for n in numbers:
        client.publish(subjects[n % len(subjects)], b'{"n":%d}' % n)
    wait_until(lambda: stream_info(server, stream)["state"]["last_seq"] == before + len(numbers))


def fill(server, count, subjects=("events.a",), **config):
    create_stream(server, **config)
    publish(server, range(count), subjects)


def numbers(payloads):
    return [json.loads(payload)["n"] for payload in payloads]


def job_for(source, /, **options):
    return Job(**{"path": "stream:EVENTS", "source_server": source.url, "interval": "0", **options})


def played(source, /, **options):
    messages = []
    summary = play(job_for(source, **options), output=messages.append)
    return numbers(message.data for message in messages), summary


def stored_time(server, sequence):
    return api(server, "STREAM.MSG.GET.EVENTS", seq=sequence)["message"]["time"]


@pytest.fixture
def other(start_server):
    return start_server()


@pytest.mark.parametrize("retention", ["limits", "workqueue"])
def test_a_stream_is_copied_exactly_and_not_consumed(server, other, retention):
    fill(server, 3000, ("events.a", "events.b"), retention=retention)
    with socket.create_connection(("127.0.0.1", server.port)) as sender:
        block = b"NATS/1.0\r\nB: 1\r\nB: 2\r\n\r\n"
        sender.sendall(
            b'CONNECT {"headers":true,"verbose":false}\r\nHPUB events.c %d %d\r\n%b\xff\r\n\r\n'
            % (len(block), len(block) + 3, block)
        )
        wait_until(lambda: stream_size(server) == 3001)
    summary = play(job_for(server, server=other.url, create_stream="COPY"))
    *copied, last = stream_messages(other, "COPY")
    assert (summary.exit_code, stream_size(server)) == (0, 3001)
    assert [(one.subject, one.data) for one in copied] == [
        (f"events.{'ab'[n % 2]}", b'{"n":%d}' % n) for n in range(3000)
    ]
    assert (last.data, [value for name, value in last.headers if name == "B"]) == (b"\xff\r\n", ["1", "2"])
    assert stream_info(other, "COPY")["config"]["subjects"] == ["events.>"]


@pytest.mark.parametrize(
    ("only", "expected"),
    [(["events.b"], [1, 4, 7]), (["*.a", "events.c"], [0, 2, 3, 5, 6, 8]), (["events.z"], [])],
)
def test_only_some_subjects_of_a_stream_or_a_capture(server, command, tmp_path, only, expected):
    fill(server, 9, ("events.a", "events.b", "events.c"))
    assert played(server, only=only)[0] == expected
    command("record", "--stream", "EVENTS", "--to-end", "--server", server.url, "--out", "capture")
    assert played(server, path=str(tmp_path / "capture"), source_server=None, only=only)[0] == expected


def test_a_time_slice_is_found_on_the_server(server):
    fill(server, 5000)
    bounds = {"from_": stored_time(server, 4001), "to": stored_time(server, 4011)}
    sent = server.subscribe("$JS.API.CONSUMER.CREATE.>")
    assert played(server, **bounds)[0] == list(range(4000, 4010))
    starts = [json.loads(request)["config"]["opt_start_seq"] for request in sent.payloads()]
    assert starts[-1] == 4001


def test_the_stored_times_set_the_pace(server):
    fill(server, 2)
    messages = []
    play(job_for(server, interval=None, speed=1), output=messages.append)
    assert messages[1].time % 10**9 == int(stored_time(server, 2).partition(".")[2][:-1].ljust(9, "0"))


def stop_after(job, count):
    messages = []
    replay = Replay(job, output=messages.append)
    replay.start(paused=True)
    for step in range(count):
        replay.step()
        wait_until(lambda step=step: replay.snapshot().summary.success > step)
    replay.stop()
    return numbers(message.data for message in messages)


def test_a_resume_goes_on_by_sequence_and_ends_where_the_first_run_would_have(server, tmp_path):
    fill(server, 10)
    checkpoint = str(tmp_path / "place")
    assert stop_after(job_for(server, checkpoint=checkpoint), 4) == [0, 1, 2, 3]
    api(server, "STREAM.PURGE.EVENTS", seq=4)
    publish(server, [10])
    rest, summary = played(server, checkpoint=checkpoint)
    assert (rest, summary.exit_code) == ([4, 5, 6, 7, 8, 9], 0)


def test_messages_that_left_before_a_resume_fail_the_run(server, tmp_path):
    fill(server, 10)
    options = {"checkpoint": str(tmp_path / "place"), "dead_letters": str(tmp_path / "failed")}
    stop_after(job_for(server, **options), 2)
    api(server, "STREAM.PURGE.EVENTS", seq=6)
    rest, summary = played(server, **options)
    assert (rest, summary.exit_code) == ([5, 6, 7, 8, 9], 1)
    assert "3 messages left the stream" in (tmp_path / "failed").read_text()
    assert play(Job(path=options["dead_letters"]), output=pytest.fail).failed == 1


@pytest.mark.parametrize("only", [[], ["events.a"]])
def test_a_message_removed_from_a_stream_with_holes_while_it_is_read_is_a_gap(server, only):
    fill(server, 2000)
    api(server, "STREAM.MSG.DELETE.EVENTS", seq=2)

    async def read(connection):
        gaps = []
        async for stored in StreamReader("EVENTS", only).read(connection):
            if 1 in stored.sequences:
                api(server, "STREAM.MSG.DELETE.EVENTS", seq=1500)
            gaps += [stored.gap] * bool(stored.gap)
        return gaps

    (gap,) = asyncio.run(Client(ConnectionSettings(servers=(server.url,))).run(read))
    assert gap.endswith("1 message left the stream before being read")


@pytest.mark.parametrize("options", [{"shard": "1/2"}, {"shard": "2/2"}, {"from_": "2001-01-01"}])
def test_no_slice_hides_a_gap(server, tmp_path, options):
    fill(server, 10)
    options = options | {"checkpoint": str(tmp_path / "place")}
    stop_after(job_for(server, **options), 1)
    api(server, "STREAM.PURGE.EVENTS")
    assert played(server, **options)[1].exit_code == 1


@pytest.mark.parametrize(("follow", "exit_code"), [(False, 2), (True, 3)])
def test_a_stream_that_was_created_again_cannot_be_resumed(server, tmp_path, follow, exit_code):
    fill(server, 3)
    job = job_for(server, checkpoint=str(tmp_path / "place"), follow=follow)
    stop_after(job, 1)
    api(server, "STREAM.DELETE.EVENTS")
    fill(server, 5)
    messages = []
    try:
        outcome = play(job, output=messages.append)
        code, error = outcome.exit_code, outcome.error
    except JobError as refusal:
        code, error = refusal.exit_code, str(refusal)
    assert (code, messages) == (exit_code, [])
    assert "created again" in error


def test_shards_agree_although_the_stream_lost_messages_between_them(server):
    fill(server, 10)
    first = played(server, shard="1/2")[0]
    api(server, "STREAM.PURGE.EVENTS", seq=2)
    assert sorted({0, *first}) + sorted(played(server, shard="2/2")[0]) in (
        [0, 2, 4, 6, 8, 1, 3, 5, 7, 9],
        [0, 1, 3, 5, 7, 9, 2, 4, 6, 8],
    )


def test_a_follow_outlasts_an_outage_and_resumes_with_each_message_once(server, other, tmp_path):
    fill(server, 3)
    job = job_for(
        server, follow=True, server=other.url, create_stream="EVENTS", checkpoint=str(tmp_path / "place")
    )
    with Replay(job):
        wait_until(lambda: stream_size(other) == 3)
        server.process.terminate()
        server.process.wait()
        server.start()
        publish(server, [3, 4])
        wait_until(lambda: stream_size(other) == 5)
    publish(server, [5])
    with Replay(job) as replay:
        wait_until(lambda: stream_size(other) == 6)
    assert (numbers(stream_payloads(other)), replay.snapshot().summary.exit_code) == (list(range(6)), 0)


def test_a_follow_from_the_end_plays_only_new_messages(server):
    fill(server, 3)
    messages = []
    with Replay(job_for(server, follow=True, from_end=True, limit=2), output=messages.append) as replay:
        publish(server, [3, 4])
        replay.wait(30)
    assert numbers(message.data for message in messages) == [3, 4]


@pytest.mark.parametrize(
    "options",
    [
        {"follow": True},
        {"loop": True},
        {"follow": True, "subject": "events.{n}"},
        {"follow": True, "remap": ["events.a=events.b"]},
        {"follow": True, "path": "stream:MIRROR", "subject": "events.a"},
    ],
)
def test_a_job_that_would_feed_its_source_for_ever_is_refused(server, options):
    fill(server, 1)
    create_stream(server, "MIRROR", (), mirror={"name": "EVENTS"})
    with pytest.raises(JobError, match="for ever"):
        play(job_for(server, server=f"localhost:{server.port}", **options))
    assert stream_size(server) == 1


def test_a_follow_may_write_other_subjects_of_its_stream(server):
    fill(server, 2)
    options = {"only": ["events.a"], "remap": ["*.a=*.b"], "follow": True, "limit": 2, "jetstream": True}
    assert play(job_for(server, server=server.url, source_server=None, **options)).exit_code == 0
    assert [message.subject for message in stream_messages(server)] == ["events.a"] * 2 + ["events.b"] * 2


def test_with_a_file_as_output_the_server_is_only_read(server, command):
    fill(server, 2)
    done = command("play", "stream:EVENTS", "--server", server.url, "--out", "-")
    assert (numbers(done.stdout.splitlines()), stream_size(server)) == ([0, 1], 2)


def test_one_sides_login_never_goes_to_the_other(start_server, monkeypatch, tmp_path):
    source = start_server("authorization { token: sesame }")
    monkeypatch.setenv("NATS_TOKEN", "sesame")
    with pytest.raises(DestinationError, match="it needs credentials"):
        played(source)
    monkeypatch.delenv("NATS_TOKEN")
    monkeypatch.setenv("NATS_SOURCE_TOKEN", "sesame")
    with pytest.raises(DestinationError, match="no stream named EVENTS"):
        played(source)
    with pytest.raises(DestinationError, match="it needs credentials"):
        played(source, source_server=None, server=source.url)

    job = job_for(source, source_server=source.url.replace("//", "//sesame@"))
    save_job(job, tmp_path / "job.json")
    assert "sesame" not in (tmp_path / "job.json").read_text() + repr(job)
    assert load_job(tmp_path / "job.json") == job_for(source)


def test_a_source_context(server):
    fill(server, 2)
    folder = Path(os.environ["XDG_CONFIG_HOME"]) / "nats" / "context"
    folder.mkdir(parents=True)
    (folder / "live.json").write_text(json.dumps({"url": server.url}))
    assert played(server, source_server=None, source_context="live")[0] == [0, 1]


def test_a_redrive_plays_what_consumers_gave_up_on_once_each(server):
    create_stream(server, "DEAD", ["$JS.EVENT.ADVISORY.CONSUMER.MSG_TERMINATED.>", "stray"])
    fill(server, 4)
    for consumer, given_up in {"one": {1, 2, 3}, "two": {1}}.items():
        config = {"durable_name": consumer, "ack_policy": "explicit"}
        api(server, f"CONSUMER.DURABLE.CREATE.EVENTS.{consumer}", stream_name="EVENTS", config=config)
        worker = server.subscribe(consumer)
        worker.publish(f"$JS.API.CONSUMER.MSG.NEXT.EVENTS.{consumer}", b"4", consumer)
        size = stream_size(server, "DEAD")
        for n, message in enumerate(worker.messages(4)):
            worker.publish(message.reply, b"+TERM" if n in given_up else b"+ACK")
        wait_until(lambda: stream_size(server, "DEAD") == size + len(given_up))  # noqa: B023
    redrive = {"path": "stream:DEAD", "redrive": True}
    assert played(server, **redrive)[0] == [1, 2, 3]

    api(server, "STREAM.MSG.DELETE.EVENTS", seq=3)
    publish(server, [0], ["stray"], "DEAD")
    failures = []
    summary = play(job_for(server, server=server.url, jetstream=True, **redrive), on_event=failures.append)
    assert (numbers(stream_payloads(server)), summary.failed) == ([0, 1, 3, 1, 3], 2)
    assert "message 3 is no longer in stream EVENTS" in " ".join(map(str, failures))


def test_diff_gives_a_files_options_to_the_file_alone(server, command, tmp_path):
    fill(server, 2)
    (tmp_path / "expected").write_text('{"all": [{"n": 0}, {"n": 1}]}')
    line = ["stream:EVENTS", "--server", server.url, "--format", "json", "--select", "$.all[*]"]
    assert command("diff", "expected", *line).returncode == 0
    assert command("diff", "stream:EVENTS", *line).returncode == 2


def test_the_other_tools_read_a_stream(server, command, tmp_path):
    fill(server, 2000)
    job = job_for(server)
    (tmp_path / "expected.jsonl").write_text("".join(f'{{"n": {n}}}\n' for n in range(2000)))
    assert diff(str(tmp_path / "expected.jsonl"), job).agrees
    assert [match.n for match in find(job, where=".n == 1500")] == [1501]
    assert [(row.line, row.subject) for row in rows(job, [1, 1999])] == [(1, "events.a"), (1999, "events.a")]
    for arguments in (["inspect"], ["find", "--text", "1500"], ["diff", "expected.jsonl"]):
        for option in ("--server", "--source-server"):
            done = command(*arguments, "stream:EVENTS", option, server.url)
            assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    ("options", "problem"),
    [
        ({"path": "stream:a.b"}, "no stream name"),
        ({"only": ["other.>"]}, "matches no subject"),
        ({"only": ["a b"]}, "not a subject"),
        ({"format": "csv"}, "does not apply"),
        ({"source_server": None, "local": True}, "--source-server"),
        ({"path": __file__, "format": "text"}, "needs stream:NAME"),
        ({"path": __file__, "format": "text", "source_server": None, "only": ["a"]}, "--where"),
    ],
)
def test_a_wrong_option_is_a_job_error(server, options, problem):
    fill(server, 1)
    with pytest.raises(JobError, match=problem):
        played(server, **options)
