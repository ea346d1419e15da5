import time

import pytest
from msgspec.structs import replace

from replay_console.core import Replay, play
from replay_console.core.errors import DestinationError
from tests.support.jetstream import job_for
from tests.support.nats import wait_until
from tests.support.streams import api, create_stream, stream_info, stream_payloads, stream_size

SHORT_WINDOW = 200_000_000  # nanoseconds


def pause_after(replay, count):
    wait_until(lambda: replay.snapshot().summary.success >= count)
    replay.pause()
    wait_until(lambda: replay.snapshot().record == replay.snapshot().summary.success)


def fill(server, count, name="EVENTS"):
    before, stranger = stream_size(server, name), server.subscribe("nothing")
    for _ in range(count):
        stranger.publish("events.other", b"stranger")
    wait_until(lambda: stream_size(server, name) == before + count)


def replace_stream(server, name="EVENTS", messages=0, **config):
    api(server, "STREAM.DELETE.EVENTS")
    create_stream(server, name, **config)
    fill(server, messages, name)


@pytest.mark.parametrize("messages", [0, 500])
@pytest.mark.parametrize("config", [{}, {"allow_batched": True}])
def test_a_stream_that_is_recreated_during_a_run_is_exit_3(server, archive, messages, config):
    create_stream(server, **config)
    with Replay(job_for(archive(300)[0], server, interval="10ms")) as replay:
        pause_after(replay, 3)
        replace_stream(server, messages=messages, **config)
        replay.set_rate(None)
        replay.resume()
        summary = replay.wait()
    assert summary.exit_code == 3
    assert "lost what it acknowledged" in summary.error


def test_a_stream_that_is_deleted_under_a_follow_is_exit_3(server, archive):
    create_stream(server)
    with Replay(job_for(archive(3)[0], server, follow=True)) as replay:
        wait_until(lambda: stream_size(server) == 2)
        api(server, "STREAM.DELETE.EVENTS")
        assert replay.stop().exit_code == 3


@pytest.fixture
def stopped(server, archive, tmp_path):
    """Stops a run with nothing unconfirmed, and returns the job that resumes it, and the records."""

    def stop(**config):
        create_stream(server, **config)
        path, lines = archive(300)
        job = job_for(path, server, interval="10ms", checkpoint=str(tmp_path / "place"))
        with Replay(job) as replay:
            pause_after(replay, 3)
            assert replay.stop().unconfirmed == 0
        return replace(job, interval="0"), lines

    return stop


@pytest.mark.parametrize("name", ["EVENTS", "OTHER"])
def test_a_resume_against_another_stream_is_refused(server, stopped, name):
    job, _ = stopped()
    replace_stream(server, name, messages=500)
    with pytest.raises(DestinationError, match="lost what it acknowledged"):
        Replay(job).start()
    assert stream_size(server, name) == 500


def test_a_resume_is_refused_once_the_subject_belongs_to_another_stream(server, stopped):
    job, _ = stopped()
    api(server, "STREAM.UPDATE.EVENTS", **{**stream_info(server)["config"], "subjects": ["old"]})
    create_stream(server, "OTHER")
    with pytest.raises(DestinationError, match="now belong to OTHER"):
        Replay(job).start()


def test_restarts_and_a_new_setting_do_not_make_it_another_stream(server, stopped):
    job, lines = stopped()
    for limit in (10**6, 10**7):
        server.process.terminate()
        server.process.wait()
        server.start()
        api(server, "STREAM.UPDATE.EVENTS", **{**stream_info(server)["config"], "max_msgs": limit})
    assert play(job).exit_code == 0
    assert stream_payloads(server) == lines


def test_a_clean_stop_on_a_work_queue_resumes_after_the_duplicate_window(server, stopped):
    job, _ = stopped(retention="workqueue", duplicate_window=SHORT_WINDOW)
    fill(server, 5)
    time.sleep(3 * SHORT_WINDOW / 1e9)
    assert play(job).success == 300
    assert stream_size(server) == 305


def test_a_kill_after_a_clean_resume_is_not_taken_for_a_clean_stop(server, relay, stopped, tmp_path):
    job, lines = stopped(duplicate_window=SHORT_WINDOW)
    replay = Replay(replace(job, server=relay.url))
    replay.start(paused=True)
    relay.is_muted = True
    replay.resume()
    wait_until(lambda: stream_size(server) == 300)
    as_if_killed = (tmp_path / "place").read_bytes()
    replay.stop(0)
    (tmp_path / "place").write_bytes(as_if_killed)
    time.sleep(3 * SHORT_WINDOW / 1e9)
    assert play(job).success == 300
    assert stream_payloads(server) == lines
