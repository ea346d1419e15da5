"""Turns running totals into rates."""

from collections import deque
from typing import NamedTuple

from replay_console.core.outcome import DataFlow
from replay_console.core.units import SECOND

_FLOW_SPAN = SECOND
_PROGRESS_SPAN = 20 * SECOND


class Reading(NamedTuple):
    moment: int
    success: int
    failed: int
    bytes: int
    disk_bytes: int


class Meter:
    """Is given a reading several times a second; any thread may ask for rates."""

    def __init__(self) -> None:
        self._readings: deque[Reading] = deque(maxlen=256)

    def add(self, reading: Reading) -> None:
        self._readings.append(reading)

    def flow(self, now: Reading) -> DataFlow:
        then = self._about(now, _FLOW_SPAN)
        seconds = (now.moment - then.moment) / SECOND
        if seconds <= 0:
            return DataFlow()
        success, failed = now.success - then.success, now.failed - then.failed
        return DataFlow(
            success / seconds, (now.bytes - then.bytes) / seconds, failed / (success + failed or 1)
        )

    def seconds_left(self, now: Reading, size: int) -> float | None:
        """From the pace of late, back to the last seek or pause."""
        then = now
        for earlier in reversed(self._readings.copy()):
            if earlier.disk_bytes > then.disk_bytes or now.moment - earlier.moment > _PROGRESS_SPAN:
                break
            then = earlier if earlier.disk_bytes else then
        played = now.disk_bytes - then.disk_bytes
        return (size - now.disk_bytes) / played * (now.moment - then.moment) / SECOND if played > 0 else None

    def _about(self, now: Reading, span: int) -> Reading:
        readings = self._readings.copy()
        old_enough = (reading for reading in reversed(readings) if now.moment - reading.moment >= span)
        return next(old_enough, readings[0] if readings else now)
