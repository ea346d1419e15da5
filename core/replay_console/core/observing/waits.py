"""Waits that a timeout or a stop of the run cuts short."""

import asyncio
import time
from collections.abc import Awaitable
from contextlib import suppress
from math import inf


class StoppableWaits:
    def __init__(self) -> None:
        self._limits: dict[asyncio.Timeout, bool] = {}  # and whether each may use the grace of a stop
        self._grace_ends = inf

    def is_stopping(self) -> bool:
        return self._grace_ends < inf

    def stop(self, grace_seconds: float) -> None:
        self._grace_ends = min(time.monotonic() + grace_seconds, self._grace_ends)
        self._shorten()

    async def run(
        self, waiting: Awaitable[None], timeout: float | None = None, *, has_grace: bool = False
    ) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(timeout) as limit:
                self._limits[limit] = has_grace
                try:
                    self._shorten()
                    await waiting
                finally:
                    del self._limits[limit]

    def _shorten(self) -> None:
        for limit, has_grace in self._limits.items():
            if self.is_stopping() and not limit.expired():
                left = self._grace_ends - time.monotonic() if has_grace else 0
                limit.reschedule(min(asyncio.get_running_loop().time() + left, limit.when() or inf))
