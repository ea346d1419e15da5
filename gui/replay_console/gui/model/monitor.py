"""A live subscription that shows what really arrives, without ever slowing the replay.

The server is told how many messages it may send us, and the allowance is topped up on every tick. A quiet
subject never uses it up, so all of it is seen. A busy one does, and is then sampled in short bursts.
"""

import asyncio
import re
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from functools import partial
from itertools import takewhile
from operator import attrgetter
from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import replace

from replay_console.core import (
    DEFAULT_SUBJECT,
    Job,
    JobError,
    OutputSpec,
    ReplayError,
    Route,
    intersections,
    output_specs,
)
from replay_console.gui.model.archive_info import ArchiveInfo
from replay_console.gui.model.connections import Connections, connection_of
from replay_console.gui.model.latest_task import LatestTask
from replay_console.gui.model.signal import Signal
from replay_console.gui.processes.engine import SHOWN_BYTES

if TYPE_CHECKING:
    from replay_console.core import Connection, Messages, Subscription

TICK = 0.25  # seconds
ALLOWANCE, ALLOWANCE_BYTES = 250, 1_000_000  # for each tick
BURST, REST = 25, 1.0  # while sampling: messages, and seconds between bursts
RETRY = 2.0


class Arrival(NamedTuple):
    time: datetime
    subject: str
    headers: list[tuple[str, str]]
    data: bytes
    size: int


class Gap(NamedTuple):
    """A time in which the monitor had no connection, and so missed whatever was sent."""

    time: datetime
    end: datetime | None  # None while it lasts


class Monitor:
    def __init__(self, connections: Connections, archive: ArchiveInfo) -> None:
        self._connections, self._archive = connections, archive
        self._listening = LatestTask()
        self._target: tuple[dict[str, object], list[str]] | None = None
        self._is_settled = asyncio.Event()
        self.chosen_subject = ""
        self.subjects: list[str] = []
        self.arrivals: deque[Arrival] = deque(maxlen=1000)
        self.gaps: deque[Gap] = deque(maxlen=1000)
        self.seen = 0
        self.is_connected = self.is_sampling = False
        self.error: str | None = None
        self.changed = Signal()

    @property
    def is_on(self) -> bool:
        return self._target is not None

    @property
    def newest_first(self) -> list[Arrival | Gap]:
        oldest = self.arrivals[0].time if len(self.arrivals) == self.arrivals.maxlen else datetime.min
        rows: list[Arrival | Gap] = [*self.arrivals, *(gap for gap in self.gaps if gap.time >= oldest)]
        return sorted(rows, key=attrgetter("time"))[::-1]

    def subjects_for(self, job: Job) -> list[str]:
        """The chosen subject, else all that the job may publish to. With no source, every subject."""
        if self.chosen_subject:
            return [self.chosen_subject]
        if not job.paths and not job.subject:
            return [">"]
        subjects: set[str] = set()
        with suppress(JobError):
            for spec in filter(lambda spec: spec.is_nats, output_specs(job)):
                subjects.update(Route(spec, job).subjects if spec.subject else self._own_subjects(job, spec))
        # A subject that another one covers would be shown twice.
        return intersections(sorted(subjects), [">"]) or [DEFAULT_SUBJECT]

    def listens_to_server_of(self, job: Job) -> bool:
        return self._target is not None and self._target[0] == connection_of(job)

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
        self.gaps.clear()
        self.seen = 0
        self.changed.emit()

    def _own_subjects(self, job: Job, output: OutputSpec) -> set[str]:
        """A capture brings its own subjects. Listen to all that begin like those of its first messages."""
        own = set(self._archive.subjects(job, output)) - {DEFAULT_SUBJECT}
        return {re.sub(r"\..*", ".>", subject) for subject in own} or {DEFAULT_SUBJECT}

    async def _keep_listening(self, job: Job, subjects: list[str]) -> None:
        from replay_console.core import MONITOR_NAME, Client

        while True:  # the client outlasts an outage; this also outlasts a refusal, or no server at the start
            try:
                # By this name the engine knows not to count the monitor as a listener.
                settings = replace(await self._connections.settings(job), client_name=MONITOR_NAME)
                client = Client(settings, job.retry_for, self._on_outage)
                await client.run(partial(self._listen, subjects, client.mark_working))
            except ReplayError as error:
                self._on_outage(error)
            await asyncio.sleep(RETRY)

    async def _listen(
        self, subjects: list[str], on_ready: Callable[[], None], connection: "Connection"
    ) -> None:
        firsts = [self._subscribe(connection, subject, ALLOWANCE) for subject in subjects]
        await connection.flush()
        on_ready()
        self._set_state(is_connected=True)
        await asyncio.gather(*map(partial(self._sample, connection), subjects, firsts))

    def _subscribe(self, connection: "Connection", subject: str, most: int) -> tuple["Subscription", int]:
        # Subjects such as a.* and *.b overlap. The first of them shows the messages that fit both.
        shown_elsewhere = intersections(takewhile(subject.__ne__, self.subjects), [subject])
        subscription = connection.subscribe([subject], partial(self._arrived, shown_elsewhere))
        limit = self._allowance(most)
        subscription.end_after(limit)
        return subscription, limit

    async def _sample(
        self, connection: "Connection", subject: str, first: tuple["Subscription", int]
    ) -> None:
        await self._use_up(connection, *first)
        while True:
            self.is_sampling = True
            self.changed.emit()
            await connection.wait(timeout=REST)
            await self._use_up(connection, *self._subscribe(connection, subject, BURST))

    async def _use_up(self, connection: "Connection", subscription: "Subscription", limit: int) -> None:
        """Top up the allowance on every tick, until the messages outrun it."""
        limits, delivered = deque([limit], maxlen=8), 0
        while True:
            await connection.wait(timeout=TICK)
            before, delivered = delivered, subscription.delivered
            # Stuck at an earlier limit: the server had ended the subscription before a top-up reached it.
            if delivered >= limits[-1] or (delivered == before and delivered in limits):
                return subscription.close()
            if delivered > before or self.is_sampling:
                self.is_sampling = False
                limits.append(delivered + self._allowance(ALLOWANCE))
                subscription.end_after(limits[-1])
                self.changed.emit()

    def _allowance(self, most: int) -> int:
        size = self.arrivals[-1].size if self.arrivals else 0
        return max(2, min(most, ALLOWANCE_BYTES // (size + 1)))

    def _arrived(self, shown_elsewhere: list[str], messages: "Messages") -> None:
        now = datetime.now()
        for message in messages:
            subject, data = message.subject.decode(errors="replace"), message.payload
            if shown_elsewhere and intersections([subject], shown_elsewhere):
                continue
            self.arrivals.append(Arrival(now, subject, message.header_pairs(), data[:SHOWN_BYTES], len(data)))
            self.seen += 1

    def _on_outage(self, cause: ReplayError | None) -> None:
        if cause is not None:
            if self.is_connected:
                self.gaps.append(Gap(datetime.now(), None))
            self._set_state(is_connected=False, error=str(cause))

    def _set_state(self, *, is_connected: bool, error: str | None = None) -> None:
        if error is None and self.gaps and self.gaps[-1].end is None:
            self.gaps[-1] = Gap(self.gaps[-1].time, datetime.now())
        self.is_connected, self.is_sampling, self.error = is_connected, False, error
        if is_connected or error:
            self._is_settled.set()
        else:
            self._is_settled.clear()
        self.changed.emit()
