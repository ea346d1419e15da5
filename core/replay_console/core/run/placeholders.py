"""Tells a mistyped `{@name}` from a field such as `@timestamp` or an XML attribute, by looking at records."""

from collections.abc import Iterable, Iterator
from itertools import islice

from replay_console.core.batch import Batch
from replay_console.core.batch.fields import Field
from replay_console.core.errors import JobError
from replay_console.core.routing.template import BUILT_IN_NAMES
from replay_console.core.run.plan import Plan

_MOST_BATCHES = 32


def first_messages(plan: Plan) -> Iterator[Batch]:
    with plan.looking_ahead() as records:
        readable = (batch.readable() for batch in islice(records, _MOST_BATCHES))
        yield from islice(plan.pipeline.apply(readable), _MOST_BATCHES)


def check_placeholders(plan: Plan, batches: Iterable[Batch]) -> None:
    """Raises JobError for a name that is neither built in nor in any of these messages."""
    unseen = {(route, name): field for route in plan.routes for name, field in route.at_fields.items()}
    reached = set()
    for batch in filter(None, batches) if unseen else ():
        for route, name in list(unseen):
            if shaped := route.shape(batch):
                reached.add(route)
                if Field(name).joined(shaped.documents).strip(b"\0"):
                    del unseen[route, name]
        if not unseen:
            return
    for (route, name), field in unseen.items():
        if route in reached:
            built_in = ", ".join(f"{{{one}}}" for one in BUILT_IN_NAMES)
            raise JobError(
                f"{{{name}}} is not one of {built_in}, and the first records have no such field; "
                f"if only later ones do, give a default, as in {{{name}|none}}",
                field,
            )
