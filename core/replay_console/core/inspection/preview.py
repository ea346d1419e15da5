"""The first messages of a job, exactly as they would be sent. Nothing is sent or written."""

import time
from collections.abc import Sequence
from contextlib import closing

from msgspec import Struct, structs

from replay_console.core.batch import Batch
from replay_console.core.events import Failure, Note
from replay_console.core.job.model import DEFAULT_SUBJECT, Job, OutputSpec
from replay_console.core.job.secrets import Secrets
from replay_console.core.pacing.schedule import Schedule
from replay_console.core.routing.route import Route
from replay_console.core.run.plan import Plan
from replay_console.core.stages.pipeline import Pipeline


class PreviewMessage(Struct, frozen=True, kw_only=True):
    output: str
    subject: str | None  # None for an output that is not NATS
    headers: list[tuple[str, str]]
    payload: bytes
    due: int  # nanoseconds after the first message


class Preview(Struct):
    messages: list[PreviewMessage] = []
    failures: list[Failure] = []
    notes: list[Note] = []


def preview(job: Job, count: int = 50, secrets: Secrets | None = None) -> Preview:
    """Up to `count` records' messages, for each output, and as many failures. Raises JobError."""
    # With salvage, a large compressed file need not be read to its checksum first.
    plan = Plan(structs.replace(job, dry_run=True, workers=1, salvage=True), secrets=secrets)
    found = Preview()
    if plan.timeline.traits.is_read_once:
        return Preview(notes=[Note("A pipe can be read only once, so it has no preview.")])
    schedule = Schedule(plan.pace, plan.max_gap)
    with closing(plan), closing(plan.batches()) as batches:
        for whole in batches:
            batch = whole.cut(0, count - schedule.count)
            found.failures += batch.failures
            for report in batch.reports:
                if isinstance(report, Note):
                    found.notes.append(report)
                elif report.error:
                    found.notes.append(Note(str(report), warning=True))
            _add_messages(found, plan, batch, schedule)
            if schedule.count >= count or len(found.failures) >= count:
                break
    found.failures = found.failures[:count]
    return found


def _add_messages(found: Preview, plan: Plan, batch: Batch, schedule: Schedule) -> None:
    dues = schedule.add(batch)
    now = time.time_ns()
    sent = [plan.pipeline.at_send(batch[row : row + 1], now + due) for row, due in enumerate(dues)]
    found.failures += (failure for one in sent for failure in one.failures if failure not in batch.failures)
    dues = [due for due, one in zip(dues, sent, strict=True) if one]
    messages, failures = messages_of(Batch.join(sent), plan.specs, plan.routes, dues, plan.pipeline)
    found.messages += messages
    found.failures += failures


def messages_of(
    batch: Batch,
    specs: Sequence[OutputSpec],
    routes: Sequence[Route],
    dues: Sequence[int],
    pipeline: Pipeline | None = None,
) -> tuple[list[PreviewMessage], list[Failure]]:
    """What each output would make of shaped records."""
    messages, failures = [], []
    for spec, route in zip(specs, routes, strict=True) if batch else ():
        routed = route.prepare(batch.for_one_output())
        routed = routed if pipeline is None else pipeline.after_routing(routed, batch)
        failures += routed.failures
        for row, slot in enumerate(routed.slots or ()):
            own = routed.subjects and routed.subjects[row]
            message = PreviewMessage(
                output=spec.name,
                subject=(own.decode() if own else spec.subject or DEFAULT_SUBJECT) if spec.is_nats else None,
                headers=routed.header_fields(row),
                payload=routed.payloads[row],
                due=dues[slot],
            )
            messages.append((slot, message))
    return [message for _, message in sorted(messages, key=lambda pair: pair[0])], failures
