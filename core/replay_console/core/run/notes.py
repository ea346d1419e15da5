"""What a run says: first where it sends, at what pace and for about how long, and last what it found."""

from collections.abc import Iterator, Sequence

from replay_console.core.batch import Batch
from replay_console.core.cursor import Cursor
from replay_console.core.events import Note
from replay_console.core.outcome import Summary
from replay_console.core.pacing.schedule import Schedule
from replay_console.core.run.checkpoint import Checkpoint
from replay_console.core.run.destinations import Destination
from replay_console.core.run.dry_run import DryOutput
from replay_console.core.run.estimate import estimate_length
from replay_console.core.run.plan import Plan
from replay_console.core.system.units import SECOND, counted, format_duration, format_size, format_time

_A_FEW_MINUTES = 180 * SECOND


def opening_notes(plan: Plan, destinations: list[Destination], saved: Checkpoint | None) -> list[Note]:
    notes, job = [], plan.job
    if saved is not None:
        notes.append(Note(f"Resuming after {counted(saved.cursor.number, 'record')}."))
        required = {one.name for one in destinations if one.is_required}
        for name, counts in saved.summary.outputs.items():
            if counts.error is not None and name not in required:
                text = f"Output {name!r} was lost in the earlier run, and lacks the records since"
                notes.append(Note(f"{text}: {counts.error}", warning=True))
    notes += _announcement(plan, destinations, saved.cursor if saved else Cursor())
    if job.fault:
        notes.append(Note(f"Faults are on: {', '.join(job.fault)}. To get the same again: --seed {job.seed}"))
    return notes


def closing_notes(
    plan: Plan, summary: Summary, destinations: list[Destination], schedule: Schedule, missed: int
) -> Iterator[Note]:
    if missed:
        yield Note(f"The sender fell {counted(missed, 'message')} short of the ramp.", warning=True)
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


def _announcement(plan: Plan, destinations: list[Destination], start: Cursor) -> list[Note]:
    job, timeline = plan.job, plan.timeline
    files = timeline.parts
    source = files[0].name if len(files) == 1 else counted(len(files), "file")
    if not timeline.traits.is_live:
        source += f" ({format_size(timeline.size)})"
    verb = "Would play" if job.dry_run else "Following" if timeline.traits.is_endless else "Playing"
    needs_no_estimate = plan.pace.is_flat_out or plan.duration or timeline.traits.is_live
    estimate = None if needs_no_estimate else estimate_length(plan, start)
    pace = str(plan.pace)
    if estimate and estimate.is_newest_first:
        pace = "flat out"
    elif estimate and (estimate.length or estimate.how_sure != "at least") and not job.dry_run:
        pace += f", for {estimate.how_sure} {format_duration(estimate.length)}"
        pace += "" if plan.passes == 1 else " a pass"
    if plan.passes not in (None, 1):
        pace += f", {plan.passes:,} passes"
    if plan.duration != plan.pace.length and plan.duration is not None:
        pace += f", for {'' if plan.passes is None else 'at most '}{format_duration(plan.duration)}"
    elif plan.passes is None and plan.duration is None:
        pace += ", until stopped"
    if _awaits_first_batch(plan):
        return [Note(f"{verb} {source} to {' and '.join(one.output.describe() for one in destinations)}.")]
    places = " and ".join(
        _destination(one, one.output.context.subjects if timeline.has_own_subjects else None)
        for one in destinations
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


def _awaits_first_batch(plan: Plan) -> bool:
    lacks_subject = any(spec.is_nats and spec.subject is None for spec in plan.specs)
    return plan.may_be_piped_capture and (lacks_subject or plan.pace.is_default)


def first_batch_note(plan: Plan, destinations: list[Destination], first: Batch) -> Note | None:
    """Where a pipe or a follow sends, if that could not be told at the start."""
    if not (_awaits_first_batch(plan) or (first.subjects is not None and not plan.timeline.has_own_subjects)):
        return None
    places = []
    for one in destinations:
        own = None
        if first.subjects is not None:
            own = sorted(
                {name.decode(errors="replace") for name in one.route.prepare(first).subjects or () if name}
            )
        places.append(_destination(one, own))
    return Note(f"Sending to {' and '.join(places)}, {plan.pace}.")


def _destination(destination: Destination, own_subjects: Sequence[str] | None) -> str:
    if not destination.output.spec.is_nats:
        return destination.output.describe()
    if own_subjects is None or destination.output.spec.subject is not None:
        return f"{destination.route.subject} on {destination.output.describe()}"
    examples = f", such as {', '.join(own_subjects[:3])}," if own_subjects else ""
    return f"the records' own subjects{examples} on {destination.output.describe()}"
