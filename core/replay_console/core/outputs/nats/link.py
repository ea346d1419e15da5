"""What both NATS outputs share: one connection that is watched, and replaced after any trouble.

There is one way to recover, whatever went wrong: stop sending, hear out the answers that are on their way,
connect anew, and send again all that is unconfirmed.
"""

import asyncio
import re
import time
from abc import abstractmethod
from collections.abc import Iterable, Mapping
from typing import Any

from nats.aio.client import Client

from replay_console.core.batch import Batch
from replay_console.core.errors import DestinationError, JobError
from replay_console.core.events import Note
from replay_console.core.job.model import DEFAULT_SUBJECT, OutputSpec
from replay_console.core.nats.connection import Unavailable, connect
from replay_console.core.nats.protocol import Inbound
from replay_console.core.nats.settings import ConnectionSettings
from replay_console.core.nats.wire import Wire, abandon
from replay_console.core.outputs.base import Delivery, Output, OutputContext
from replay_console.core.outputs.nats.frames import Framer, oversized
from replay_console.core.system.units import SECOND, parse_duration

MOST_BYTES = 4 * 1024 * 1024  # in flight

_CONTROL_LINE = 4096
_TICK = 0.1
_LONGEST_BACKOFF = 1.0
_REPEAT_AFTER = 5.0
_REFUSAL = re.compile("permissions violation|maximum (payload|control line)|invalid", re.IGNORECASE)


class LinkedOutput(Output, Inbound):
    patience = 10.0  # seconds without a confirmation, before the connection is given up
    silence = "the server does not answer"
    line_reserve = 24  # what a PUB line holds beside its subject

    def __init__(self, spec: OutputSpec, context: OutputContext) -> None:
        super().__init__(spec, context)
        self.settings = ConnectionSettings.of(context.job, context.secrets)
        self.framer = Framer((spec.subject or DEFAULT_SUBJECT).encode())
        self.max_payload = 0
        self.trouble: DestinationError | None = None  # nothing is sent while there is any
        self._retry_for = parse_duration(context.job.retry_for, "retry_for") / SECOND
        self._wire: Wire | None = None
        self.discovered: list[str] = []  # the other servers of the cluster
        self._keeper: asyncio.Task[None] | None = None
        self._moved = asyncio.Event()
        self._failure: DestinationError | None = None
        self._lost_at: float | None = None  # an outage lasts until something is confirmed again
        self._silent_for = 0.0
        self._is_hearing = False
        self._told: dict[str, float] = {}

    # What a subclass provides.

    async def prepare(self, client: Client) -> None:
        """Use each new connection through nats-py, before it becomes a wire."""

    @abstractmethod
    def take(self, delivery: Delivery) -> None:
        """Queue the delivery."""

    @abstractmethod
    def pump(self) -> None:
        """Write what is queued, as far as there is room and no trouble."""

    @abstractmethod
    def rewind(self) -> None:
        """The connection is new: queue again all that is unconfirmed."""

    @abstractmethod
    def is_backed_up(self) -> bool:
        """Something is queued and not yet written."""

    @abstractmethod
    def unconfirmed(self) -> Iterable[Delivery]:
        """The deliveries that are not finished, oldest first."""

    # The output.

    def describe(self) -> str:
        return self.settings.describe()

    async def open(self) -> Any:
        await self._connect()
        self._keeper = asyncio.create_task(self._keep_connected())

    def screen(self, batch: Batch) -> Mapping[int, str]:
        errors = oversized(batch, batch.headers, self.max_payload, "the server's max_payload")
        longest = _CONTROL_LINE - self.line_reserve
        if max(map(len, self.framer.distinct_subjects(batch))) > longest:
            for index, subject in enumerate(self.framer.subjects(batch)):
                if len(subject) > longest:
                    errors[index] = f"the subject is {len(subject):,} bytes; at most {longest:,} fit"
        return errors

    async def send(self, delivery: Delivery) -> None:
        self.take(delivery)
        self.pump()
        while self.is_backed_up() and self._failure is None:
            self._moved.clear()
            await self._moved.wait()
        if self._failure is not None:
            raise self._failure

    async def close(self) -> None:
        self._hang_up()
        if self._keeper is not None:
            self._keeper.cancel()
            await asyncio.wait([self._keeper])

    # The connection.

    def write(self, frames: bytes) -> None:
        if self._wire is not None:
            self._wire.write(frames)

    def progressed(self) -> None:
        """The oldest unconfirmed message was answered."""
        self._silent_for = 0.0
        self._end_outage()
        self._moved.set()

    def interrupt(self, cause: DestinationError) -> None:
        """Stop sending. If the first cause is Unavailable we recover; any other ends the run."""
        self.trouble = self.trouble or cause

    def on_error(self, text: str) -> None:
        if self._wire is None:  # the first error says it all, and thousands may follow it
            return
        self._hang_up()  # no PONG after an error may confirm anything
        if not _REFUSAL.search(text):
            self.interrupt(Unavailable(f"the server said: {text}"))
            return
        for delivery in self.unconfirmed():
            subjects = self.framer.subjects(delivery.batch)
            for index in range(delivery.answered, delivery.sent):
                if b'Publish to "%b"' % subjects[index] in text.encode():
                    delivery.refused[index] = text
        self.trouble = DestinationError(f"{self.settings.describe()} refused us: {text}")

    def _hear(self, data: bytes) -> None:
        self._is_hearing = True
        self.feed(data)

    def _hang_up(self) -> None:
        wire, self._wire = self._wire, None
        if wire is not None:
            wire.close()

    async def _connect(self) -> None:
        client = await connect(self.settings, discovered=self.discovered)
        self.discovered = [url.geturl() for url in client.discovered_servers] or self.discovered
        self.max_payload = client.max_payload
        try:
            await self.prepare(client)
        except BaseException:
            abandon(client)
            raise
        self.forget_unread()
        self._wire = Wire(client, self._hear, lambda: self.interrupt(Unavailable("the connection was lost")))
        self.trouble, self._silent_for = None, 0.0
        self.rewind()
        self.pump()
        self._moved.set()

    async def _keep_connected(self) -> None:
        try:
            while True:
                await self._recover(await self._next_trouble())
        except (DestinationError, JobError) as error:  # a credentials file may vanish mid-run
            self._failure = self.trouble = DestinationError(str(error))
            self._moved.set()
            self.context.fail(self._failure)

    async def _next_trouble(self) -> DestinationError:
        patience = min(self.patience, max(self._retry_for, 2))
        while self.trouble is None:  # counts ticks, so that a pause of our own is not taken for the server's
            await asyncio.sleep(_TICK)
            self._silent_for = self._silent_for + _TICK if self._is_waiting() else 0.0
            if self._silent_for > patience:
                self.interrupt(Unavailable(self.silence))
        while self._is_hearing:
            self._is_hearing = False
            await asyncio.sleep(_TICK)
        self._hang_up()
        return self.trouble

    async def _recover(self, cause: DestinationError) -> None:
        while isinstance(cause, Unavailable):
            if self._lost_at is None:
                self._lost_at, self.connection = time.monotonic(), "reconnecting"
                self._tell(f"{cause}; retrying for {self.context.job.retry_for}", warning=True)
            elif (lost_for := time.monotonic() - self._lost_at) >= self._retry_for:
                raise DestinationError(f"gave up after {self.context.job.retry_for}: {cause}")
            else:
                await asyncio.sleep(min(_TICK + lost_for / 10, _LONGEST_BACKOFF))
            try:
                await self._connect()
            except DestinationError as error:
                cause = error
            else:
                if not self._is_waiting():
                    self._end_outage()
                return
        raise cause

    def _is_waiting(self) -> bool:
        return any(True for _ in self.unconfirmed())

    def _end_outage(self) -> None:
        if self._lost_at is not None:
            self._lost_at, self.connection = None, "connected"
            self._tell("connected again")

    def _tell(self, text: str, *, warning: bool = False) -> None:
        """A stream that hovers around full interrupts us several times a second; that is said once."""
        now = time.monotonic()
        if now - self._told.get(text, -_REPEAT_AFTER) >= _REPEAT_AFTER:
            self.context.note(Note(f"{self.settings.describe()}: {text}.", warning))
        self._told[text] = now
