import json
import random
import time

import pytest
from msgspec.structs import replace

from replay_console.core import Replay, play
from replay_console.core.errors import DestinationError, JobError
from replay_console.core.job.model import OutputSpec
from replay_console.core.job.ports import Ports
from tests.support.jetstream import job_for
from tests.support.nats import wait_until
from tests.support.streams import api, create_stream, stream_info, stream_payloads, stream_size

SHORT_WINDOW = 200_000_000  # nanoseconds


def test_a_created_stream_holds_the_archive_and_never_discards(server, archive):
    path, lines = archive(30_000)
    summary = play(job_for(path, server, create_stream="EVENTS"))
    assert stream_payloads(server) == lines
    assert (summary.success, summary.resent, summary.exit_code) == (30_000, 0, 0)
    config = stream_info(server)["config"]
    assert (config["storage"], config["discard"], config["subjects"]) == ("file", "new", ["events.replay"])


@pytest.mark.parametrize("has_subscriber", [False, True])
def test_no_stream_is_reported_before_the_run(server, archive, has_subscriber):
    subscriber = server.subscribe("events.>" if has_subscriber else "other")
    with pytest.raises(DestinationError, match=r"no stream covers this subject.*--create-stream"):
        Replay(job_for(archive(3)[0], server)).start()
    assert subscriber.payloads() == []


def test_a_stream_of_that_name_with_other_subjects_is_explained(server, archive):
    create_stream(server, subjects=["other"])
    with pytest.raises(DestinationError, match="EVENTS exists with other subjects"):
        Replay(job_for(archive(3)[0], server, create_stream="EVENTS")).start()


def test_an_invalid_stream_name_is_a_job_error(server, archive):
    with pytest.raises(JobError, match="no stream name"):
        Replay(job_for(archive(3)[0], server, create_stream="a.b")).initialize()


def test_records_go_to_several_streams_and_one_with_none_fails_alone(server, tmp_path):
    create_stream(server, "A", ["events.a"])
    create_stream(server, "B", ["events.b"])
    (tmp_path / "a.jsonl").write_text("\n".join(json.dumps({"k": key}) for key in "abcab"))
    summary = play(job_for(str(tmp_path / "a.jsonl"), server, subject="events.{k}"))
    assert (stream_size(server, "A"), stream_size(server, "B")) == (2, 2)
    assert (summary.success, summary.failed, summary.out_of_order) == (4, 1, 0)


@pytest.mark.parametrize(
    ("server_config", "stream_config"), [("max_payload: 1024", {}), ("", {"max_msg_size": 1024})]
)
def test_a_message_that_its_id_makes_too_large_fails_alone(
    start_server, tmp_path, server_config, stream_config
):
    server = start_server(server_config)
    create_stream(server, **stream_config)
    (tmp_path / "a.jsonl").write_bytes(b"\n".join([b"1" * 10, b"2" * 1020, b"3" * 10]))
    summary = play(job_for(str(tmp_path / "a.jsonl"), server))
    assert stream_payloads(server) == [b"1" * 10, b"3" * 10]
    assert (summary.success, summary.failed, summary.resent, summary.exit_code) == (2, 1, 0, 1)


def test_a_second_replay_and_each_pass_are_stored_again(server, archive):
    path, lines = archive(50)
    job = job_for(path, server, create_stream="EVENTS", repeat=2, loop_pause="0")
    assert play(job).success == play(job).success == 100
    assert stream_payloads(server) == lines * 4


def test_a_seek_backwards_is_stored_again(server, archive):
    path, lines = archive(3)
    with Replay(job_for(path, server, create_stream="EVENTS", interval="1h")) as replay:
        wait_until(lambda: stream_size(server) == 1)
        replay.seek(record=1)
        replay.set_rate(None)
        replay.wait()
    assert stream_payloads(server) == lines[:1] + lines


def test_a_truncated_file_is_stored_again(server, tmp_path):
    log = tmp_path / "a.jsonl"
    log.write_text("11\n22\n")
    with Replay(job_for(str(log), server, create_stream="EVENTS", follow=True)):
        wait_until(lambda: stream_size(server) == 2)
        log.write_text("3\n")
        wait_until(lambda: stream_size(server) == 3)
    assert stream_payloads(server) == [b"11", b"22", b"3"]


def test_both_results_of_a_map_are_stored(server, archive):
    play(job_for(archive(2)[0], server, create_stream="EVENTS", map=".n, .n"))
    assert stream_payloads(server) == [b"0", b"0", b"1", b"1"]


def test_two_outputs_into_one_stream_are_both_stored(server, archive):
    create_stream(server)
    path, lines = archive(100)
    ports = Ports([OutputSpec(name=name, type="jetstream") for name in "ab"])
    assert play(job_for(path, server, ports=ports)).exit_code == 0
    assert sorted(stream_payloads(server)) == sorted(lines * 2)


def test_a_users_own_id_is_honoured_and_its_duplicate_fails(server, tmp_path):
    (tmp_path / "a.jsonl").write_text('{"id":1}\n{"id":2}\n{"id":1}\n')
    events = []
    job = job_for(str(tmp_path / "a.jsonl"), server, create_stream="EVENTS", header=["Nats-Msg-Id={id}"])
    summary = play(job, on_event=events.append)
    assert stream_payloads(server) == [b'{"id":1}', b'{"id":2}']
    assert (summary.success, summary.failed, summary.exit_code) == (2, 1, 1)
    assert any(":3: " in str(event) and "duplicate" in str(event) for event in events)


def test_a_refused_message_fails_with_the_streams_reason(server, archive):
    events = []
    job = job_for(archive(2)[0], server, create_stream="EVENTS", header=["Nats-Rollup=all"])
    summary = play(job, on_event=events.append)
    assert (summary.success, summary.failed, summary.exit_code) == (0, 2, 1)
    assert any("refused it: rollup not permitted" in str(event) for event in events)


def test_a_full_stream_stops_the_run_in_order_and_holds_the_checkpoint(server, tmp_path):
    lines = [b"1", b"2" * 5000, b"3"]
    (tmp_path / "a.jsonl").write_bytes(b"\n".join(lines))
    create_stream(server, discard="new", max_bytes=2000)
    job = job_for(str(tmp_path / "a.jsonl"), server, checkpoint=str(tmp_path / "place"))
    summary = play(job)
    assert (summary.success, summary.failed, summary.exit_code) == (1, 0, 3)
    assert "stream EVENTS is full" in summary.error
    assert stream_payloads(server) == lines[:1]
    api(server, "STREAM.UPDATE.EVENTS", **{**stream_info(server)["config"], "max_bytes": -1})
    assert play(job).success == 3
    assert stream_payloads(server) == lines


def test_a_full_stream_that_empties_is_waited_for(server, archive):
    create_stream(server, discard="new", max_msgs=10, max_age=300_000_000)
    summary = play(job_for(archive(25)[0], server))
    assert (summary.success, summary.exit_code) == (25, 0)
    assert stream_info(server)["state"]["last_seq"] == 25


def test_a_missing_acknowledgement_is_named(server, relay, archive):
    create_stream(server)
    path, lines = archive(10)
    events = []
    replay = Replay(job_for(path, relay, retry_for="2s"), on_event=events.append)
    replay.start(paused=True)
    relay.is_muted = True
    replay.resume()
    wait_until(lambda: b'"seq":10}' in relay.swallowed)
    relay.is_muted = False
    assert replay.wait().success == 10
    assert any("an acknowledgement is missing" in str(event) for event in events)
    assert stream_payloads(server) == lines


def test_a_user_who_may_only_publish_needs_no_view_of_the_stream(start_server, archive):
    server = start_server(
        "no_auth_user: admin\nauthorization { users: [{user: admin, password: a}, "
        '{user: u, password: p, permissions: {publish: "events.>"}}] }'
    )
    create_stream(server)
    path, lines = archive(10)
    job = replace(job_for(path, server), server=server.url.replace("//", "//u:p@"))
    assert play(job).success == 10
    assert stream_payloads(server) == lines


def test_a_server_restart_leaves_each_record_once(server, archive):
    path, lines = archive(1000)
    with Replay(job_for(path, server, create_stream="EVENTS", interval="1ms")) as replay:
        wait_until(lambda: replay.snapshot().summary.success >= 300)
        server.kill()
        server.start()
        summary = replay.wait()
    assert stream_payloads(server) == lines
    assert (summary.success, summary.out_of_order, summary.exit_code) == (1000, 0, 0)


def test_a_stream_that_lost_acknowledged_records_ends_the_run(server, archive):
    create_stream(server, storage="memory")
    with Replay(job_for(archive(1000)[0], server, interval="10ms")) as replay:
        wait_until(lambda: replay.snapshot().summary.success >= 3)
        replay.pause()
        wait_until(lambda: replay.snapshot().record == replay.snapshot().summary.success)
        server.kill()
        server.start()
        create_stream(server, storage="memory")
        summary = replay.wait()
    assert summary.exit_code == 3
    assert "lost what it acknowledged" in summary.error


def stored_but_unanswered(server, relay, job, count):
    replay = Replay(job)
    replay.start(paused=True)
    relay.is_muted = True
    replay.resume()
    wait_until(lambda: stream_info(server)["state"]["last_seq"] == count)
    return replay


def outlast_the_window():
    time.sleep(3 * SHORT_WINDOW / 1e9)


@pytest.mark.parametrize("options", [{}, {"header": ["Nats-Msg-Id={n}"]}, {"order": "chain"}])
def test_an_outage_longer_than_the_duplicate_window_stores_nothing_twice(server, relay, archive, options):
    create_stream(server, duplicate_window=SHORT_WINDOW)
    path, lines = archive(100)
    replay = stored_but_unanswered(server, relay, job_for(path, relay, **options), 100)
    outlast_the_window()
    relay.cut()
    assert replay.wait().success == 100
    assert stream_payloads(server) == lines


@pytest.fixture
def interrupted(server, relay, archive, tmp_path):
    """Leaves a stream with the whole archive, and a checkpoint that knows of none of it."""

    def interrupt(**config):
        create_stream(server, **config)
        job = job_for(archive(100)[0], relay, checkpoint=str(tmp_path / "place"))
        assert stored_but_unanswered(server, relay, job, 100).stop(1).unconfirmed == 100
        relay.cut()
        return job

    return interrupt


def test_a_late_resume_finds_its_ids_among_other_messages(server, interrupted):
    job = interrupted(duplicate_window=SHORT_WINDOW)
    stranger = server.subscribe("nothing")
    for _ in range(6000):
        stranger.publish("events.other", b"Nats-Msg-Id: not a header")
    wait_until(lambda: stream_size(server) == 6100)
    outlast_the_window()
    assert play(job).success == 100
    assert stream_size(server) == 6100


def test_a_late_resume_stops_if_the_tail_is_gone(server, interrupted):
    job = interrupted(duplicate_window=SHORT_WINDOW)
    api(server, "STREAM.PURGE.EVENTS")
    outlast_the_window()
    with pytest.raises(DestinationError, match=r"might store records twice.*100 messages .* removed"):
        Replay(job).start()
    assert stream_size(server) == 0


def test_a_prompt_resume_into_a_work_queue_relies_on_the_window(server, interrupted):
    assert play(interrupted(retention="workqueue")).success == 100
    assert stream_size(server) == 100


def test_sigkill_at_random_moments_leaves_the_stream_equal_to_the_archive(server, archive, command):
    path, lines = archive(40_000)
    create_stream(server)
    arguments = ["play", path, "--server", server.url, "--jetstream", "--checkpoint", "place"]
    for size in sorted(random.Random(1).sample(range(1, 30_000), 4)):
        process = command(*arguments, "--rate", 20_000, wait=False)
        wait_until(lambda size=size, process=process: stream_size(server) >= size or process.poll())
        process.kill()
        process.communicate()
    done = command(*arguments, "--interval", 0, "--summary", "-")
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["success"] == len(lines)
    assert stream_payloads(server) == lines
