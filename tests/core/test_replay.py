"""The Python API, against a real server."""

import json
import threading
import time
import urllib.error
import urllib.request

import pytest

from replay_console.core import DestinationError, Job, JobError, OutputSpec, Ports, Replay, play
from replay_console.core.events import Failure, Note
from replay_console.core.inspection.preview import preview
from replay_console.core.system.units import SECOND
from tests.support.archives import numbers, records, timed, write_lines
from tests.support.clock import START, JumpingClock, StillClock
from tests.support.nats import free_port, wait_until

DAY = 1_700_000_000


@pytest.fixture
def job(tmp_path, server):
    def make(lines, **options):
        return Job(path=write_lines(tmp_path / "a.jsonl", lines), server=server.url, **options)

    return make


@pytest.fixture
def subscriber(server):
    return server.subscribe()


class RecordingClock(JumpingClock):
    """Notes the seconds at which the engine woke to send."""

    def __init__(self):
        super().__init__()
        self.woke = []

    async def wait(self, deadline, wake):
        await super().wait(deadline, wake)
        self.woke += [] if deadline is None else [(deadline - START) / SECOND]


def test_a_bad_line_is_counted_reported_and_skipped(job, subscriber):
    events = []
    summary = play(job([b'{"n":0}', b"{oops", b"", b' {"n":1} '], interval="0"), on_event=events.append)
    assert subscriber.payloads(2) == [b'{"n":0}', b' {"n":1} ']
    assert (summary.status, summary.total, summary.success, summary.failed) == ("finished", 3, 2, 1)
    assert (summary.bytes, summary.files, summary.exit_code) == (16, 1, 1)
    assert [(event.line, event.data) for event in events if isinstance(event, Failure)] == [(2, b"{oops")]


def test_an_invalid_job_and_a_passing_failure_raise_different_errors(tmp_path):
    with pytest.raises(JobError):
        Replay(Job(path=tmp_path / "missing.jsonl")).initialize()
    replay = Replay(
        Job(path=write_lines(tmp_path / "a.jsonl", records(1)), server=f"127.0.0.1:{free_port()}")
    )
    replay.initialize()
    with pytest.raises(DestinationError):
        replay.start()
    assert replay.wait().exit_code == 3


def test_meta_health_and_data_flow_follow_the_run(job, subscriber):
    clock = StillClock()
    replay = Replay(job([b"bad", *records(3)], interval="1s"), clock=clock)
    assert (replay.meta().name, replay.meta().type, replay.health().healthy) == (
        "file-input-a.jsonl",
        "input",
        False,
    )
    replay.start()
    wait_until(lambda: replay.snapshot().summary.success == 1)
    clock.advance(SECOND)
    wait_until(lambda: replay.snapshot().summary.success == 2)
    health, flow = replay.health(), replay.data_flow()
    assert (health.healthy, health.error_count, health.uptime) == (True, 1, 1.0)
    assert flow.messages_per_second in (1, 2)  # by whether the meter's last look saw the first one
    assert flow.bytes_per_second == 7 * flow.messages_per_second
    stopper = threading.Thread(target=replay.stop, args=(5,))
    stopper.start()
    stopper.join()
    assert (replay.wait().status, replay.wait().exit_code, replay.health().healthy) == ("stopped", 130, False)
    assert subscriber.payloads(2) == records(2)


def test_every_pass_keeps_its_gaps_with_a_pause_between(job, subscriber):
    clock = RecordingClock()
    summary = play(job(timed(0, 1, 2), timestamp="t", speed=0.5, repeat=3), clock=clock)
    assert clock.woke == [2, 4, 5, 7, 9, 10, 12, 14]
    assert (summary.success, numbers(subscriber.payloads(9))) == (9, [0, 1, 2] * 3)


def test_files_share_one_timeline_that_keeps_the_gap_between_them(tmp_path, server, subscriber):
    write_lines(tmp_path / "a.jsonl", timed(4, 5))
    write_lines(tmp_path / "b.jsonl", timed(0, 1))
    clock = RecordingClock()
    play(Job(path=tmp_path, server=server.url, timestamp="t"), clock=clock)
    assert clock.woke == [1, 4, 5]
    assert subscriber.payloads(4) == timed(0, 1) + timed(4, 5)


def test_records_with_an_earlier_stamp_or_none_are_counted_and_sent(job, subscriber):
    lines = [*timed(100, 101, 90000, 102), b'{"n":4}']
    clock = RecordingClock()
    summary = play(job(lines, timestamp="t", max_gap="5s"), clock=clock)
    assert (clock.woke, summary.out_of_order, summary.unstamped) == ([1, 6], 1, 1)
    assert subscriber.payloads(5) == lines


@pytest.mark.parametrize("control", ["stop", "step", "seek", "speed"])
def test_a_long_wait_is_shown_and_every_control_cuts_it_short(job, subscriber, control):
    clock = StillClock()
    with Replay(job(timed(100, 90000, 90001), timestamp="t"), clock=clock) as replay:
        wait_until(lambda: replay.snapshot().waiting == 89900)
        if control == "stop":
            assert replay.stop().status == "stopped"
        elif control == "step":
            replay.step()
        elif control == "seek":
            replay.seek(record=2)
        else:
            replay.set_speed(89900)
            wait_until(lambda: replay.snapshot().waiting == 1)
            clock.advance(SECOND)
        expected = [0] if control == "stop" else [0, 1]
        assert numbers(subscriber.payloads(len(expected))) == expected


def test_seeking_to_a_time_twice_plays_all_records_of_that_time_twice(job, subscriber):
    with Replay(job(timed(10, 20, 20, 30), timestamp="t"), clock=StillClock()) as replay:
        subscriber.payloads(1)
        replay.seek(time=(DAY + 20) * SECOND)
        subscriber.payloads(3)
        replay.seek(time=str(DAY + 20))
        assert numbers(subscriber.payloads(5)) == [0, 1, 2, 1, 2]


def test_a_paused_start_sends_one_record_a_step_and_the_rest_on_resume(job, subscriber):
    replay = Replay(job(records(5), interval="0"))
    replay.start(paused=True)
    replay.step()
    replay.step()
    wait_until(lambda: replay.snapshot().summary.success == 2)
    assert (replay.snapshot().state, replay.snapshot().record, subscriber.payloads()) == (
        "paused",
        2,
        records(2),
    )
    replay.resume()
    assert (replay.wait().success, subscriber.payloads(5)) == (5, records(5))


def test_the_rate_can_change_while_playing(job, subscriber):
    with Replay(job(records(5), interval="1h"), clock=StillClock()) as replay:
        subscriber.payloads(1)
        replay.set_rate(None)
        assert (replay.wait().status, subscriber.payloads(5)) == ("finished", records(5))


@pytest.mark.parametrize(
    "options", [{"limit": 0}, {"timestamp": "t", "to": DAY}, {"timestamp": "t", "to": 0}]
)
def test_zero_is_not_unset(job, subscriber, options):
    summary = play(job(timed(0, 1), **options))
    assert (summary.total, summary.exit_code, subscriber.payloads()) == (0, 0, [])


def test_a_stopped_loop_exits_as_a_finished_run_would(job, subscriber):
    with Replay(job(records(2), loop=True, interval="0", loop_pause="1ms")) as replay:
        arrived = subscriber.payloads(6)
    assert (arrived[:6], replay.wait().status, replay.wait().exit_code) == (records(2) * 3, "stopped", 0)


def test_a_loop_over_nothing_ends(job):
    assert play(job([], loop=True)).status == "finished"


def test_a_file_that_runs_newest_first_points_to_sort(job, subscriber):
    events = []
    play(job(timed(3, 2, 1), timestamp="t"), on_event=events.append)
    said = " ".join(str(event) for event in events if isinstance(event, Note))
    assert "--sort" in said and "flat out" in said and "original" not in said
    summary = play(job(timed(3, 2, 1), timestamp="t", sort=True), clock=JumpingClock())
    assert (numbers(subscriber.payloads(6))[3:], summary.out_of_order, summary.seconds) == ([2, 1, 0], 0, 2)


@pytest.mark.parametrize(("options", "sent"), [({"fail_fast": True}, [0]), ({"max_errors": 1}, [0, 1])])
@pytest.mark.parametrize("bad", [b"{oops", b'{"no":"n"}'])
def test_nothing_is_sent_past_the_error_limit(job, subscriber, options, sent, bad):
    lines = [b'{"n":0}', bad, b'{"n":1}', bad, b'{"n":2}', bad]
    summary = play(job(lines, interval="0", subject="events.{n}", **options))
    assert (summary.status, summary.exit_code, summary.failed) == ("failed", 1, len(sent))
    assert numbers(subscriber.payloads(len(sent))) == sent


def test_each_output_has_its_own_counts(job, server):
    outputs = [
        OutputSpec(name="small", subject="small", where=".n < 2"),
        OutputSpec(name="odd", subject="odd.{kind}", where=".n % 2 == 1"),
    ]
    lines = [b'{"n":0}', b'{"n":1,"kind":"a"}', b'{"n":2}', b'{"n":3}', b'{"n":5,"kind":"b"}']
    subscriber = server.subscribe(">")
    summary = play(job(lines, interval="0", ports=Ports(outputs)))
    assert sorted(message.subject for message in subscriber.messages(4)) == [
        "odd.a",
        "odd.b",
        "small",
        "small",
    ]
    assert (summary.success, summary.failed, summary.filtered) == (3, 1, 1)
    counts = {name: (one.success, one.failed, one.filtered) for name, one in summary.outputs.items()}
    assert counts == {"small": (2, 0, 3), "odd": (2, 1, 2)}


def test_an_output_that_is_not_required_is_left_behind(job, subscriber):
    outputs = [
        OutputSpec(name="live"),
        OutputSpec(name="kept", type="jetstream", subject="none", required=False),
    ]
    summary = play(job(records(3), interval="0", ports=Ports(outputs)))
    assert (summary.success, summary.exit_code, subscriber.payloads(3)) == (3, 0, records(3))
    assert "--create-stream" in summary.outputs["kept"].error


def test_a_slow_output_holds_the_reader_back(tmp_path):
    path = write_lines(tmp_path / "a.jsonl", [json.dumps("x" * 1000).encode()] * 60_000)
    go_on, got = threading.Event(), []
    with Replay(Job(path=path, interval="0"), output=lambda message: got.append(go_on.wait())) as replay:
        seen = []
        wait_until(
            lambda: seen.append(replay.snapshot().record) or (len(seen) > 50 and seen[-50] == seen[-1] > 0)
        )
        assert seen[-1] < 30_000
        go_on.set()
        assert replay.wait().success == len(got) == 60_000


def test_the_preview_is_what_is_then_sent(job, subscriber):
    planned = job(
        [*timed(0, 2), b"bad", *timed(6, 9)], timestamp="t", speed=2, subject="events.{n}", header=["N={@n}"]
    )
    shown = preview(planned, 3)
    play(planned, clock=JumpingClock())
    arrived = [(message.subject, message.headers, message.data) for message in subscriber.messages(4)]
    assert [(one.subject, one.headers, one.payload) for one in shown.messages] == arrived[:3]
    assert [one.due for one in shown.messages] == [0, SECOND, 3 * SECOND]
    assert [failure.line for failure in shown.failures] == [3]


def test_metrics_and_health_are_served_while_it_runs(job):
    port = free_port()
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def get(path):
        with opener.open(f"http://127.0.0.1:{port}{path}") as answer:
            return answer.read().decode()

    with Replay(job([b"bad", *records(2)], loop=True, interval="0", metrics_port=port), clock=StillClock()):
        wait_until(lambda: "file_input_files_processed_total 1.0" in get("/metrics"))
        for name, value in [
            ("lines_read", 3),
            ("lines_published", 2),
            ("parse_errors", 1),
            ("bytes_read", 20),
        ]:
            assert f"file_input_{name}_total {value}.0" in get("/metrics")
        assert json.loads(get("/health"))["healthy"]
    with pytest.raises(urllib.error.URLError):
        get("/health")


def test_two_outputs_share_the_stream_that_the_job_creates(job, server):
    outputs = [
        OutputSpec(name=name, subject=subject)
        for name, subject in zip("abc", ["two.a", "two.{n}", "b"], strict=True)
    ]
    summary = play(job(records(2), interval="0", ports=Ports(outputs), create_stream="TWO"))
    assert (summary.exit_code, [counts.success for counts in summary.outputs.values()]) == (0, [2, 2, 2])


def test_a_seek_moves_the_progress_and_the_play_head_while_paused(job):
    replay = Replay(job(timed(*range(100, 200)), timestamp="t"), clock=StillClock())
    replay.start(paused=True)
    replay.seek(time=(DAY + 160) * SECOND)
    wait_until(lambda: replay.snapshot().record == 60)
    assert (replay.snapshot().progress, replay.snapshot().time) == (
        pytest.approx(0.6, 0.01),
        (DAY + 160) * SECOND,
    )
    assert replay.stop().success == 0


def test_a_slow_function_is_called_once_for_each_record_across_a_stop(tmp_path):
    planned = Job(
        path=write_lines(tmp_path / "a.jsonl", records(500)), interval="0", checkpoint=tmp_path / "place"
    )
    got = []

    def slowly(message):
        got.append(message.data)
        time.sleep(0.03)

    with Replay(planned, output=slowly):
        wait_until(lambda: got)
    assert len(got) < 100
    play(planned, output=lambda message: got.append(message.data))
    assert got == records(500)


@pytest.mark.parametrize("pace", [{}, {"rate": 1000}])
def test_stopping_a_follow_sends_its_open_window(job, subscriber, pace):
    with Replay(job(records(5), follow=True, window=3, **pace)) as replay:
        wait_until(lambda: replay.snapshot().summary.success == 1)
    assert [len(json.loads(window)) for window in subscriber.payloads(2)] == [3, 2]
    assert (replay.wait().status, replay.wait().exit_code) == ("stopped", 0)


def test_a_slice_that_holds_nothing_says_where_the_archive_starts(job):
    events = []
    play(job(timed(0, 1), timestamp="t", from_="2030-01-01"), on_event=events.append)
    assert "2023-11-14T22:13:20Z" in str(events[-1])


def test_with_an_index_the_time_left_follows_the_records_own_timing(job):
    with Replay(job(timed(0, 1, 2, 600), timestamp="t", speed=10), clock=StillClock()) as replay:
        replay.build_index()
        wait_until(lambda: replay.snapshot().waiting)
        assert replay.snapshot().seconds_left == 60
