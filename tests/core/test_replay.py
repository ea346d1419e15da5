"""The Python API, against a real server."""

import threading
import time

import pytest

from replay_console.core import DestinationError, Job, JobError, Replay, play
from replay_console.core.events import Failure
from replay_console.core.system.units import SECOND
from tests.support.archives import records, timed, write_lines
from tests.support.clock import StillClock
from tests.support.nats import free_port, wait_until

DAY = 1_700_000_000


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
