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
from replay_console.core.run.destinations import Lane
from replay_console.core.run.dry_run import DryOutput
from replay_console.core.run.plan import Plan
from replay_console.core.system.units import SECOND, counted, format_duration, format_size, format_time

_SAMPLE_BATCHES = 8
_A_FEW_MINUTES = 180 * SECOND


@dataclass(frozen=True)
class _Guess:
    length: float  # nanoseconds, for one pass
    is_newest_first: bool


def opening_notes(plan: Plan, lanes: list[Lane], saved: Checkpoint | None) -> list[Note]:
    if saved is None:
        return _announcement(plan, lanes, 0)
    gaps = [
        Note(
            f"Output {name!r} was lost in the earlier run, and lacks the records since: {counts.error}", True
        )
        for name, counts in saved.summary.outputs.items()
        if counts.error is not None and not any(lane.name == name and lane.is_required for lane in lanes)
    ]
    played = saved.cursor.number
    return [Note(f"Resuming after {counted(played, 'record')}."), *gaps, *_announcement(plan, lanes, played)]


def closing_notes(plan: Plan, summary: Summary, lanes: list[Lane], schedule: Schedule) -> Iterator[Note]:
    if summary.status == "dry-run":
        length = "" if plan.pace.is_flat_out else f" over {format_duration(schedule.length)}"
        each = "" if plan.laps == 1 else " in each pass"
        yield Note(f"Would send {counted(summary.would_send, 'message')}{length}{each}:")
        for lane in lanes:
            assert isinstance(lane.output, DryOutput)
            yield from lane.output.tally()
    first, found_any = plan.timeline.first_stamp, summary.total + summary.filtered + summary.would_send
    if plan.timeline.slice.is_timed and first is not None and not found_any and not summary.exit_code:
        yield Note(f"No record lies in the time slice. The archive starts at {format_time(first)}.", True)


def _announcement(plan: Plan, lanes: list[Lane], played: int) -> list[Note]:
    job, timeline = plan.job, plan.timeline
    files = timeline.parts
    source = files[0].name if len(files) == 1 else counted(len(files), "file")
    if not timeline.traits.is_live:
        source += f" ({format_size(timeline.size)})"
    verb = "Would play" if job.dry_run else "Following" if timeline.traits.is_endless else "Playing"
    guess = None if plan.pace.is_flat_out or timeline.traits.is_live else _guess(plan, played)
    pace = "flat out" if guess and guess.is_newest_first else str(plan.pace)
    if guess and not guess.is_newest_first and not job.dry_run:
        pace += f", for about {format_duration(guess.length)}" + (" a pass" if plan.laps != 1 else "")
    if plan.laps != 1:
        pace += ", until stopped" if plan.laps is None else f", {plan.laps:,} passes"
    places = " and ".join(_destination(lane, timeline.has_own_subjects) for lane in lanes)
    notes = [Note(f"{verb} {source} to {places}, {pace}.")]
    if guess and guess.is_newest_first:
        text = (
            "The records run newest first, so their timing cannot be kept. --sort plays them in time order."
        )
        notes.append(Note(text, warning=True))
    elif guess and plan.pace.is_default and guess.length > _A_FEW_MINUTES:
        notes.append(Note("That is the default pace; --interval 0 plays flat out."))
    return notes


def _destination(lane: Lane, has_own_subjects: bool) -> str:
    if not lane.output.spec.is_nats:
        return lane.output.describe()
    if not (has_own_subjects and lane.output.spec.subject is None):
        return f"{lane.route.describe_subject()} on {lane.output.describe()}"
    subjects = ", ".join(lane.output.context.subjects[:3])
    return f"the records' own subjects, such as {subjects}, on {lane.output.describe()}"


def _guess(plan: Plan, played: int) -> _Guess:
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
        return _Guess(max(messages - 1, 0) * SECOND / float(plan.pace.rate), False)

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
    return _Guess(length, not job.sort and falls > 9 * rises and times[-1] < times[0])
