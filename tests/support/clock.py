"""Clocks that a test drives."""

import asyncio

from replay_console.core.pacing.clock import Clock
from replay_console.core.system.units import SECOND

START = 1_000_000_000_000


class JumpingClock(Clock):
    """Jumps to each deadline, or `oversleep` past it."""

    def __init__(self, oversleep=0):
        self.time = START
        self._oversleep = oversleep

    def now(self):
        return self.time

    async def wait(self, deadline, wake):
        if deadline is None:
            await wake.wait()
        else:
            self.time = deadline + self._oversleep


class StillClock(Clock):
    """Stands still until `advance`."""

    def __init__(self):
        self.time = START
        self._wake = lambda: None

    def now(self):
        return self.time

    def advance(self, nanoseconds):
        self.time += nanoseconds
        self._wake()

    async def wait(self, deadline, wake):
        loop = asyncio.get_running_loop()
        self._wake = lambda: loop.call_soon_threadsafe(wake.set)
        if deadline is None or deadline > self.time:
            await wake.wait()


class RecordingClock(JumpingClock):
    """Notes the seconds at which the engine woke to send."""

    def __init__(self):
        super().__init__()
        self.woke = []

    async def wait(self, deadline, wake):
        await super().wait(deadline, wake)
        self.woke += [] if deadline is None else [(deadline - START) / SECOND]
