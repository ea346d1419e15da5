"""Follows the consumers that --wait-for names: holds the run for them, and waits for them at its end."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from msgspec import convert
from msgspec.structs import replace

from replay_console.core.errors import JobError, ReplayError
from replay_console.core.events import Note
from replay_console.core.nats.client import Client
from replay_console.core.nats.connection import Connection
from replay_console.core.nats.errors import ApiError, Refused, Unavailable
from replay_console.core.nats.protocol import Messages
from replay_console.core.nats.streams import StreamApi, StreamState
from replay_console.core.observing.background import Background
from replay_console.core.observing.capacity import CapacityMeter
from replay_console.core.observing.consumer_info import ConsumerInfo, consumer_info, consumers_of, split_name
from replay_console.core.outcome import ConsumerLag

_ADVISORY = "$JS.EVENT.ADVISORY.CONSUMER"
_NOT_FOUND = (10014, 10059)  # the consumer, or its stream
_POLL_SECONDS, _WAITING_POLL_SECONDS = 0.1, 0.025
_MOST_STORING_SECONDS = 5.0


class AwaitedConsumer:
    def __init__(self, name: str, earlier: ConsumerLag | None) -> None:
        """`earlier` is from the run that this one resumes."""
        self.name = name
        self.stream, self._consumer = split_name(name)
        self.lag = earlier or ConsumerLag()
        self.state = StreamState()
        self.info: ConsumerInfo
        self._capacity = CapacityMeter()
        self._first: tuple[ConsumerInfo, StreamState, int | None] | None = None

    async def poll(self, api: StreamApi) -> None:
        """The stream comes first, so that the consumer's figures cover every message that it then held."""
        state = convert((await api.request(f"STREAM.INFO.{self.stream}"))["state"], StreamState)
        info = await consumer_info(api, self.stream, self._consumer)
        if self._first is None:
            matching = await self._count_matching(api, info)
            self._first = info, state, matching
        self.state, self.info, self.lag = state, info, info.lag(self._first[0], self.lag)

    def measure_capacity(self) -> None:
        self._capacity.add(time.monotonic(), self.info)
        if (rate := self._capacity.rate) is not None:
            self.lag = replace(self.lag, fell_behind_at=rate)

    async def count_redeliveries(self, api: StreamApi) -> None:
        """A filter hides them among the messages that it skips, so count those that it lets through."""
        assert self._first is not None
        first, state, matching = self._first
        has_lost_none = self.state.messages - state.messages == self.state.last_seq - state.last_seq
        if matching is not None and has_lost_none and (now := await self._count_matching(api, first)):
            distinct = now - matching + first.num_pending - self.info.num_pending
            again = self.info.delivered.consumer_seq - first.delivered.consumer_seq - distinct
            self.lag = replace(self.lag, redelivered=max(self.lag.redelivered, again))

    def count_unheard_limits(self) -> None:
        """With nothing pending, the messages that are still marked as redelivered were given up."""
        assert self._first is not None
        if self.info.config.max_deliver > 0 and not self.info.pending:
            marked = self.info.num_redelivered - self._first[0].num_redelivered
            self.lag = replace(self.lag, exhausted=max(self.lag.exhausted, marked))

    @property
    def has_received_none(self) -> bool:
        if self._first is None or self.info.pending:
            return False
        return self.info.delivered.consumer_seq == self._first[0].delivered.consumer_seq

    def take_advisories(self, kind: str, advisories: Messages) -> None:
        self.lag = replace(self.lag, **{kind: getattr(self.lag, kind) + len(advisories)})

    def has_acknowledged(self, sequence: int) -> bool:
        return not self.info.pending or self.info.ack_floor.stream_seq >= sequence

    async def explain_absence(self, api: StreamApi) -> str:
        if await api.find(self.stream) is None:
            return f"there is no stream named {self.stream}"
        names = [info.name for info in await consumers_of(api, self.stream)]
        return f"the stream has no such consumer; it has {', '.join(names[:10]) or 'none'}"

    async def _count_matching(self, api: StreamApi, info: ConsumerInfo) -> int | None:
        count = 0
        for subject in info.filters:
            answer = await api.request(f"STREAM.INFO.{self.stream}", subjects_filter=subject)
            counts = answer["state"].get("subjects") or {}
            if answer.get("total", 0) > len(counts):
                return None
            count += sum(counts.values())
        return count if info.filters else None


class Consumers:
    def __init__(
        self, names: list[str], earlier: dict[str, ConsumerLag], tell: Callable[[Note], None]
    ) -> None:
        self.all = [AwaitedConsumer(name, earlier.get(name)) for name in dict.fromkeys(names)]
        self.unfinished = list(self.all)
        self.sent = 0  # since `wait_until_stored` last returned
        self.is_sending = True
        self._tell = tell
        self._api: StreamApi
        self._polling: asyncio.Task[None]
        self._may_hear_advisories = True
        self._connections = self._polls_begun = self._polls_done = 0
        self._is_poll_wanted, self._has_polled = asyncio.Event(), asyncio.Event()
        self._stored: dict[str, int] = {}  # each stream's last sequence when it last had all that we sent

    async def start(self, client: Client, background: Background) -> None:
        """Raises JobError for a consumer that does not exist, or DestinationError."""
        self._polling = background.add(self._run(client))
        await background.watch(self._polling, self._has_polled)
        self._stored = self._last_sequences()
        for consumer in self.all:
            config = consumer.info.config
            if config.ack_policy == "none":
                self._tell(Note(f"{consumer.name} does not acknowledge, so only delivery is awaited.", True))
            elif config.max_deliver > 0 and not self._may_hear_advisories:
                raise JobError(
                    f"--wait-for {consumer.name}: to see which messages reach its delivery limit, "
                    f"this user must be allowed to subscribe to {_ADVISORY}.>",
                    "wait_for",
                )

    @property
    def furthest_behind(self) -> AwaitedConsumer:
        return max(self.unfinished or self.all, key=lambda consumer: consumer.lag.pending)

    async def refresh(self) -> None:
        """Wait for figures that were asked for after this call."""
        wanted = self._polls_begun + 1
        self._is_poll_wanted.set()
        while self._polls_done < wanted:
            self._has_polled.clear()
            await self._has_polled.wait()

    async def wait_until_stored(self, quiet_seconds: float) -> None:
        """A stream stores a core publish after the server has confirmed it, and may take only some.

        So wait until each stream has grown by the number sent, or has stopped growing.
        """
        began = changed = time.monotonic()
        await self.refresh()
        while any(last - self._stored[name] < self.sent for name, last in self._last_sequences().items()):
            if (now := time.monotonic()) - changed >= quiet_seconds or now - began > _MOST_STORING_SECONDS:
                break
            before = self._last_sequences()
            await asyncio.sleep(min(quiet_seconds, _WAITING_POLL_SECONDS))
            await self.refresh()
            changed = changed if self._last_sequences() == before else time.monotonic()
        self._stored, self.sent = self._last_sequences(), 0

    async def wait_until_acknowledged(self) -> None:
        """Of all that their streams hold now. What other writers add later is not waited for.

        One service may feed the stream of the next, so there are as many rounds as consumers.
        """
        for _ in self.all:
            targets = self._last_sequences()
            times_done = 0
            while times_done < 2:  # a consumer learns of a new message a moment after its stream
                await asyncio.sleep(_WAITING_POLL_SECONDS)
                await self.refresh()
                self.unfinished = [one for one in self.all if not one.has_acknowledged(targets[one.stream])]
                times_done = 0 if self.unfinished else times_done + 1
            if targets == self._last_sequences():
                break
        for consumer in self.all if self._connections > 1 else ():  # an outage loses advisories
            consumer.count_unheard_limits()
        with suppress(Unavailable):
            for consumer in self.all:
                await consumer.count_redeliveries(self._api)
        self._polling.cancel()  # a capture of every subject would hear the polls, and never be quiet

    def _last_sequences(self) -> dict[str, int]:
        return {consumer.stream: consumer.state.last_seq for consumer in self.all}

    async def _run(self, client: Client) -> None:
        try:
            await client.run(partial(self._poll_repeatedly, client))
        except Refused as refusal:
            if _ADVISORY not in refusal.reason:
                raise
            self._may_hear_advisories = False
            await client.run(partial(self._poll_repeatedly, client))

    async def _poll_repeatedly(self, client: Client, connection: Connection) -> None:
        self._api, polls_before = StreamApi(connection), self._polls_done
        self._connections += 1
        for consumer in self.all if self._may_hear_advisories else ():
            for event, kind in (("MAX_DELIVERIES", "exhausted"), ("MSG_TERMINATED", "terminated")):
                subject = f"{_ADVISORY}.{event}.{consumer.name.replace('/', '.')}"
                connection.subscribe([subject], partial(consumer.take_advisories, kind))
        while True:
            self._is_poll_wanted.clear()
            self._polls_begun += 1
            for consumer in self.all:
                await self._poll(consumer, is_first_on_connection=self._polls_done == polls_before)
            self._polls_done = self._polls_begun
            client.mark_working()
            self._has_polled.set()
            with suppress(TimeoutError):
                async with asyncio.timeout(_POLL_SECONDS):
                    await self._is_poll_wanted.wait()

    async def _poll(self, consumer: AwaitedConsumer, is_first_on_connection: bool) -> None:
        try:
            await consumer.poll(self._api)
            if self.is_sending:
                consumer.measure_capacity()
        except ApiError as error:
            if error.code not in _NOT_FOUND:
                raise
            if not self._polls_done:
                cause = await consumer.explain_absence(self._api)
                raise JobError(f"--wait-for {consumer.name}: {cause}", "wait_for") from None
            # A server that has just started may not know it yet.
            kind = Unavailable if is_first_on_connection else ReplayError
            raise kind(f"the consumer {consumer.name} no longer exists") from None
