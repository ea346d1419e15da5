import pytest

from replay_console.core import Replay, play
from tests.support.nats import wait_until
from tests.support.services import acknowledge, consume, create_consumer
from tests.support.streams import create_stream


def warnings_of(job):
    events = []
    assert play(job, on_event=events.append, watch_audience=True).exit_code == 0
    return [str(event) for event in events if getattr(event, "warning", False)]


@pytest.mark.parametrize(("subject", "shown"), [("events.in", "events.in"), ("events.{id}", "events.*")])
def test_a_run_says_when_nobody_is_listening(server, job, subject, shown):
    elsewhere = server.subscribe("other.>")
    expected = f"Nobody is listening: there is no subscriber or stream for {shown}."
    assert warnings_of(job(subject=subject)) == [expected]
    assert elsewhere.payloads() == []


@pytest.mark.parametrize("subject", ["events.in", "events.{id}"])
def test_a_subscriber_is_a_listener_and_hears_only_the_records(server, job, subject):
    listener = server.subscribe("events.*")
    assert warnings_of(job(subject=subject)) == []
    assert listener.payloads() == [b'{"id":%d}' % n for n in range(20)]


@pytest.mark.parametrize("subject", ["events.in", "events.{id}"])
def test_a_stream_is_a_listener(server, job, subject):
    create_stream(server)
    assert warnings_of(job(subject=subject)) == []


def test_a_run_that_captures_nothing_says_so_too(server, job):
    events = []
    play(job(capture=["events.out"]), on_event=events.append)
    assert any(str(event).startswith("Nobody is listening") for event in events)


def test_a_run_that_nobody_watches_sends_nothing_but_its_records(server, job):
    everything = server.subscribe(">")
    play(job())
    assert {message.subject for message in everything.messages()} == {"events.in"}


def test_a_subscriber_to_every_subject_is_not_bothered_with_repeated_questions(server, job):
    everything = server.subscribe(">")
    assert warnings_of(job(rate=15)) == []
    assert len(everything.messages()) <= 20 + 5  # two questions, their answers, and an audit advisory


def test_a_listener_in_another_account_is_never_taken_for_nobody(start_server, job):
    server = start_server("""accounts {
        A { users: [{user: a, password: a}], exports: [{stream: "events.>"}] }
        B { users: [{user: b, password: b}], imports: [{stream: {account: A, subject: "events.>"}}] }
    }
    no_auth_user: a""")
    listener = server.subscribe("events.>", user="b", **{"pass": "b"})
    assert warnings_of(job(server=server.url)) == []
    assert len(listener.payloads()) == 20


def test_a_user_who_may_only_publish_plays_as_usual(start_server, job):
    user = '{user: u, password: p, permissions: {publish: "events.>", subscribe: {deny: ">"}}}'
    server = start_server(f"authorization {{ users = [{user}] }}\nno_auth_user: u")
    assert warnings_of(job(server=server.url)) == []


def test_the_snapshot_follows_a_listener_that_comes_and_goes(server, job):
    with Replay(job(loop=True, rate=10), watch_audience=True) as replay:
        assert replay.snapshot().nobody_listens
        listener = server.subscribe("events.in")
        wait_until(lambda: not replay.snapshot().nobody_listens)
        listener.close()
        wait_until(lambda: replay.snapshot().nobody_listens)


@pytest.mark.parametrize("jetstream", [True, False])
def test_the_snapshot_has_the_lag_of_consumers_that_the_job_does_not_name(server, job, jetstream):
    create_stream(server)
    create_consumer(server, "idle")
    create_consumer(server, "unrelated", filter_subject="events.other")
    consume(server, acknowledge)
    with Replay(job(loop=True, loop_pause="1h", jetstream=jetstream), watch_audience=True) as replay:
        lags = {"EVENTS/idle": 20, "EVENTS/worker": 0}
        wait_until(lambda: {name: lag.pending for name, lag in replay.snapshot().consumers.items()} == lags)
        assert replay.snapshot().summary.consumers == {}
