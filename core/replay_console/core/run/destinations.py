"""A destination is one output with its route and its counts."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from msgspec import structs

from replay_console.core.batch import Batch
from replay_console.core.errors import DestinationError, JobError
from replay_console.core.events import Note
from replay_console.core.job.model import Job, OutputSpec
from replay_console.core.nats.subjects import few, widest
from replay_console.core.outcome import OutputCounts
from replay_console.core.outputs.base import Output, OutputContext
from replay_console.core.routing.route import Route
from replay_console.core.run.checkpoint import Checkpoint
from replay_console.core.run.dry_run import DryOutput
from replay_console.core.run.plan import Plan
from replay_console.core.stages.pipeline import Pipeline
from replay_console.core.system.plugins import load_plugin


@dataclass
class Destination:
    number: int
    pipeline: Pipeline
    route: Route
    output: Output
    counts: OutputCounts
    state: Any  # what the output resumes with
    is_last: bool = False  # every other output is lost, so the run depends on this one

    @property
    def name(self) -> str:
        return self.output.spec.name

    @property
    def is_required(self) -> bool:
        return self.output.spec.required or self.is_last

    @property
    def is_given_up(self) -> bool:
        return self.counts.error is not None and not self.is_required

    def prepare(self, piece: Batch) -> Batch:
        """This output's messages for a paced piece, and in `failures` those that it cannot take."""
        if piece.subjects is not None and self.output.spec.is_nats:
            require_named_server(self.output.context.job)
        batch = self.route.prepare(piece.for_one_output())
        return self.pipeline.after_routing(
            batch.without(self.output.screen(batch)) if batch else batch, piece
        )


def require_named_server(job: Job) -> None:
    if not (job.server or job.local or job.context):
        raise JobError(
            "these messages carry live subjects, so name their destination: --server, --context or --local",
            "server",
        )


def make_destinations(
    plan: Plan,
    shared: OutputContext,
    saved: Checkpoint | None,
    lose: Callable[[Destination, DestinationError], None],
) -> list[Destination]:
    """One for each output of the plan. Raises JobError."""
    destinations: list[Destination] = []
    subjects = [_subjects(plan, spec, route) for spec, route in zip(plan.specs, plan.routes, strict=True)]
    for number, (spec, route) in enumerate(zip(plan.specs, plan.routes, strict=True)):
        if spec.is_nats and plan.timeline.has_own_subjects:
            require_named_server(plan.job)
            _check_remap(plan, route)
            _check_feedback(plan, route, shared)
        sharing = [at for at, other in enumerate(plan.specs) if at == number or _share_a_stream(spec, other)]
        context = replace(
            shared,
            fail=partial(lambda number, error: lose(destinations[number], error), number),
            subjects=widest([subject for at in sharing for subject in subjects[at]]),
            saved=saved and saved.outputs.get(spec.name),
            sole_output=sum(other.is_nats for other in plan.specs) == 1,
        )
        output = _make_output(plan, spec, context)
        counts = saved.summary.outputs.get(spec.name) if saved and not plan.job.dry_run else None
        counts = structs.replace(counts or OutputCounts(), error=None)
        destinations.append(Destination(number, plan.pipeline, route, output, counts, context.saved))
    if plan.job.key is not None and plan.job.capture and not plan.timeline.traits.is_live:
        _check_key(plan, next(one.route for one in destinations if one.output.spec.is_nats))
    return destinations


def _make_output(plan: Plan, spec: OutputSpec, context: OutputContext) -> Output:
    output: Output
    if spec.traits.calls_function and plan.function is not None:
        from replay_console.core.outputs.function import FunctionOutput

        output = FunctionOutput(spec, context, plan.function)
    elif plan.job.request and spec.is_nats:
        from replay_console.core.observing.requests import RequestOutput

        output = RequestOutput(spec, context)
    else:
        output = load_plugin("outputs", spec.type)(spec, context)
    return DryOutput(output) if plan.job.dry_run else output


def _share_a_stream(one: OutputSpec, other: OutputSpec) -> bool:
    return one.create_stream is not None and one.create_stream == other.create_stream


def _check_key(plan: Plan, route: Route) -> None:
    """With a mistyped key, nothing would count as unanswered."""
    from replay_console.core.observing.pairing import key_fields, keys_of

    field, has_messages = key_fields(plan.job.key or "")[0], False
    with plan.looking_ahead() as records:
        for batch in filter(None, map(route.prepare, filter(None, plan.pipeline.apply(records)))):
            if any(keys_of(field, batch.documents)):
                return
            has_messages = True
    if has_messages:
        raise JobError(f"--key {field.name}: no message has that field", "key")


def _check_remap(plan: Plan, route: Route) -> None:
    """A mistyped rule would leave a capture on its live subjects."""
    if not plan.job.remap:
        return
    if (patterns := plan.timeline.source.subject_patterns()) is not None:
        has_match = bool(route.destinations_of(patterns))
    else:
        with plan.looking_ahead() as batches:
            has_match = any(route.remaps(batch.subjects or ()) for batch in batches)
    if not (has_match or (plan.timeline.traits.is_endless and patterns is None)):
        raise JobError(f"no subject of the source matches --remap {plan.job.remap[0]}", "remap")


def _check_feedback(plan: Plan, route: Route, shared: OutputContext) -> None:
    job, source = plan.job, plan.timeline.source
    if job.dry_run or not source.is_fed_by(route.destinations_of(source.subject_patterns() or [">"])):
        return
    if source.traits.is_endless or job.loop:
        raise JobError(
            f"the job would feed {job.paths[0]} its own messages for ever; send them to another server, "
            "or to other subjects with --remap or --subject",
            "loop" if job.loop else "follow",
        )
    shared.note(Note(f"These messages will be stored in {job.paths[0]} again.", warning=True))


def _subjects(plan: Plan, spec: OutputSpec, route: Route) -> list[str]:
    """What it sends to. Only reading a capture tells its subjects; a new stream needs them all."""
    if spec.is_nats and spec.subject is None and plan.may_be_piped_capture:
        return []
    if not (spec.is_nats and spec.subject is None and plan.timeline.has_own_subjects):
        return route.subjects
    patterns = plan.timeline.source.subject_patterns()
    if patterns is not None and (spec.create_stream or plan.timeline.traits.is_endless):
        return route.destinations_of(patterns)
    found: list[str] = []
    with plan.looking_ahead() as batches:
        for batch in filter(None, batches):
            found = few({*found, *(one.decode() for one in set(route.prepare(batch).subjects or ()) if one)})
            if spec.create_stream is None:
                break
    return found or route.destinations_of(patterns or [])
