import threading

import pytest

from replay_console.core import DestinationError
from tests.support.nats import wait_until
from tests.support.recording import fill_stream, lines, publish, recorder, texts
from tests.support.streams import api, create_stream, stream_info, stream_size


def during_an_outage(out, server, change, subject=None, **options):
    """Records the two messages of the stream, and has `change` act while the recorder is disconnected."""
    notes, has_changed = [], threading.Event()

    def hold(note):  # notes are told on the recorder's own thread
        notes.append(note.text)
        if note.text.startswith("Reconnecting"):
            has_changed.wait(60)

    with recorder(out, server, subject, stream="EVENTS", on_note=hold, **options) as running:
        wait_until(lambda: running.snapshot().recorded == 2)
        server.process.terminate()
        server.process.wait()
        wait_until(lambda: any(note.startswith("Reconnecting") for note in notes))
        server.start()
        change()
        has_changed.set()
        wait_until(lambda: running.wait(0) or (running.snapshot().gaps and "limit" not in options))
    return running.snapshot().exit_code, " ".join(notes)


@pytest.mark.parametrize("retention", ["limits", "workqueue"])
def test_a_time_slice_of_a_stream_ends_by_itself(server, out, retention):
    fill_stream(server, 20, retention=retention)
    start, end = (api(server, "STREAM.MSG.GET.EVENTS", seq=seq)["message"]["time"] for seq in (6, 12))
    api(server, "STREAM.MSG.DELETE.EVENTS", seq=6)
    with recorder(out, server, stream="EVENTS", from_=start, to=end) as running:
        assert running.wait(30).exit_code == 0
    assert texts(out) == list(map(str, range(6, 11)))


@pytest.mark.parametrize("retention", ["limits", "workqueue"])
def test_a_stream_is_recorded_with_its_stored_times_and_not_consumed(server, out, retention):
    fill_stream(server, 20, retention=retention)
    with recorder(out, server, stream="EVENTS", to_end=True) as running:
        assert running.wait(30).exit_code == 0
    assert texts(out) == list(map(str, range(20)))
    stored = api(server, "STREAM.MSG.GET.EVENTS", seq=1)["message"]["time"]
    assert lines(out)[1]["time"] % 10**9 == int(stored.partition(".")[2][:-1].ljust(9, "0"))
    assert lines(out)[1]["subject"] == "events.a"
    assert stream_size(server) == 20


def test_a_stream_larger_than_one_flow_control_window_arrives_whole(server, out):
    create_stream(server)
    publish(server, [f"{n:04}" * 2500 for n in range(1000)])
    wait_until(lambda: stream_size(server) == 1000)
    with recorder(out, server, stream="EVENTS", to_end=True) as running:
        running.wait(60)
    assert [int(text[:4]) for text in texts(out)] == list(range(1000))


@pytest.mark.parametrize(("subject", "expected"), [("events.b", ["b"]), ("events.none", [])])
def test_a_subject_filters_a_stream(server, out, subject, expected):
    fill_stream(server, 3)
    publish(server, ["b"], "events.b")
    publish(server, ["a"])
    wait_until(lambda: stream_size(server) == 5)
    with recorder(out, server, subject, stream="EVENTS", to_end=True) as running:
        assert running.wait(30).exit_code == 0
    assert texts(out) == expected


def test_messages_deleted_beforehand_are_no_gap(server, out):
    fill_stream(server, 4)
    for number in (2, 4):
        api(server, "STREAM.MSG.DELETE.EVENTS", seq=number)
    with recorder(out, server, stream="EVENTS", to_end=True) as running:
        assert running.wait(30).exit_code == 0
    assert texts(out) == ["0", "2"]


def test_a_stream_goes_on_after_an_outage_with_nothing_lost_or_repeated(server, out):
    fill_stream(server, 3)
    with recorder(out, server, stream="EVENTS", limit=5) as running:
        wait_until(lambda: running.snapshot().recorded == 3)
        server.process.terminate()
        server.process.wait()
        server.start()
        publish(server, [3, 4])
        assert running.wait(60).exit_code == 0
    assert texts(out) == list("01234")


@pytest.mark.parametrize(
    ("subject", "gap"), [(None, ": 3 messages left"), ("events.a", "up to 3 messages left")]
)
def test_messages_that_left_the_stream_unread_are_a_gap(server, out, subject, gap):
    def overrun():
        publish(server, range(2, 7))
        wait_until(lambda: stream_info(server)["state"]["last_seq"] == 7)

    fill_stream(server, 2, max_msgs=2)
    exit_code, notes = during_an_outage(out, server, overrun, subject, limit=4)
    assert (exit_code, texts(out)) == (1, list("0156"))
    assert gap in notes


def test_it_is_a_gap_even_if_no_message_follows_those_that_left(server, out):
    def publish_and_purge():
        publish(server, range(2, 7))
        wait_until(lambda: stream_size(server) == 7)
        api(server, "STREAM.PURGE.EVENTS")

    fill_stream(server, 2)
    exit_code, notes = during_an_outage(out, server, publish_and_purge)
    assert (exit_code, notes.count("5 messages left the stream")) == (1, 1)


def test_a_stream_that_was_created_again_during_an_outage_is_a_gap(server, out):
    def recreate():
        api(server, "STREAM.DELETE.EVENTS")
        fill_stream(server, 3)

    fill_stream(server, 2)
    exit_code, notes = during_an_outage(out, server, recreate, limit=5)
    assert (exit_code, texts(out)) == (1, list("01012"))
    assert "deleted and created again" in notes


def test_a_stream_that_is_created_again_under_the_recorder_is_a_gap(server, out):
    fill_stream(server, 2)
    with recorder(out, server, stream="EVENTS", limit=5) as running:
        wait_until(lambda: running.snapshot().recorded == 2)
        api(server, "STREAM.DELETE.EVENTS")
        fill_stream(server, 3)
        assert running.wait(60).exit_code == 1
    assert texts(out) == list("01012")


def test_other_subjects_that_leave_the_stream_are_no_gap(server, out):
    fill_stream(server, 1, max_msgs=2)
    with recorder(out, server, "events.a", stream="EVENTS", limit=2) as running:
        wait_until(lambda: running.snapshot().recorded)
        publish(server, range(50), "events.other")
        publish(server, ["last"])
        assert running.wait(60).exit_code == 0
    assert texts(out) == ["0", "last"]


def test_a_stream_is_read_within_low_limits_for_consumers(start_server, out):
    server = start_server(f'jetstream {{ store_dir: "{out.parent}", limits {{ max_request_batch: 7 }} }}')
    fill_stream(server, 100, consumer_limits={"inactive_threshold": 10**9}, max_consumers=1)
    for _ in range(2):
        with recorder(out, server, stream="EVENTS", to_end=True, overwrite=True) as running:
            assert running.wait(60).exit_code == 0
        assert texts(out) == list(map(str, range(100)))


@pytest.mark.parametrize("retention", ["limits", "workqueue"])
def test_a_stream_is_read_whole_over_a_slow_link(server, relay, out, retention):
    create_stream(server, retention=retention)
    publish(server, ["x" * 400_000] * 2)
    wait_until(lambda: stream_size(server) == 2)
    relay.bytes_per_second, notes = 200_000, []
    with recorder(out, relay, stream="EVENTS", to_end=True, on_note=notes.append) as running:
        assert running.wait(60).exit_code == 0
    assert list(map(len, texts(out))) == [400_000] * 2
    assert not any(note.warning for note in notes)


def test_large_messages_of_a_work_queue_are_not_all_asked_for_at_once(start_server, out):
    server = start_server("max_payload: 8MB")
    create_stream(server, retention="workqueue")
    publish(server, ["x" * 3_000_000] * 32)
    wait_until(lambda: stream_size(server) == 32)
    notes = []
    with recorder(out, server, stream="EVENTS", to_end=True, on_note=notes.append) as running:
        outcome = running.wait(120)
    assert (outcome.recorded, outcome.exit_code) == (32, 0)
    assert not any(note.warning for note in notes)


def test_a_message_larger_than_a_page_is_read(start_server, out):
    server = start_server("max_payload: 8MB")
    create_stream(server)
    publish(server, ["a", "x" * 5_000_000, "b"])
    wait_until(lambda: stream_size(server) == 3)
    with recorder(out, server, stream="EVENTS", to_end=True) as running:
        assert running.wait(60).exit_code == 0
    assert list(map(len, texts(out))) == [1, 5_000_000, 1]


def test_a_missing_stream_is_named(server, out):
    with pytest.raises(DestinationError, match="NOPE"):
        recorder(out, server, stream="NOPE").start()


@pytest.mark.parametrize(("limit", "kinds"), [(None, ["text", "gap", "gap", "text"]), (1, ["text"])])
def test_a_message_that_cannot_be_masked_is_a_gap_in_its_own_place(server, out, limit, kinds):
    create_stream(server)
    publish(server, ['{"id":1}', "plain", "plain", '{"id":2}'])
    wait_until(lambda: stream_size(server) == 4)
    options, notes = {"stream": "EVENTS", "to_end": True, "mask": "id", "limit": limit}, []
    with recorder(out, server, on_note=notes.append, **options) as running:
        assert running.wait(30).exit_code == ("gap" in kinds)
    assert ["gap" if "gap" in line else "text" for line in lines(out)[1:]] == kinds
    times = [line["time"] for line in lines(out)[1:]]
    assert times == sorted(times)
    assert sum("it is not JSON" in note.text for note in notes) == ("gap" in kinds)
