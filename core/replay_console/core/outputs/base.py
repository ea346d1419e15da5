"""The interface of an output."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar

from msgspec.structs import replace

from replay_console.core.batch import Batch
from replay_console.core.errors import DestinationError
from replay_console.core.events import Note
from replay_console.core.job.model import Job, OutputSpec
from replay_console.core.job.ports import Traits
from replay_console.core.job.secrets import Secrets


@dataclass(slots=True)
class Delivery:
    """One batch on its way through one output, which records here what became of it."""

    batch: Batch
    id_prefix: bytes
    on_done: Callable[[], None]
    sent: int = 0  # the first `sent` messages left us; of those, the unanswered count as unconfirmed
    answered: int = 0  # the first `answered` messages are confirmed, or else are in `refused`
    refused: dict[int, str] = field(default_factory=dict)  # by index: failed for good, and why
    state: Any = None
    done: bool = False

    def ids(self) -> list[bytes]:
        """An id for each message: the same when it is resent or resumed, and never otherwise."""
        batch = self.batch
        first = batch.origins[0]
        if batch.parts is None and isinstance(batch.ordinals, range):  # so all from one file
            pattern = b"%b.%x.%%x" % (self.id_prefix, first.file)
            return [pattern % ordinal for ordinal in batch.lasting_numbers]
        rows = zip(batch.origins, batch.lasting_numbers, batch.parts or [b""] * len(batch), strict=True)
        return [
            b"%b.%x.%x%b" % (self.id_prefix, origin.file, ordinal, part) for origin, ordinal, part in rows
        ]

    def finish(self, state: Any = None) -> None:
        """Every message is answered. `state`, in plain JSON values, is what a run resuming here is given."""
        self.sent = self.answered = len(self.batch)
        self.state, self.done = state, True
        self.on_done()


@dataclass
class OutputContext:
    """What an output is given by its run."""

    job: Job  # with no login in any URL
    secrets: Secrets
    note: Callable[[Note], None]
    fail: Callable[[DestinationError], None]  # for failures that a background task meets
    subjects: list[str] = field(default_factory=list)  # covers all that it may be sent, with wildcards
    saved: Any = None  # the state in the checkpoint, when the run resumes
    sole_output: bool = True  # no other output of the job publishes to NATS


class Output(ABC):
    """Lives on the engine's event loop, which it must never block. Any coroutine may be cancelled."""

    traits: ClassVar[Traits] = Traits()
    connection = "connected"  # or "reconnecting"
    most_rows = sys.maxsize  # in one delivery; a slow output lowers it, so that controls act at once
    resent = 0
    late = 0  # messages that were stored out of order
    evicted = 0  # messages that were confirmed, and then removed by the destination's limits
    gaps = 0  # times that it may have dropped confirmed messages, with no way to count them

    def __init__(self, spec: OutputSpec, context: OutputContext) -> None:
        """Check the spec and raise JobError. Changes nothing and connects nowhere."""
        self.spec = spec
        self.context = context

    def describe(self) -> str:
        """Where it sends, for people, with no secret."""
        return self.spec.name

    def use_server(self, url: str) -> None:
        """With --local, this is called before `open`, once the private server runs."""
        self.context.job = replace(self.context.job, server=url)

    async def open(self) -> Any:
        """Get ready, and return the state to resume with if nothing is ever confirmed.

        Raises DestinationError or JobError.
        """
        return None

    def screen(self, batch: Batch) -> Mapping[int, str]:
        """By index, the messages that it can tell in advance will fail, and why. They are not sent."""
        return {}

    @abstractmethod
    async def send(self, delivery: Delivery) -> None:
        """Take a batch that is not empty, and finish the delivery once it is confirmed, now or later.

        Waits while too many bytes are in flight. Raises DestinationError.
        """

    async def sync(self) -> None:  # noqa: B027
        """Make the finished deliveries survive a power cut. It is called before each checkpoint."""

    async def after_last_message(self) -> None:  # noqa: B027
        """Everything is answered: check that the destination still has it. Raises DestinationError."""

    def state_at_end(self, state: Any) -> Any:
        """Nothing more will be sent. Return what the last checkpoint should hold in place of `state`."""
        return state

    async def close(self) -> None:  # noqa: B027
        """Release everything, promptly. It is also called after a failure, even one in `open`."""
