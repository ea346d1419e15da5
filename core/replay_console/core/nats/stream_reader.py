"""Reads the messages of a JetStream stream in order, and leaves the stream as it is."""

import asyncio
from base64 import b64decode
from bisect import bisect_right
from collections import deque
from collections.abc import AsyncGenerator, AsyncIterator, Sequence
from contextlib import closing
from typing import Any

import msgspec
from msgspec import Struct

from replay_console.core.errors import DestinationError
from replay_console.core.nats.connection import Connection
from replay_console.core.nats.errors import ApiError, Unavailable
from replay_console.core.nats.protocol import Messages, status_of
from replay_console.core.nats.streams import Stream, StreamApi, nanoseconds
from replay_console.core.system.units import SECOND, counted

_PAGE_MESSAGES, _PAGE_BYTES = 20_000, 4 * 1024 * 1024
_PAGE_SECONDS = 1  # how long the server keeps a request open while it has no messages
_PATIENCE = 4  # seconds of silence, before a consumer counts as lost
_CONSUMER_LIFE = 10 * SECOND  # the server removes a consumer that is not used for this long
_LOOKUPS = 32  # requests for single messages that are in flight together
_POLL = 0.1  # seconds
_NO_SUCH_MESSAGE = 10037


class StoredMessages(Struct):
    """Messages, with their sequence numbers and the times at which they were stored. It may hold none."""

    messages: Messages = msgspec.field(default_factory=Messages)
    sequences: list[int] = []
    times: list[int] = []
    gap: str | None = None  # why messages are, or may be, missing before these
    is_latest: bool = False  # the stream has nothing newer for now

    def pick(self, rows: Sequence[int]) -> "StoredMessages":
        sequences, times = [self.sequences[row] for row in rows], [self.times[row] for row in rows]
        return StoredMessages(self.messages.pick(rows), sequences, times, self.gap, self.is_latest)


class StreamReader:
    """It remembers its place, so after Unavailable `read` can go on with a new connection.

    It reads from the sequence `first`, or the stream's first message. It ends at the sequence `last`, or at
    what is the stream's last message when reading begins; with `follow` it waits for more.
    """

    def __init__(
        self,
        name: str,
        subject: str = ">",
        *,
        first: int = 0,
        last: int | None = None,
        follow: bool = False,
        headers_only: bool = False,
    ) -> None:
        self.name = name
        self.next = first
        self._subject = subject
        self._last = last
        self._follow = follow
        self._headers_only = headers_only
        self._created: str | None = None
        self._unbroken_from: int | None = None  # from here on, a skipped sequence is a missed message

    @property
    def is_finished(self) -> bool:
        return self._last is not None and self.next > self._last

    async def read(self, connection: Connection) -> AsyncGenerator[StoredMessages]:
        """The first item comes once the stream is known to be readable. Raises DestinationError."""
        api = StreamApi(connection)
        consumer: _Consumer | None = None
        while True:
            stream = await self._inspect(api)
            if self._created is None:
                self._begin(stream)
            is_limited = stream.config.retention == "limits"
            if is_limited and not self.is_finished and (consumer is None or consumer.is_lost):
                consumer = await _Consumer.create(api, stream, self.next, self._subject, self._headers_only)
            yield StoredMessages()
            if self.is_finished:
                return
            # A consumer would take messages out of a work queue, or keep them in an interest stream.
            page = consumer.pull() if is_limited and consumer else self._look_up(api)
            async for stored in page:
                yield self._advance(stored, stream)
                if self.is_finished:
                    return

    async def _inspect(self, api: StreamApi) -> Stream:
        if self._created is not None:
            return await api.require(self.name)
        try:
            return msgspec.convert(await api.request(f"STREAM.INFO.{self.name}"), Stream)
        except ApiError as error:
            raise DestinationError(f"cannot read the stream {self.name} on {error}") from None

    def _begin(self, stream: Stream) -> None:
        state = stream.state
        self._created = stream.created
        self.next = self.next or max(state.first_seq, 1)
        if self._last is None and not self._follow:
            self._last = state.last_seq
        if self._subject == ">":
            self._unbroken_from = state.last_seq + 1 if state.num_deleted else self.next

    def _advance(self, stored: StoredMessages, stream: Stream) -> StoredMessages:
        """Move our place past these messages, drop those beyond the end, and note any that were skipped."""
        sequences = stored.sequences
        reached = max(sequences[-1] if sequences else 0, stream.state.last_seq if stored.is_latest else 0)
        if self._last is not None and reached > self._last:
            stored, reached = stored.pick(range(bisect_right(sequences, self._last))), self._last
        if self._unbroken_from is not None:
            start = max(self.next, self._unbroken_from)
            missed = reached + 1 - start - (len(stored.sequences) - bisect_right(stored.sequences, start - 1))
            if missed > 0:
                stored.gap = f"{counted(missed, 'message')} left the stream before being read"
        self.next = max(self.next, reached + 1)
        return stored

    async def _look_up(self, api: StreamApi) -> AsyncIterator[StoredMessages]:
        asked = [find_message(api, self.name, self.next + ahead, self._subject) for ahead in range(_LOOKUPS)]
        stored = StoredMessages()
        for found in await asyncio.gather(*asked):
            if found is None:
                stored.is_latest = True
                break
            if not stored.sequences or found["seq"] > stored.sequences[-1]:
                stored.messages.subjects.append(found["subject"].encode())
                stored.messages.replies.append(b"")
                stored.messages.headers.append(b64decode(found.get("hdrs", "")))
                stored.messages.payloads.append(b64decode(found.get("data", "")))
                stored.sequences.append(found["seq"])
                stored.times.append(nanoseconds(found["time"]))
        yield stored
        if stored.is_latest:
            await asyncio.sleep(_POLL)


async def find_message(api: StreamApi, stream: str, sequence: int, subject: str = ">") -> Any:
    """The first message on `subject` at or after `sequence`, as JetStream describes it, or None."""
    try:
        return (await api.request(f"STREAM.MSG.GET.{stream}", seq=sequence, next_by_subj=subject))["message"]
    except ApiError as error:
        if error.code != _NO_SUCH_MESSAGE:
            raise
        return None


class _Consumer:
    """A temporary pull consumer that takes no acknowledgements."""

    def __init__(self, connection: Connection, stream: str, created: dict[str, Any]) -> None:
        self.is_lost = False
        self._connection = connection
        self._address = f"{connection.settings.jetstream_api}.CONSUMER.MSG.NEXT.{stream}.{created['name']}"
        self._most_messages = min(created["config"].get("max_batch") or _PAGE_MESSAGES, _PAGE_MESSAGES)
        self._most_bytes = _PAGE_BYTES
        self._delivered = 0
        self._has_answered = False
        self._is_empty = not created["num_pending"]

    @classmethod
    async def create(
        cls, api: StreamApi, stream: Stream, first: int, subject: str, headers_only: bool
    ) -> "_Consumer":
        name, life = stream.config.name, stream.config.consumer_limits.inactive_threshold
        config = {
            "deliver_policy": "by_start_sequence",
            "opt_start_seq": first,
            "filter_subject": "" if subject == ">" else subject,
            "ack_policy": "none",
            "headers_only": headers_only,
            "inactive_threshold": min(life or _CONSUMER_LIFE, _CONSUMER_LIFE),
            "mem_storage": True,
            "num_replicas": 1,
        }
        created = await api.request(f"CONSUMER.CREATE.{name}", stream_name=name, config=config)
        return cls(api.connection, name, created)

    async def pull(self) -> AsyncIterator[StoredMessages]:
        """Ask for one page, and yield its messages as they arrive."""
        if self._is_empty:
            self._is_empty = False
            yield StoredMessages(is_latest=True)
        arrived: deque[Messages] = deque()
        inbox, count, size = self._connection.new_inbox(), self._most_messages, self._most_bytes
        request = {"batch": count, "max_bytes": size, "expires": _PAGE_SECONDS * SECOND}
        with closing(self._connection.subscribe([inbox], arrived.append)):
            self._connection.publish(self._address, msgspec.json.encode(request), inbox)
            while count > 0 and size > 0:
                if not await self._connection.wait(lambda: bool(arrived), _PATIENCE):
                    self._lose("the stream's consumer does not answer")
                    return
                messages = arrived.popleft()
                # A status has no reply subject, and ends the page.
                end = messages.replies.index(b"") if b"" in messages.replies else len(messages)
                status = status_of(messages.headers[end]).decode() if end < len(messages) else None
                if end:
                    stored = self._number(messages if status is None else messages.pick(range(end)))
                    if stored is None:
                        self._lose("messages were lost on the way from the stream")
                        return
                    count -= end
                    size -= sum(len(b"".join(column)) for column in msgspec.structs.astuple(messages))
                    yield stored
                if status is not None:
                    if self._ended_by(status, is_empty=count == self._most_messages):
                        yield StoredMessages(is_latest=True)
                    return

    def _number(self, messages: Messages) -> StoredMessages | None:
        """None if a delivery is missing.

        A reply subject is $JS.ACK.[domain.account.]stream.consumer.attempt.sequence.delivery.time.pending.
        """
        tokens = b".".join(messages.replies).split(b".")
        width = len(tokens) // len(messages)
        at = 5 if width == 9 else 7
        self._delivered += len(messages)
        if int(tokens[at + 1 - width]) != self._delivered:
            return None
        self._has_answered = True
        sequences, times = list(map(int, tokens[at::width])), list(map(int, tokens[at + 2 :: width]))
        return StoredMessages(messages, sequences, times, is_latest=tokens[at + 3 - width] == b"0")

    def _ended_by(self, status: str, *, is_empty: bool) -> bool:
        """Act on the status that ended a page. Returns whether it shows that there is nothing to read."""
        if status.startswith("408") or "MaxBytes" in status or "Batch Completed" in status:
            self._has_answered = True
            if is_empty and "MaxBytes" in status:  # one message is larger than a page
                self._most_bytes *= 2
            return is_empty and status.startswith("408")
        self._lose(f"the stream's consumer is gone ({status})")
        return False

    def _lose(self, cause: str) -> None:
        """A consumer that has worked is replaced. If a new one fails too, the server is in trouble."""
        self.is_lost = True
        if not self._has_answered:
            raise Unavailable(cause)
