"""Plays part of a job."""

from msgspec.structs import replace

from replay_console.core import Replay
from tests.support.nats import wait_until


def play_until(job, count):
    """Plays one record at a time, and stops once `count` are confirmed in all."""
    replay = Replay(replace(job, interval="1h"))
    replay.start(paused=True)
    while (done := replay.snapshot().summary.success) < count:
        replay.step()
        wait_until(lambda done=done: replay.snapshot().summary.success > done)
    return replay.stop()
