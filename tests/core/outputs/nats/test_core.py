import json
from pathlib import Path

from replay_console.core import Job, Replay, override, play
from tests.support.nats import wait_until


def test_every_record_arrives_in_order_and_is_confirmed(server, archive):
    path, lines = archive(20_000)
    subscriber = server.subscribe()
    summary = play(Job(path=path, server=server.url, interval="0"))
    assert subscriber.payloads(len(lines)) == lines
    assert (summary.success, summary.resent, summary.exit_code) == (20_000, 0, 0)


def test_a_message_over_max_payload_with_its_headers_fails_alone(start_server, tmp_path):
    server = start_server("max_payload: 1024")
    lines = [b"1" * 10, b"2" * 1020, b"3" * 1004, b"4" * 1005, b"5" * 10]  # the header adds 20
    (tmp_path / "a.jsonl").write_bytes(b"\n".join(lines))
    subscriber, events = server.subscribe(), []
    job = Job(path=str(tmp_path / "a.jsonl"), server=server.url, interval="0", header=["Id=42"])
    summary = play(job, on_event=events.append)
    assert subscriber.payloads(3) == lines[::2]
    assert (summary.success, summary.failed, summary.resent, summary.exit_code) == (3, 2, 0, 1)
    assert any("a.jsonl:2" in str(event) and "max_payload" in str(event) for event in events)


def test_a_subject_too_long_for_the_control_line_fails_alone(server, tmp_path):
    (tmp_path / "a.jsonl").write_text("\n".join(json.dumps({"k": key}) for key in ("a", "b" * 4090, "c")))
    subscriber = server.subscribe()
    summary = play(Job(path=str(tmp_path / "a.jsonl"), server=server.url, interval="0", subject="events.{k}"))
    assert [message.subject for message in subscriber.messages(2)] == ["events.a", "events.c"]
    assert (summary.failed, summary.resent) == (1, 0)


def test_a_forbidden_publish_is_never_a_success(start_server, archive):
    server = start_server(
        'authorization { users: [{user: u, password: p, permissions: {publish: "other.>"}}] }'
    )
    path, _ = archive(10)
    summary = play(Job(path=path, server=server.url.replace("//", "//u:p@"), interval="0"))
    assert (summary.success, summary.failed, summary.exit_code) == (0, 10, 3)
    assert "Permissions Violation" in summary.error


def test_what_follows_the_last_pong_is_sent_again_and_counted(server, relay, archive):
    path, lines = archive(5)
    subscriber = server.subscribe()
    replay = Replay(Job(path=path, server=relay.url, interval="1h"))
    replay.start()
    wait_until(lambda: replay.snapshot().summary.success == 1)
    relay.is_muted = True
    replay.set_rate(None)
    assert subscriber.payloads(5) == lines
    assert replay.snapshot().summary.success == 1
    relay.cut()
    summary = replay.wait()
    assert subscriber.payloads(9) == lines + lines[1:]
    assert (summary.success, summary.resent, summary.exit_code) == (5, 4, 0)


def test_a_slow_link_is_not_taken_for_a_lost_one(server, relay, archive):
    path, lines = archive(60_000)
    subscriber = server.subscribe()
    relay.bytes_per_second = 200_000  # the archive is one delivery, and takes over 10 s
    summary = play(Job(path=path, server=relay.url, interval="0"))
    assert (summary.success, summary.resent, summary.exit_code) == (60_000, 0, 0)
    assert subscriber.payloads(len(lines)) == lines


def test_the_confirmed_start_of_a_delivery_is_not_sent_again(server, relay, archive):
    path, lines = archive(40_000)
    subscriber = server.subscribe()
    relay.bytes_per_second = 500_000
    with Replay(Job(path=path, server=relay.url, interval="0")) as replay:
        wait_until(lambda: len(subscriber.arrived) >= 15_000)
        relay.cut()
        relay.bytes_per_second = None
        summary = replay.wait()
    got = subscriber.payloads(len(lines))
    assert (summary.success, summary.exit_code) == (40_000, 0)
    assert list(dict.fromkeys(got)) == lines and got.count(lines[0]) == 1


def test_a_resume_from_inside_a_delivery_counts_each_record_once(server, relay, archive, tmp_path):
    path, lines = archive(40_000)
    subscriber = server.subscribe()
    relay.bytes_per_second = 500_000
    job = Job(path=path, server=relay.url, interval="0", checkpoint=str(tmp_path / "ck"), expect=40_000)
    with Replay(job) as replay:
        wait_until(lambda: len(subscriber.arrived) >= 15_000)
        relay.is_muted = True
        replay.request_stop(0)
        stopped = replay.wait()
    assert 0 < stopped.success < 40_000
    summary = play(override(job, server=server.url))
    assert (summary.success, summary.total, summary.unconfirmed, summary.exit_code) == (40_000, 40_000, 0, 0)
    assert summary.bytes == summary.outputs["nats"].bytes == sum(map(len, lines))


def test_a_restarted_server_is_waited_for_with_the_state_shown(server, archive):
    path, lines = archive(1000)
    before = server.subscribe()
    with Replay(Job(path=path, server=server.url, rate=1000)) as replay:
        wait_until(lambda: replay.snapshot().summary.success >= 300)
        replay.pause()
        wait_until(
            lambda: replay.snapshot().record == replay.snapshot().summary.success == len(before.arrived)
        )
        server.kill()
        wait_until(lambda: replay.snapshot().connection == "reconnecting")
        server.start()
        after = server.subscribe()
        replay.resume()
        summary = replay.wait()
    assert [message.data for message in before.arrived] + after.payloads() == lines
    assert (summary.success, summary.exit_code) == (1000, 0)


def test_a_server_lost_for_good_exits_3_and_the_checkpoint_resumes(server, archive, tmp_path):
    path, lines = archive(2000)
    job = Job(path=path, server=server.url, rate=2000, retry_for="300ms", checkpoint=str(tmp_path / "place"))
    with Replay(job) as replay:
        wait_until(lambda: replay.snapshot().summary.success >= 100)
        server.kill()
        lost = replay.wait()
    assert lost.exit_code == 3
    assert "gave up after 300ms" in lost.error
    server.start()
    subscriber = server.subscribe()
    assert play(job).success == 2000
    assert subscriber.payloads() == lines[lost.success :]


def test_a_frozen_server_holds_the_reader_back(server, archive):
    path, _ = archive(4000, pad=10_000)
    replay = Replay(Job(path=path, server=server.url, interval="0", retry_for="1ms"))
    replay.start(paused=True)
    server.freeze()
    replay.resume()
    wait_until(lambda: replay.snapshot().connection == "reconnecting")
    assert replay.snapshot().bytes_read < Path(path).stat().st_size / 4
    summary = replay.stop(1)
    assert summary.success == 0
    assert summary.unconfirmed > 0
    assert summary.exit_code != 0
