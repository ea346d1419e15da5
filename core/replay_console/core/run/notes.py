"""What a run says: first where it sends, at what pace and for about how long, and last what it found."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import pairwise

from replay_console.core.batch import Batch
from replay_console.core.cursor import NO_TIME, Cursor
from replay_console.core.events import Note
from replay_console.core.outcome import Summary
from replay_console.core.pacing.schedule import Schedule
from replay_console.core.run.checkpoint import Checkpoint
from replay_console.core.run.destinations import Destination
from replay_console.core.run.dry_run import DryOutput
from replay_console.core.run.plan import Plan
from replay_console.core.system.units import SECOND, counted, format_duration, format_size, format_time

_SAMPLE_BATCHES = 8
_A_FEW_MINUTES = 180 * SECOND


@dataclass(frozen=True)
class _Estimate:
    length: float  # nanoseconds, for one pass
    is_newest_first: bool


def opening_notes(plan: Plan, destinations: list[Destination], saved: Checkpoint | None) -> list[Note]:
    if saved is None:
        return _announcement(plan, destinations, 0)
    gaps = [
        Note(
            f"Output {name!r} was lost in the earlier run, and lacks the records since: {counts.error}", True
        )
        for name, counts in saved.summary.outputs.items()
        if counts.error is not None
        and not any(destination.name == name and destination.is_required for destination in destinations)
    ]
    played = saved.cursor.number
    return [
        Note(f"Resuming after {counted(played, 'record')}."),
        *gaps,
        *_announcement(plan, destinations, played),
    ]


def closing_notes(
    plan: Plan, summary: Summary, destinations: list[Destination], schedule: Schedule
) -> Iterator[Note]:
    if summary.status == "dry-run":
        length = "" if plan.pace.is_flat_out else f" over {format_duration(schedule.length)}"
        each = "" if plan.passes == 1 else " in each pass"
        yield Note(f"Would send {counted(summary.would_send, 'message')}{length}{each}:")
        for destination in destinations:
            assert isinstance(destination.output, DryOutput)
            yield from destination.output.tally()
    first, found_any = plan.timeline.first_stamp, summary.total + summary.filtered + summary.would_send
    if plan.timeline.slice.is_timed and first is not None and not found_any and not summary.exit_code:
        yield Note(f"No record lies in the time slice. The archive starts at {format_time(first)}.", True)


def _announcement(plan: Plan, destinations: list[Destination], played: int) -> list[Note]:
    job, timeline = plan.job, plan.timeline
    files = timeline.parts
    source = files[0].name if len(files) == 1 else counted(len(files), "file")
    if not timeline.traits.is_live:
        source += f" ({format_size(timeline.size)})"
    verb = "Would play" if job.dry_run else "Following" if timeline.traits.is_endless else "Playing"
    estimate = None if plan.pace.is_flat_out or timeline.traits.is_live else _estimate(plan, played)
    pace = "flat out" if estimate and estimate.is_newest_first else str(plan.pace)
    if estimate and not estimate.is_newest_first and not job.dry_run:
        pace += f", for about {format_duration(estimate.length)}" + (" a pass" if plan.passes != 1 else "")
    if plan.passes != 1:
        pace += ", until stopped" if plan.passes is None else f", {plan.passes:,} passes"
    places = " and ".join(
        _destination(destination, timeline.has_own_subjects) for destination in destinations
    )
    notes = [Note(f"{verb} {source} to {places}, {pace}.")]
    if estimate and estimate.is_newest_first:
        text = (
            "The records run newest first, so their timing cannot be kept. --sort plays them in time order."
        )
        notes.append(Note(text, warning=True))
    elif estimate and plan.pace.is_default and estimate.length > _A_FEW_MINUTES:
        notes.append(Note("That is the default pace; --interval 0 plays flat out."))
    return notes


def _destination(destination: Destination, has_own_subjects: bool) -> str:
    if not destination.output.spec.is_nats:
        return destination.output.describe()
    if not (has_own_subjects and destination.output.spec.subject is None):
        return f"{destination.route.describe_subject()} on {destination.output.describe()}"
    subjects = ", ".join(destination.output.context.subjects[:3])
    return f"the records' own subjects, such as {subjects}, on {destination.output.describe()}"


def _estimate(plan: Plan, played: int) -> _Estimate:
    """Scales up the archive's first blocks."""
    job, timeline = plan.job, plan.timeline
    blocks: list[Batch] = []
    disk_bytes = 0
    with closing(timeline.unsorted(Cursor(), inline=True)) as batches:
        for looked, batch in enumerate(batches):
            disk_bytes += batch.disk_bytes
            blocks += [batch] if batch else []
            if len(blocks) >= _SAMPLE_BATCHES or looked > 8 * _SAMPLE_BATCHES:
                break
    sample = Batch.join(blocks)
    whole = len(sample) * timeline.size / (disk_bytes or 1)
    wanted = max(whole - max(job.skip, played), 0)
    wanted = wanted if job.limit is None else min(wanted, job.limit)
    if plan.pace.rate is not None:
        messages = sum(map(len, plan.pipeline.apply(iter(blocks)))) * wanted / (len(sample) or 1)
        return _Estimate(max(messages - 1, 0) * SECOND / float(plan.pace.rate), False)

    times = [time for time in sample.times or () if time != NO_TIME]
    falls = sum(later < earlier for earlier, later in pairwise(times))
    rises = sum(later > earlier for earlier, later in pairwise(times))
    schedule = Schedule(plan.pace, plan.max_gap)
    schedule.add(Batch(payloads=[b""] * len(times), times=sorted(times) if job.sort else times))
    length = schedule.length * wanted / (len(sample) or 1)
    if times and timeline.slice.is_timed and plan.pace.speed:
        last = min(times) + (max(times) - min(times)) * whole / len(sample)
        span = min(timeline.slice.end, last) - max(timeline.slice.start, min(times))
        length = min(length, max(span, 0) / float(plan.pace.speed))
    return _Estimate(length, not job.sort and falls > 9 * rises and times[-1] < times[0])
