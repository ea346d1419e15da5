import json
import time

from replay_console.core import Failure, Replay, play
from tests.support.nats import wait_until
from tests.support.services import id_of, serve


def echo(client, message):
    client.publish(message.reply, message.data)


def test_requests_are_pipelined_and_replies_kept_in_request_order(server, job, got):
    def answer_each_ten_backwards(client, message):
        if id_of(message) % 10 == 9:
            for request in client.arrived[:-11:-1]:
                echo(client, request)
                echo(client, request)

    service = serve(server, "events.in", answer_each_ten_backwards)
    summary = play(job(2000, request=True, capture_to=got, header=["N={id}"]))
    assert got.ids() == list(range(2000))
    assert {line["subject"] for line in got.lines()} == {"events.in"}
    assert service.arrived[5].headers == [("N", "5")]
    assert (summary.exit_code, summary.success, summary.captured, summary.latency.count) == (0, *[2000] * 3)


def test_a_request_with_no_reply_fails_alone(server, job, got, tmp_path):
    serve(server, "events.in", lambda client, message: id_of(message) in (3, 7) or echo(client, message))
    letters = tmp_path / "dead.jsonl"
    summary = play(job(request=True, reply_timeout="1s", capture_to=got, dead_letters=str(letters)))
    assert (summary.exit_code, summary.success, summary.failed, summary.unanswered) == (1, 18, 2, 2)
    assert got.ids() == [n for n in range(20) if n not in (3, 7)]
    failed = [json.loads(line) for line in letters.read_text().splitlines()]
    assert [(one["line"], one["error"]) for one in failed] == [(n, "no reply within 1s") for n in (4, 8)]


def test_no_responder_fails_each_record_at_once(server, job):
    events = []
    summary = play(job(request=True, reply_timeout="1h"), on_event=events.append)
    assert (summary.exit_code, summary.failed, summary.latency) == (1, 20, None)
    errors = {event.error for event in events if isinstance(event, Failure)}
    assert errors == {"no responder: nobody listens on its subject"}


def test_flat_out_a_request_does_not_time_out_behind_our_own_earlier_ones(server, job):
    serve(server, "events.in", lambda client, message: (time.sleep(0.02), echo(client, message)))
    summary = play(job(100, request=True, reply_timeout="1s"))
    assert (summary.exit_code, summary.success) == (0, 100) and summary.latency.max > 1


def test_at_a_pace_the_responder_does_not_slow_the_requests(server, job):
    service = server.subscribe("events.in")
    with Replay(job(1000, request=True, rate=5000, reply_timeout="1h")) as replay:
        for message in service.messages(1000):
            echo(service, message)
        assert replay.wait().success == 1000


def test_flat_out_only_a_few_requests_wait_for_a_silent_responder(server, job):
    service = server.subscribe("events.in")
    with Replay(job(10_000, request=True, reply_timeout="1h")) as replay:
        service.messages(1)
        replay.request_stop(timeout=0.5)
        summary = replay.wait()
    assert summary.unconfirmed == len(service.messages()) <= 256


def test_the_timeout_also_limits_the_wait_for_replies(server, job):
    server.subscribe("events.in")
    summary = play(job(request=True, reply_timeout="1h", timeout="200ms"))
    assert (summary.exit_code, summary.unconfirmed) == (1, 20)
    assert "replies were still missing after --timeout 200ms" in summary.error


def test_after_an_outage_only_the_unanswered_are_asked_again(server, job, got):
    first = serve(server, "events.in", lambda client, message: id_of(message) % 2 or echo(client, message))
    with Replay(job(request=True, reply_timeout="30s", capture_to=got)) as replay:
        wait_until(lambda: replay.snapshot().summary.captured)
        first.messages(20)
        server.kill()
        server.start()
        wait_until(lambda: replay.snapshot().summary.resent)  # while the responder is still away
        service = serve(server, "events.in", echo)
        summary = replay.wait()
    assert (summary.exit_code, got.ids()) == (0, list(range(20)))
    assert 0 not in map(id_of, service.arrived)


def test_after_an_outage_replies_that_waited_for_an_earlier_one_are_passed_on(server, job, got):
    first = serve(server, "events.in", lambda client, message: id_of(message) and echo(client, message))
    with Replay(job(600, request=True, reply_timeout="30s", capture_to=got)) as replay:
        first.messages(600)
        server.kill()
        server.start()
        serve(server, "events.in", echo)
        summary = replay.wait(20)
    assert (summary.exit_code, got.ids()) == (0, list(range(600)))


def test_a_resumed_run_adds_its_replies_with_no_gap(server, job, got, tmp_path):
    serve(server, "events.in", echo)
    resumable = job(request=True, capture_to=got, checkpoint=str(tmp_path / "checkpoint"))
    replay = Replay(resumable)
    replay.set_breakpoints([11])
    with replay:
        wait_until(lambda: replay.snapshot().paused_before)
    summary = play(resumable)
    assert (summary.exit_code, summary.captured, got.ids()) == (0, 20, list(range(20)))


def test_a_record_sent_by_hand_is_a_request_and_leaves_the_capture_alone(server, job, got, tmp_path):
    service = serve(server, "events.in", echo)
    observed = job(request=True, capture_to=got, wait_for=["NO/such"], junit=str(tmp_path / "junit.xml"))
    assert Replay(observed).send_records([3]).success == 1
    assert [id_of(message) for message in service.arrived] == [2]
    assert [path.name for path in tmp_path.iterdir()] == ["events.jsonl"]
