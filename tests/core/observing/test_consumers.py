import time

import pytest

from replay_console.core import JobError, Replay, play
from tests.support.nats import wait_until
from tests.support.services import acknowledge, consume, create_consumer, id_of
from tests.support.streams import api, create_stream, stream_size

WORKER = "EVENTS/worker"


@pytest.fixture(autouse=True)
def stream(server):
    create_stream(server)


def ignore(client, message):
    pass


@pytest.mark.parametrize("is_push", [True, False])
@pytest.mark.parametrize("jetstream", [True, False])
def test_the_run_ends_only_once_everything_is_acknowledged(server, job, is_push, jetstream):
    worker = consume(server, ignore, is_push=is_push)
    with Replay(job(wait_for=[WORKER], jetstream=jetstream)) as replay:
        wait_until(lambda: len(worker.arrived) == 20)
        wait_until(lambda: replay.snapshot().waiting_for == "EVENTS/worker, 20 behind")
        assert replay.snapshot().state == "draining"
        for message in worker.arrived:
            acknowledge(worker, message)
        summary = replay.wait()
    lag = summary.consumers[WORKER]
    assert (summary.exit_code, lag.pending, lag.max_pending, lag.redelivered) == (0, 0, 20, 0)


def test_a_core_publish_is_waited_for_until_the_stream_has_stored_it(server, job):
    worker = consume(server, acknowledge)
    assert play(job(30_000, wait_for=[WORKER])).exit_code == 0
    assert len(worker.arrived) == stream_size(server) > 0


def test_a_consumer_that_stays_behind_fails_the_run_at_the_timeout(server, job):
    create_consumer(server)
    summary = play(job(wait_for=[WORKER], timeout="500ms"))
    assert (summary.exit_code, summary.success) == (1, 20)
    assert summary.error == (
        "EVENTS/worker was 20 behind after --timeout 500ms: 20 not delivered, 0 not acknowledged; "
        "no client is asking it for messages"
    )


@pytest.mark.parametrize(
    ("name", "cause"),
    [("EVENTS/wroker", "no such consumer; it has worker"), ("EVNTS/worker", "no stream named EVNTS")],
)
def test_a_missing_consumer_is_refused_before_anything_is_sent(server, job, tmp_path, name, cause):
    create_consumer(server)
    with pytest.raises(JobError, match=cause):
        play(job(wait_for=[name], out=str(tmp_path / "copy.jsonl")))
    assert stream_size(server) == 0 and not (tmp_path / "copy.jsonl").exists()


@pytest.mark.parametrize("is_push", [True, False])
@pytest.mark.parametrize("limit", [1, 3])
def test_a_message_at_its_delivery_limit_is_reported_and_not_waited_for(server, job, is_push, limit):
    def refuse_seven(client, message):
        client.publish(message.reply, b"-NAK" if id_of(message) == 7 else b"+ACK")

    consume(server, refuse_seven, is_push=is_push, max_deliver=limit)
    summary = play(job(wait_for=[WORKER]))
    assert summary.error == "1 message reached the delivery limit of EVENTS/worker unacknowledged"
    lag = summary.consumers[WORKER]
    assert (summary.exit_code, lag.exhausted, lag.redelivered) == (1, 1, limit - 1)


def test_a_terminated_message_is_counted_and_is_no_failure(server, job):
    consume(server, lambda client, one: client.publish(one.reply, b"+TERM" if id_of(one) < 2 else b"+ACK"))
    notes = []
    summary = play(job(wait_for=[WORKER]), on_event=lambda event: notes.append(str(event)))
    assert (summary.exit_code, summary.consumers[WORKER].terminated) == (0, 2)
    assert "EVENTS/worker terminated 2 messages." in notes


def test_a_wait_fails_if_no_consumer_got_a_message(server, job):
    consume(server, acknowledge)
    summary = play(job(wait_for=[WORKER], subject="evnets.in"))
    assert summary.exit_code == 1
    assert "EVENTS/worker received no message during the run. Is the subject right?" in summary.error


def test_one_of_several_consumers_that_got_no_message_is_pointed_out(server, job):
    consume(server, acknowledge)
    create_stream(server, "OTHER", ["other.>"])
    create_consumer(server, "idle", "OTHER")
    notes = []
    summary = play(job(wait_for=[WORKER, "OTHER/idle"]), on_event=lambda event: notes.append(str(event)))
    assert summary.exit_code == 0
    assert "OTHER/idle received no message during the run. Is the subject right?" in notes


def test_a_delivery_limit_reached_while_we_were_away_is_still_reported(server, job, monkeypatch):
    monkeypatch.setattr("replay_console.core.observing.consumers._ADVISORY", "unheard")
    create_consumer(server, deliver_subject="deliver.worker", max_deliver=2)
    with Replay(job(wait_for=[WORKER], jetstream=True)) as replay:
        wait_until(lambda: replay.snapshot().waiting_for == f"{WORKER}, 20 behind")
        server.kill()
        server.start()
        worker = server.subscribe("deliver.worker")
        for number in range(21):
            message = wait_until(lambda n=number: worker.arrived[n:])[0]
            worker.publish(message.reply, b"-NAK" if id_of(message) == 7 else b"+ACK")
        assert replay.wait().consumers[WORKER].exhausted == 1


def test_redeliveries_are_counted_when_a_filter_skips_other_messages(server, job):
    refused = set()

    def refuse_some_once(client, message):
        client.publish("events.out", message.data)
        is_refused = id_of(message) % 5 == 0 and id_of(message) not in refused
        refused.add(id_of(message))
        client.publish(message.reply, b"-NAK" if is_refused else b"+ACK")

    consume(server, refuse_some_once, filter_subject="events.in")
    summary = play(job(wait_for=[WORKER], rate=500))
    assert (summary.exit_code, summary.consumers[WORKER].redelivered) == (0, 4)


def test_a_service_that_feeds_another_is_waited_for_in_any_order(server, job):
    def pass_on_slowly(client, message):
        time.sleep(0.01)
        client.publish("later.in", message.data)
        acknowledge(client, message)

    def finish_slowly(client, message):
        time.sleep(0.02)
        finished.append(message)
        acknowledge(client, message)

    finished = []
    create_stream(server, "LATER", ["later.>"])
    consume(server, pass_on_slowly)
    consume(server, finish_slowly, "second", "LATER")
    assert play(job(wait_for=["LATER/second", WORKER])).exit_code == 0
    assert len(finished) == 20


def test_what_other_writers_add_later_is_not_waited_for(server, job):
    def never_catch_up(client, message):
        client.publish("events.other", b"more")
        client.publish("events.other", b"more")
        time.sleep(0.002)
        acknowledge(client, message)

    consume(server, never_catch_up, max_ack_pending=1)
    summary = play(job(wait_for=[WORKER], jetstream=True))
    assert summary.exit_code == 0 and summary.consumers[WORKER].pending > 0


@pytest.mark.parametrize("jetstream", [True, False])
def test_max_lag_holds_the_run_until_the_consumer_moves(server, job, jetstream):
    worker = consume(server, ignore)
    with Replay(job(50, wait_for=[WORKER], max_lag=10, jetstream=jetstream)) as replay:
        for done in range(0, 50, 5):
            ahead = min(10, 50 - done)
            wait_until(lambda at=done + ahead: len(worker.arrived) >= at)
            wait_until(lambda ahead=ahead: replay.snapshot().waiting_for == f"{WORKER}, {ahead} behind")
            assert stream_size(server) == done + ahead
            for message in worker.arrived[done : done + 5]:
                acknowledge(worker, message)
        summary = replay.wait()
    assert (summary.exit_code, summary.success, summary.consumers[WORKER].max_pending) == (0, 50, 10)


def test_a_ramp_shows_the_rate_at_which_a_consumer_falls_behind(server, job):
    consume(server, lambda client, one: (time.sleep(0.01), acknowledge(client, one)), max_ack_pending=5)
    summary = play(job(wait_for=[WORKER], rate=300, ramp="1000:3s", timeout="100ms"))
    assert 0 < summary.consumers[WORKER].fell_behind_at <= 110


def test_a_hold_that_never_ends_fails_the_run(server, job):
    create_consumer(server)
    summary = play(job(wait_for=[WORKER], max_lag=5, timeout="200ms"))
    assert (summary.status, summary.exit_code, summary.success) == ("failed", 1, 5)
    assert summary.error.startswith("EVENTS/worker stayed 5 behind for --timeout 200ms")


@pytest.mark.parametrize(("options", "sent"), [({}, 20), ({"max_lag": 5}, 5)])
def test_a_stop_ends_a_wait_or_a_hold_and_a_resume_waits_again(server, job, tmp_path, options, sent):
    worker = consume(server, ignore)
    resumable = job(wait_for=[WORKER], checkpoint=str(tmp_path / "checkpoint"), **options)
    with Replay(resumable) as replay:
        wait_until(lambda: replay.snapshot().waiting_for == f"{WORKER}, {sent} behind")
        summary = replay.stop()
    assert (summary.status, summary.exit_code, summary.success) == ("stopped", 130, sent)

    with Replay(resumable) as replay:
        wait_until(lambda: replay.snapshot().waiting_for == f"{WORKER}, {sent} behind")
        for number in range(20):
            acknowledge(worker, wait_until(lambda n=number: worker.arrived[n:])[0])
        summary = replay.wait()
    assert (summary.exit_code, summary.success, stream_size(server)) == (0, 20, 20)


def test_a_finished_checkpoint_keeps_its_failure(server, job, tmp_path):
    consume(server, lambda client, message: client.publish(message.reply, b"-NAK"), max_deliver=1)
    resumable = job(1, wait_for=[WORKER], checkpoint=str(tmp_path / "checkpoint"))
    first, second = play(resumable), play(resumable)
    assert (first.exit_code, second.exit_code, second.error) == (1, 1, first.error)


def test_a_stopped_loop_is_judged_by_whether_the_consumer_catches_up(server, job):
    create_consumer(server, "idle")
    consume(server, acknowledge)
    for name, exit_code in ((WORKER, 0), ("EVENTS/idle", 1)):
        with Replay(job(wait_for=[name], loop=True, rate=200, jetstream=True)) as replay:
            wait_until(lambda: replay.snapshot().summary.success)
            replay.request_stop(timeout=5 if name == WORKER else 1)
            assert replay.wait().exit_code == exit_code


def test_the_wait_outlasts_a_restart_of_the_server(server, job):
    create_consumer(server, deliver_subject="deliver.worker")
    with Replay(job(wait_for=[WORKER], jetstream=True)) as replay:
        wait_until(lambda: replay.snapshot().waiting_for == f"{WORKER}, 20 behind")
        server.kill()
        server.start()
        worker = server.subscribe("deliver.worker")
        for message in worker.messages(20):
            acknowledge(worker, message)
        assert replay.wait().exit_code == 0


def test_a_consumer_that_is_deleted_ends_the_run(server, job):
    create_consumer(server)
    with Replay(job(wait_for=[WORKER])) as replay:
        api(server, "CONSUMER.DELETE.EVENTS.worker")
        summary = replay.wait()
    assert (summary.exit_code, summary.error) == (1, "the consumer EVENTS/worker no longer exists")
