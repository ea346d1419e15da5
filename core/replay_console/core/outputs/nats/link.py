"""What both NATS outputs share: a connection that is watched, and replaced after any trouble.

There is one way to recover, whatever went wrong: stop sending, read the answers that are on their way,
connect again, and resend all that is unconfirmed.
"""

import asyncio
import time
from abc import abstractmethod
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from replay_console.core.batch import Batch
from replay_console.core.errors import DestinationError, JobError
from replay_console.core.events import Note
from replay_console.core.job.model import DEFAULT_SUBJECT, OutputSpec
from replay_console.core.nats.client import Client
from replay_console.core.nats.connection import Connection
from replay_console.core.nats.errors import Refused, Unavailable
from replay_console.core.nats.settings import ConnectionSettings
from replay_console.core.outputs.base import Delivery, Output, OutputContext
from replay_console.core.outputs.nats.frames import Framer, oversized

MOST_BYTES = 4 * 1024 * 1024  # in flight

_CONTROL_LINE = 4096
_TICK = 0.1
_REPEAT_AFTER = 5.0


class LinkedOutput(Output):
    patience = 10.0  # seconds without a confirmation, before the connection is given up
    silence = "the server does not answer"
    line_reserve = 24  # bytes that a PUB line holds beside its subject

    def __init__(self, spec: OutputSpec, context: OutputContext) -> None:
        super().__init__(spec, context)
        self.settings = ConnectionSettings.of(context.job, context.secrets)
        self.client = Client(self.settings, context.job.retry_for, self._report_outage)
        self.framer = Framer((spec.subject or DEFAULT_SUBJECT).encode())
        self.trouble: DestinationError | None = None  # nothing is sent while there is any
        self.changed = asyncio.Event()  # set it when what `wait_until` waits for may have happened
        self._link: Connection | None = None
        self._running: asyncio.Task[None] | None = None
        self._failure: DestinationError | JobError | None = None
        self._silent_for = 0.0
        self._has_read = False
        self._told: dict[str, float] = {}

    # What a subclass provides.

    async def prepare(self, connection: Connection) -> None:
        """Get each new connection ready, before anything is sent on it."""

    @abstractmethod
    def take(self, delivery: Delivery) -> None:
        """Queue the delivery."""

    @abstractmethod
    def write_queued(self) -> None:
        """Write what is queued, as far as there is room and no trouble. It is called after each read."""

    @abstractmethod
    def rewind(self) -> None:
        """The connection is new: queue again all that is unconfirmed."""

    @abstractmethod
    def is_backed_up(self) -> bool:
        """Whether something is queued and not yet written."""

    @abstractmethod
    def unconfirmed(self) -> Iterable[Delivery]:
        """The deliveries that are not finished, oldest first."""

    def on_silence(self) -> None:
        """Nothing has been confirmed for too long."""
        self.interrupt(Unavailable(self.silence))

    # The output.

    def describe(self) -> str:
        return self.settings.describe()

    def use_server(self, url: str) -> None:
        super().use_server(url)
        self.settings = self.client.settings = ConnectionSettings.of(self.context.job, self.context.secrets)

    async def open(self) -> Any:
        self._running = asyncio.create_task(self._run())
        await self.wait_until(lambda: self._link is not None)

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
        self.write_queued()
        await self.wait_until(lambda: not self.is_backed_up())

    async def close(self) -> None:
        if self._running is not None:
            self._running.cancel()
            await asyncio.wait([self._running])

    # What a subclass uses.

    @property
    def max_payload(self) -> int:
        assert self._link is not None
        return self._link.max_payload

    def write(self, frames: bytes, on_pong: Callable[[], None] | None = None) -> None:
        assert self._link is not None
        self._link.write(frames, on_pong)

    def progressed(self) -> None:
        """The oldest unconfirmed message was answered."""
        self._silent_for = 0.0
        self.client.mark_working()
        self.changed.set()

    def interrupt(self, cause: DestinationError) -> None:
        """Stop sending. If the first cause is Unavailable we recover; any other ends the run."""
        self.trouble = self.trouble or cause

    async def wait_until(self, condition: Callable[[], bool]) -> None:
        while self._failure is None and not condition():
            self.changed.clear()
            await self.changed.wait()
        if self._failure is not None:
            raise self._failure

    # The connection.

    async def _run(self) -> None:
        try:
            await self.client.run(self._send_until_trouble)
        except (DestinationError, JobError) as error:
            self._failure = error
            if self._link is not None:  # mid-run, even a credentials file that has vanished is exit 3
                self._failure = self.trouble = DestinationError(str(error))
                self.context.fail(self._failure)
            self.changed.set()

    async def _send_until_trouble(self, connection: Connection) -> None:
        await self.prepare(connection)
        await connection.flush()
        connection.on_read, connection.on_failure = self._on_read, self._on_failure
        self._link, self.trouble, self._silent_for = connection, connection.failure, 0.0
        self.rewind()
        self.write_queued()
        self.changed.set()
        if not self._is_waiting():
            self.client.mark_working()
        patience = min(self.patience, max(self.client.retry_seconds, 2))
        while self.trouble is None:  # counts ticks, so that a pause of our own is not blamed on the server
            await asyncio.sleep(_TICK)
            self._silent_for = self._silent_for + _TICK if self._is_waiting() else 0.0
            if self._silent_for > patience:
                self.on_silence()
        while self._has_read:
            self._has_read = False
            await asyncio.sleep(_TICK)
        raise self.trouble

    def _on_read(self) -> None:
        self._has_read = True
        self.write_queued()

    def _on_failure(self, failure: DestinationError) -> None:
        self.interrupt(failure)
        if isinstance(failure, Refused):
            self.trouble = failure
            for delivery in self.unconfirmed():
                subjects = self.framer.subjects(delivery.batch)
                for index in range(delivery.answered, delivery.sent):
                    if b'Publish to "%b"' % subjects[index] in failure.reason.encode():
                        delivery.refused[index] = failure.reason

    def _is_waiting(self) -> bool:
        return any(True for _ in self.unconfirmed())

    def _report_outage(self, cause: Unavailable | None) -> None:
        """A stream that is nearly full interrupts us several times a second; that is reported once."""
        self.connection = "connected" if cause is None else "reconnecting"
        text = "connected again" if cause is None else f"{cause}; retrying for {self.context.job.retry_for}"
        now = time.monotonic()
        if now - self._told.get(text, -_REPEAT_AFTER) >= _REPEAT_AFTER:
            self.context.note(Note(f"{self.settings.describe()}: {text}.", warning=cause is not None))
        self._told[text] = now
