"""A live subscription that shows what really arrives, without ever slowing the replay.

The server is told how many messages it may send us, and the allowance is topped up on every tick. A quiet
subject never uses it up, so all of it is seen. A busy one does, and is then sampled in short bursts.
"""

import asyncio
import re
from collections import deque
from contextlib import suppress
from datetime import datetime
from typing import TYPE_CHECKING, NamedTuple

from replay_console.core import (
    DEFAULT_SUBJECT,
    DestinationError,
    Job,
    JobError,
    ReplayError,
    Route,
    output_specs,
)
from replay_console.gui.model.archive_info import ArchiveInfo
from replay_console.gui.model.connections import Connections, connection_of
from replay_console.gui.model.latest_task import LatestTask
from replay_console.gui.model.signal import Signal
from replay_console.gui.processes.engine import SHOWN_BYTES

if TYPE_CHECKING:
    from nats.aio.client import Client
    from nats.aio.msg import Msg
    from nats.aio.subscription import Subscription

TICK = 0.25  # seconds
ALLOWANCE, ALLOWANCE_BYTES = 250, 1_000_000  # for each tick
BURST, REST = 25, 1.0  # while sampling: messages, and seconds between bursts
RETRY = 2.0


class Arrival(NamedTuple):
    time: datetime
    subject: str
    headers: dict[str, str]
    data: bytes
    size: int


class Monitor:
    def __init__(self, connections: Connections, archive: ArchiveInfo) -> None:
        self._connections, self._archive = connections, archive
        self._listening = LatestTask()
        self._target: tuple[dict[str, object], list[str]] | None = None
        self._is_settled = asyncio.Event()
        self.chosen_subject = ""
        self.subjects: list[str] = []
        self.arrivals: deque[Arrival] = deque(maxlen=1000)
        self.seen = 0
        self.is_connected = self.is_sampling = False
        self.error: str | None = None
        self.changed = Signal()

    @property
    def is_on(self) -> bool:
        return self._target is not None

    def subjects_for(self, job: Job) -> list[str]:
        """The chosen subject, or else all that the job may publish to."""
        if self.chosen_subject:
            return [self.chosen_subject]
        subjects: set[str] = set()
        with suppress(JobError):
            for spec in filter(lambda spec: spec.is_nats, output_specs(job)):
                subjects.update(Route(spec, job).subjects if spec.subject else self._own_subjects(spec.name))
        return sorted(subjects) or [DEFAULT_SUBJECT]

    def listen(self, job: Job) -> None:
        self.subjects = self.subjects_for(job)
        if (target := (connection_of(job), self.subjects)) != self._target:
            self._target = target
            self._listening.start(self._keep_listening(job, self.subjects))
            self._set_state(is_connected=False)

    async def ready(self) -> None:
        """Give the subscription a moment, so that it hears a run's first message."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self._is_settled.wait(), RETRY)

    def stop(self) -> None:
        self._target = None
        self._listening.cancel()
        self._set_state(is_connected=False)

    def clear(self) -> None:
        self.arrivals.clear()
        self.seen = 0
        self.changed.emit()

    def _own_subjects(self, output: str) -> set[str]:
        """A capture brings its own subjects; the preview shows their families."""
        messages = self._archive.preview.messages if self._archive.preview else []
        own = {message.subject or "" for message in messages if message.output == output} - {DEFAULT_SUBJECT}
        return {re.sub(r"\..*", ".>", subject) for subject in own} or {DEFAULT_SUBJECT}

    async def _keep_listening(self, job: Job, subjects: list[str]) -> None:
        while True:
            try:
                async with self._connections.client(job, self._heard) as client:
                    await self._listen(client, subjects)
            except ReplayError as error:
                self._set_state(is_connected=False, error=str(error))
            await asyncio.sleep(RETRY)

    async def _listen(self, client: "Client", subjects: list[str]) -> None:
        from nats.errors import Error

        taps = [asyncio.ensure_future(self._tap(client, subject)) for subject in subjects]
        try:
            await asyncio.sleep(0)
            await client.flush()
            self._set_state(is_connected=True, error=self.error if client.last_error else None)
            await asyncio.gather(*taps)
        except (Error, OSError) as error:
            raise DestinationError(str(error).removeprefix("nats: ")) from None
        finally:
            for tap in taps:
                tap.cancel()

    async def _tap(self, client: "Client", subject: str) -> None:
        while True:
            await self._use_up(client, await client.subscribe(subject, cb=self._arrived))
            self.is_sampling = True
            self.changed.emit()
            await asyncio.sleep(REST)

    async def _use_up(self, client: "Client", subscription: "Subscription") -> None:
        """Top up the allowance on every tick, until the messages outrun it."""
        limits = deque([self._allowance(BURST if self.is_sampling else ALLOWANCE)], maxlen=8)
        await subscription.unsubscribe(limit=limits[-1])
        while not client.is_closed:
            before = subscription.delivered
            await asyncio.sleep(TICK)
            delivered = subscription.delivered
            # Stuck at an earlier limit: the server had ended the subscription before a top-up reached it.
            if delivered >= limits[-1] or (delivered == before and delivered in limits):
                return
            if delivered > before or self.is_sampling:
                self.is_sampling = False
                limits.append(delivered + self._allowance(ALLOWANCE))
                await subscription.unsubscribe(limit=limits[-1])
                self.changed.emit()
        raise DestinationError("the connection was lost")

    def _allowance(self, most: int) -> int:
        size = self.arrivals[-1].size if self.arrivals else 0
        return max(2, min(most, ALLOWANCE_BYTES // (size + 1)))

    async def _arrived(self, message: "Msg") -> None:
        data, headers = message.data, message.headers or {}
        self.arrivals.append(Arrival(datetime.now(), message.subject, headers, data[:SHOWN_BYTES], len(data)))
        self.seen += 1

    async def _heard(self, error: Exception) -> None:
        self._set_state(is_connected=self.is_connected, error=str(error).removeprefix("nats: "))

    def _set_state(self, *, is_connected: bool, error: str | None = None) -> None:
        self.is_connected, self.is_sampling, self.error = is_connected, False, error
        if is_connected or error:
            self._is_settled.set()
        else:
            self._is_settled.clear()
        self.changed.emit()
