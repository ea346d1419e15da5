import threading

import pytest

from replay_console.core import Job, JobError, Replay, play
from replay_console.core.outputs.function import Message


@pytest.fixture
def job(tmp_path):
    (tmp_path / "in.jsonl").write_text("".join(f'{{"t":{1_700_000_000 + n}}}\n' for n in range(5)))
    return Job(path=str(tmp_path / "in.jsonl"), timestamp="t", interval="0")


def test_the_function_gets_each_message_in_order(job):
    messages = []
    assert play(job, output=messages.append).success == 5
    assert [message.line for message in messages] == [1, 2, 3, 4, 5]
    assert messages[0] == Message(b'{"t":1700000000}', None, [], 1_700_000_000 * 10**9, job.path, 1)


@pytest.mark.parametrize("error", [ValueError("no"), SystemExit("no")])
def test_an_exception_fails_that_record_alone(job, error):
    def picky(message):
        if message.line == 2:
            raise error

    events = []
    summary = play(job, output=picky, on_event=events.append)
    assert (summary.success, summary.failed, summary.exit_code) == (4, 1, 1)
    assert f"{job.path}:2: {type(error).__name__}: no" in map(str, events)


def test_a_stuck_function_holds_up_neither_a_stop_nor_the_counts(job):
    is_stuck, is_released = threading.Event(), threading.Event()

    def stick(message):
        if message.line == 3:
            is_stuck.set()
            is_released.wait(60)

    replay = Replay(job, output=stick)
    replay.start()
    assert is_stuck.wait(30)
    replay.request_stop(0.05)
    summary = replay.wait(30)
    is_released.set()
    assert (summary.success, summary.unconfirmed) == (2, 1)


def test_a_coroutine_function_is_refused_since_it_would_never_run(job):
    async def never(message):
        pass

    with pytest.raises(JobError, match="plain function"):
        play(job, output=never)
