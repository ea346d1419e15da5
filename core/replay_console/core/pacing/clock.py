"""The engine's only source of time, so that tests can drive it."""

import asyncio
import select
import selectors
import sys
import time

from replay_console.core.system.units import SECOND


class Clock:
    def now(self) -> int:
        """Monotonic nanoseconds. On Windows before Python 3.13, `time.monotonic` ticks only every 15.6 ms."""
        return time.perf_counter_ns()

    def wall_time(self) -> int:
        """Nanoseconds since 1970."""
        return time.time_ns()

    async def wait(self, deadline: int | None, wake: asyncio.Event) -> None:
        """Return at `deadline`, or as soon as `wake` is set."""
        if deadline is None:
            await wake.wait()
            return
        # The kernel may oversleep by a thousandth, so a long wait is made of short ones.
        seconds = min((deadline - self.now()) / SECOND, 0.25)
        alarm = asyncio.get_running_loop().call_later(seconds, wake.set)
        try:
            await wake.wait()
        finally:
            alarm.cancel()


class _PreciseSelector(selectors.DefaultSelector):
    """epoll rounds a timeout up to a millisecond. Waiting for epoll's own descriptor with select does not."""

    def select(self, timeout: float | None = None) -> list[tuple[selectors.SelectorKey, int]]:
        if timeout and self.fileno() < 1024:
            select.select([self], [], [], timeout)
            timeout = 0
        return super().select(timeout)


class _PreciseWindowsLoop(asyncio.SelectorEventLoop):
    """Its own clock, and its waits for sockets, are as fine as a millisecond."""

    def __init__(self) -> None:
        import ctypes

        super().__init__()
        self._clock_resolution = time.get_clock_info("perf_counter").resolution
        self._timers = ctypes.windll.winmm  # type: ignore[attr-defined]
        self._timers.timeBeginPeriod(1)

    def time(self) -> float:
        return time.perf_counter()

    def close(self) -> None:
        self._timers.timeEndPeriod(1)
        super().close()


def precise_event_loop() -> asyncio.AbstractEventLoop:
    if sys.platform == "win32":
        return _PreciseWindowsLoop()
    return asyncio.SelectorEventLoop(_PreciseSelector() if sys.platform == "linux" else None)
