"""--max-lag: lets only so many messages be sent that no consumer gets too far behind."""

import asyncio
import time
from collections.abc import Callable

from replay_console.core.errors import ReplayError
from replay_console.core.job.model import Job
from replay_console.core.observing.consumers import Consumers
from replay_console.core.system.units import SECOND, parse_duration

_SHORTEST_POLL_SECONDS, _LONGEST_POLL_SECONDS = 0.005, 0.1


class LagLimit:
    def __init__(self, job: Job, consumers: Consumers) -> None:
        self.room = 0  # how many may be sent before the consumers must be asked again
        self.is_holding = False
        self._job, self._consumers = job, consumers
        self._most = job.max_lag or 1

    @property
    def is_reached(self) -> bool:
        return self.room <= 0 or self._consumers.furthest_behind.lag.pending >= self._most

    async def wait_for_room(self, is_paused: Callable[[], bool]) -> None:
        """All that was sent must be confirmed. Raises ReplayError if a consumer is stuck for --timeout."""
        consumers, patience = self._consumers, parse_duration(self._job.timeout) / SECOND
        await consumers.wait_until_stored(_SHORTEST_POLL_SECONDS)
        least, moved = consumers.furthest_behind.lag.pending, time.monotonic()
        try:
            while (lag := (consumer := consumers.furthest_behind).lag.pending) >= self._most:
                self.is_holding = True
                if lag < least or is_paused():
                    least, moved = lag, time.monotonic()
                if (stuck_for := time.monotonic() - moved) > patience:
                    raise ReplayError(
                        f"{consumer.name} stayed {lag:,} behind for --timeout {self._job.timeout}, "
                        f"so --max-lag let nothing more be sent: {consumer.info.describe_backlog()}"
                    )
                await asyncio.sleep(min(max(_SHORTEST_POLL_SECONDS, stuck_for / 10), _LONGEST_POLL_SECONDS))
                await consumers.refresh()
            self.room = self._most - lag
        finally:
            self.is_holding = False
