"""Measures a run for any thread: its counts, its rates, and the time that it has left."""

import asyncio
import math
from collections import deque
from collections.abc import Callable
from typing import Any, NamedTuple

from replay_console.core.batch import Batch
from replay_console.core.events import FileReport
from replay_console.core.outcome import DataFlow, Snapshot, Summary
from replay_console.core.pacing.clock import Clock
from replay_console.core.run.confirmations import Confirmations
from replay_console.core.run.playback import Playback
from replay_console.core.system.units import SECOND

_SAMPLE_SECONDS = 0.1
_FLOW_SPAN = SECOND
_SAMPLES = 200  # so the time left follows the pace of the last 20 s


class _Counts(NamedTuple):
    moment: int
    success: int
    failed: int
    bytes: int
    bytes_read: int
    is_paused: bool


class ProgressMeter:
    def __init__(self, confirmations: Confirmations, playback: Playback, clock: Clock) -> None:
        self.began: int | None = None
        self._confirmations = confirmations
        self._playback = playback
        self._clock = clock
        self._samples: deque[_Counts] = deque(maxlen=_SAMPLES)

    async def sample_repeatedly(self, tell: Callable[[FileReport], None]) -> None:
        """Samples the counts, and reports the files that have advanced."""
        while True:
            self._samples.append(self._sample(self._confirmations.summary()))
            for name, records in self._confirmations.advanced.items():
                tell(FileReport(file=name, state="playing", records=records))
            self._confirmations.advanced.clear()
            await asyncio.sleep(_SAMPLE_SECONDS)

    def summary(self) -> Summary:
        summary = self._confirmations.summary()
        summary.seconds = 0.0 if self.began is None else round((self._clock.now() - self.began) / SECOND, 6)
        summary.max_lateness = self._playback.pacer.max_lateness / SECOND
        return summary

    def snapshot(self, summary: Summary, connection: str, **observed: Any) -> Snapshot:
        playback, pace = self._playback, self._playback.pacer.pace
        now, samples = self._sample(summary), list(self._samples.copy())
        state = playback.state
        share = _share_played(playback)
        seconds_left = _left_by_times(
            playback, now.moment, _left_by_bytes(samples, now, playback.bytes_passed, share)
        )
        if (end := playback.pacer.ends_at) is not None and (plan := playback.plan).duration:
            to_end = max(end - playback.pacer.playing_time(now.moment), 0)
            if plan.passes is None or share is None:  # only the duration ends the run
                share = 1 - min(to_end / plan.duration, 1)
            seconds_left = min(
                to_end / SECOND, seconds_left if seconds_left and plan.passes == 1 else math.inf
            )
        return Snapshot(
            state=state,
            summary=summary,
            flow=_flow(samples, now),
            connection=connection,
            progress=share,
            seconds_left=seconds_left if state == "playing" else None,
            pass_number=playback.pass_start.pass_index + 1,
            record=playback.record,
            time=playback.time,
            first_record=playback.first_record,
            paused_before=playback.paused_before,
            waiting=max((playback.next_due or 0) - now.moment, 0) / SECOND if state == "playing" else 0.0,
            lateness=playback.pacer.lateness / SECOND,
            rate=playback.pacer.planned_rate(now.moment),
            speed=float(pace.speed) if pace.speed else None,
            bytes_read=now.bytes_read,
            unreadable=self._confirmations.unreadable,
            **observed,
        )

    def _sample(self, counts: Summary) -> _Counts:
        bytes_read, is_paused = self._playback.bytes_read, self._playback.pacer.is_paused
        return _Counts(self._clock.now(), counts.success, counts.failed, counts.bytes, bytes_read, is_paused)


def _flow(samples: list[_Counts], now: _Counts) -> DataFlow:
    old_enough = (sample for sample in reversed(samples) if now.moment - sample.moment >= _FLOW_SPAN)
    then = next(old_enough, samples[0] if samples else now)
    seconds = max(now.moment - then.moment, _FLOW_SPAN) / SECOND  # a run's first moments are not scaled up
    success, failed = now.success - then.success, now.failed - then.failed
    return DataFlow(success / seconds, (now.bytes - then.bytes) / seconds, failed / (success + failed or 1))


def _share_played(playback: Playback) -> float | None:
    """Of this pass: by the bytes on disk, or by the count where a limit comes sooner."""
    job, timeline = playback.plan.job, playback.plan.timeline
    if timeline.traits.is_live:
        return None
    share = playback.bytes_passed / (timeline.size or 1)
    if job.limit and not timeline.slice.is_timed:
        share = max(share, (playback.record - job.skip) / job.limit)
    return 1.0 if playback.is_finished else min(share, 1.0)


def _left_by_times(playback: Playback, now: int, by_bytes: float | None) -> float | None:
    """At original timing, the records' times correct the seconds that the bytes left suggest."""
    job, timeline, pace = playback.plan.job, playback.plan.timeline, playback.pacer.pace
    batch, row = playback.pacer.waiting or (Batch(), 0)
    next_time = batch.time(row) if row < len(batch) else playback.time
    if pace.speed is None or next_time is None or job.max_gap:
        return by_bytes
    wait = max((playback.next_due or 0) - now, 0)

    def until(time: int) -> float:
        return (wait + pace.elapsed_at(max(time - next_time, 0))) / SECOND

    if timeline.last_stamp is not None and not job.limit:
        return until(min(timeline.last_stamp, timeline.slice.end))
    return min(max(by_bytes or 0, until(batch.time(-1) or next_time)), until(timeline.slice.end)) or None


def _left_by_bytes(samples: list[_Counts], now: _Counts, passed: int, share: float | None) -> float | None:
    then = now
    for earlier in reversed(samples):
        if earlier.is_paused or not earlier.bytes_read:
            break
        then = earlier
    if not share or now.bytes_read == then.bytes_read:
        return None
    bytes_left = passed * (1 - share) / share
    return bytes_left / (now.bytes_read - then.bytes_read) * (now.moment - then.moment) / SECOND
