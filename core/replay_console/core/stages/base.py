"""The interface of a stage."""

from collections.abc import Iterator

from replay_console.core.batch import Batch
from replay_console.core.job.model import Job
from replay_console.core.system.workers import Workers


class Stage:
    """One step between the timeline and the outputs. It overrides one or more of the methods.

    It drops, repeats and reorders rows only through the methods of Batch for that, and from any cursor it
    gives the same messages each time, however the records are divided into batches.
    """

    needs_times: str | None = None  # the option to blame if the records have no times
    holds_records = False  # a message may wait for records that come later
    order_may_change = False  # the source's trait of that name; the pipeline sets it

    def __init__(self, job: Job) -> None:
        """Check the options, and raise JobError."""

    def apply(self, batches: Iterator[Batch], workers: Workers) -> Iterator[Batch]:
        """Change one pass, before it is paced. It runs on the thread that reads ahead."""
        return batches

    def at_send(self, batch: Batch, now: int) -> Batch:
        """Change messages that are due. `now` is the wall clock, in nanoseconds."""
        return batch

    def after_routing(self, routed: Batch, piece: Batch) -> Batch:
        """Change what one output has made of `piece`, once it has checked those messages."""
        return routed
