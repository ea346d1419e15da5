"""How long a pass will take, judged by its first blocks. It claims no more than those can show."""

from collections.abc import Iterator
from contextlib import closing
from itertools import pairwise
from typing import Literal, NamedTuple

from replay_console.core.batch import Batch
from replay_console.core.cursor import NO_TIME, Cursor
from replay_console.core.pacing.schedule import Schedule
from replay_console.core.run.plan import Plan
from replay_console.core.system.units import SECOND

_MOST_BYTES = 2 * 1024 * 1024
_MOST_MESSAGES = 20_000
_MOST_BATCHES = 256


class Estimate(NamedTuple):
    length: int  # nanoseconds
    how_sure: Literal["about", "at least", "at most"]
    is_newest_first: bool


def estimate_length(plan: Plan, start: Cursor) -> Estimate:
    job, timeline, pace = plan.job, plan.timeline, plan.pace
    sample = _Sample(plan, start)
    if pace.speed is None:
        count, is_known = sample.messages, sample.is_whole
        if not is_known and sample.later_bytes and not (timeline.slice.is_timed or job.sort):
            records = (
                sample.records + (timeline.size - sample.bytes) * sample.later_records // sample.later_bytes
            )
            if job.limit is not None:
                records = min(records, job.skip + job.limit - max(job.skip, start.number))
            count, is_known = count * records // sample.records, True
        return Estimate(
            pace.elapsed_at(max(count - 1, 0) * SECOND), "about" if is_known else "at least", False
        )

    times = sorted(sample.times) if job.sort else sample.times
    falls = sum(later < earlier for earlier, later in pairwise(times))
    rises = sum(later > earlier for earlier, later in pairwise(times))
    is_newest_first = falls > 9 * rises and times[-1] < times[0]
    schedule = Schedule(pace, plan.max_gap)
    schedule.add(Batch(payloads=[b""] * len(times), times=times))
    if sample.is_whole:
        return Estimate(schedule.length, "about", is_newest_first)
    # Nothing says how far apart the later records are, unless the end is known.
    index, first = timeline.cached_index(), min(times, default=timeline.slice.start)
    if first != NO_TIME and (index is not None or job.to is not None):
        last = timeline.slice.end if index is None else min(index.latest, timeline.slice.end)
        is_exact = bool(index and times) and not (job.limit or job.max_gap or job.where or job.to)
        return Estimate(
            max(pace.elapsed_at(last - first), 0), "about" if is_exact else "at most", is_newest_first
        )
    return Estimate(schedule.length, "at least", is_newest_first)


class _Sample:
    """The first messages from `start` on, through the job's own slice and stages."""

    def __init__(self, plan: Plan, start: Cursor) -> None:
        self.messages = self.records = self.bytes = 0
        self.later_records = self.later_bytes = 0  # the first batch's bytes include all that a resume skips
        self.times: list[int] = []
        self.is_whole = True
        start = Cursor() if plan.job.sort else start  # sorting would read everything, so it is left out
        with closing(plan.timeline.unsorted(start, inline=True)) as batches:
            sliced = plan.timeline.slice.apply(self._first(batches), start, None)
            for batch in plan.pipeline.apply(self._counted(sliced)):
                self.messages += len(batch)
                self.times += (time for time in batch.times or () if time != NO_TIME)
                if self.messages > _MOST_MESSAGES and (
                    self.later_bytes or self.messages > 10 * _MOST_MESSAGES
                ):
                    self.is_whole = False
                    break

    def _first(self, batches: Iterator[Batch]) -> Iterator[Batch]:
        read = 0
        for count, batch in enumerate(batches):
            if read > _MOST_BYTES or count > _MOST_BATCHES:
                self.is_whole = False
                return
            read += batch.size
            yield batch

    def _counted(self, batches: Iterator[Batch]) -> Iterator[Batch]:
        for batch in batches:
            if self.records:
                self.later_records += len(batch)
                self.later_bytes += batch.disk_bytes
            self.records += len(batch)
            self.bytes += batch.disk_bytes
            yield batch
