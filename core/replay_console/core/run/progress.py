"""Looks at a run from any thread: its counts, its rates, and the time that it has left."""

import asyncio
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from replay_console.core.events import FileReport
from replay_console.core.outcome import DataFlow, Snapshot, State, Summary
from replay_console.core.pacing.clock import Clock
from replay_console.core.run.ledger import Ledger
from replay_console.core.run.transport import Transport
from replay_console.core.system.units import SECOND

_LOOK_SECONDS = 0.1
_FLOW_SPAN = SECOND
_READINGS = 200  # so the time left follows the pace of the last 20 s


class _Reading(NamedTuple):
    moment: int
    success: int
    failed: int
    bytes: int
    bytes_read: int
    is_paused: bool


class Gauges:
    def __init__(self, ledger: Ledger, transport: Transport, clock: Clock) -> None:
        self.began: int | None = None
        self._ledger = ledger
        self._transport = transport
        self._clock = clock
        self._readings: deque[_Reading] = deque(maxlen=_READINGS)

    async def watch(self, tell: Callable[[FileReport], None]) -> None:
        """Take readings, and tell of the files that have advanced."""
        while True:
            self._readings.append(self._reading(self._ledger.summary()))
            for name, records in self._ledger.advanced.items():
                tell(FileReport(file=name, state="playing", records=records))
            self._ledger.advanced.clear()
            await asyncio.sleep(_LOOK_SECONDS)

    def summary(self) -> Summary:
        summary = self._ledger.summary()
        summary.seconds = 0.0 if self.began is None else round((self._clock.now() - self.began) / SECOND, 6)
        summary.max_lateness = self._transport.pacer.max_lateness / SECOND
        return summary

    def snapshot(self, state: State, summary: Summary, connection: str) -> Snapshot:
        transport, pace = self._transport, self._transport.pacer.pace
        now, readings = self._reading(summary), list(self._readings.copy())
        if state == "playing" and now.is_paused:
            state = "paused"
        seconds_left = transport.time_left or _seconds_left(readings, now, transport.bytes_left)
        return Snapshot(
            state=state,
            summary=summary,
            flow=_flow(readings, now),
            connection=connection,
            progress=transport.progress,
            seconds_left=seconds_left if state == "playing" else None,
            lap=transport.lap + 1,
            record=transport.record,
            time=transport.time,
            waiting=max((transport.next_due or 0) - now.moment, 0) / SECOND if state == "playing" else 0.0,
            lateness=transport.pacer.lateness / SECOND,
            rate=float(pace.rate) if pace.rate else None,
            speed=float(pace.speed) if pace.speed else None,
            bytes_read=now.bytes_read,
            unreadable=self._ledger.unreadable,
        )

    def _reading(self, counts: Summary) -> _Reading:
        bytes_read, is_paused = self._transport.bytes_read, self._transport.pacer.is_paused
        return _Reading(self._clock.now(), counts.success, counts.failed, counts.bytes, bytes_read, is_paused)


def _flow(readings: list[_Reading], now: _Reading) -> DataFlow:
    old_enough = (reading for reading in reversed(readings) if now.moment - reading.moment >= _FLOW_SPAN)
    then = next(old_enough, readings[0] if readings else now)
    seconds = (now.moment - then.moment) / SECOND
    if seconds <= 0:
        return DataFlow()
    success, failed = now.success - then.success, now.failed - then.failed
    return DataFlow(success / seconds, (now.bytes - then.bytes) / seconds, failed / (success + failed or 1))


def _seconds_left(readings: list[_Reading], now: _Reading, bytes_left: float | None) -> float | None:
    then = now
    for earlier in reversed(readings):
        if earlier.is_paused or not earlier.bytes_read:
            break
        then = earlier
    if bytes_left is None or now.bytes_read == then.bytes_read:
        return None
    return bytes_left / (now.bytes_read - then.bytes_read) * (now.moment - then.moment) / SECOND
