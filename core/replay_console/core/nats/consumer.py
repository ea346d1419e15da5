"""A temporary pull consumer that takes no acknowledgements."""

import asyncio
import time
from collections import deque
from collections.abc import AsyncGenerator, Sequence
from contextlib import closing, suppress
from typing import Any, Self

import msgspec
from msgspec import Struct

from replay_console.core.errors import DestinationError
from replay_console.core.nats.errors import Unavailable
from replay_console.core.nats.protocol import Messages, status_of
from replay_console.core.nats.streams import StoredMessage, StreamApi, StreamInfo
from replay_console.core.system.units import SECOND

PAGE_SECONDS = 1  # how long the server keeps a request open while it has no messages

_FIRST_PAGE, _LARGEST_PAGE = 500, 20_000  # messages; many readers want only the first few
_PAGE_BYTES = 4 * 1024 * 1024
_PATIENCE = 5  # seconds of silence, before a consumer counts as lost
_GRACE = 0.5  # seconds that the rest of an expired page may take
_LIFE = 10 * SECOND  # the server removes a consumer that is not used for this long


class StoredMessages(Struct):
    """Messages, with their sequence numbers and the times at which they were stored. It may hold none."""

    messages: Messages = msgspec.field(default_factory=Messages)
    sequences: list[int] = []
    times: list[int] = []
    gap: str | None = None  # why messages are, or may be, missing before these
    gap_at: int = 0  # a sequence to stand for the gap, before those of the messages
    is_latest: bool = False  # the stream has nothing newer for now

    def pick(self, rows: Sequence[int]) -> "StoredMessages":
        sequences, times = [self.sequences[row] for row in rows], [self.times[row] for row in rows]
        return StoredMessages(
            self.messages.pick(rows), sequences, times, self.gap, self.gap_at, self.is_latest
        )

    def add(self, stored: StoredMessage) -> None:
        for column, value in zip(msgspec.structs.astuple(self.messages), stored.message, strict=True):
            column.append(value)
        self.sequences.append(stored.sequence)
        self.times.append(stored.time)


class PullConsumer:
    def __init__(self, api: StreamApi, stream: StreamInfo, created: dict[str, Any]) -> None:
        self.is_lost = False  # make a new one
        self.pending: int = created["num_pending"]  # messages that it had left, when it last said
        self._api = api
        self._name = f"{stream.config.name}.{created['name']}"
        # In a cluster it may read a copy of the stream that lags, so only a quiet page shows the end.
        self._trusts_pending = not stream.is_clustered
        self._largest_page = min(created["config"].get("max_batch") or _LARGEST_PAGE, _LARGEST_PAGE)
        self._page_bytes = _PAGE_BYTES
        self._delivered = 0
        self._quiet_pages = 0
        self._has_answered = False

    @classmethod
    async def create(
        cls, api: StreamApi, stream: StreamInfo, first: int, subject: str, headers_only: bool
    ) -> Self:
        name, longest_life = stream.config.name, stream.config.consumer_limits.inactive_threshold
        config = {
            "deliver_policy": "by_start_sequence",
            "opt_start_seq": first,
            "filter_subject": "" if subject == ">" else subject,
            "ack_policy": "none",
            "headers_only": headers_only,
            "inactive_threshold": min(longest_life or _LIFE, _LIFE),
            "mem_storage": True,
            "num_replicas": 1,
        }
        return cls(api, stream, await api.request(f"CONSUMER.CREATE.{name}", stream_name=name, config=config))

    async def delete(self) -> None:
        """Frees its place under the stream's max_consumers. If this fails, it expires soon anyway."""
        with suppress(DestinationError, TimeoutError):
            await asyncio.wait_for(self._api.request(f"CONSUMER.DELETE.{self._name}"), 0.5)

    async def read_page(self) -> AsyncGenerator[StoredMessages]:
        """Ask for some messages, and yield them as they arrive."""
        if self._trusts_pending and not (self.pending or self._has_answered):
            yield StoredMessages(is_latest=True)
        connection, arrived = self._api.connection, deque[Messages]()
        asked = count = min(max(_FIRST_PAGE, 8 * self._delivered), self._largest_page)
        inbox, size, expiry = connection.new_inbox(), self._page_bytes, time.monotonic() + PAGE_SECONDS
        request = msgspec.json.encode({"batch": count, "max_bytes": size, "expires": PAGE_SECONDS * SECOND})
        with closing(connection.subscribe([inbox], arrived.append)):
            connection.publish(
                f"{connection.settings.jetstream_api}.CONSUMER.MSG.NEXT.{self._name}", request, inbox
            )
            while count > 0 and size > 0 and not self.is_lost:
                # Server 2.9 sends no status for a request that expires while it is being served.
                patience = _PATIENCE if count == asked else max(expiry - time.monotonic(), 0) + _GRACE
                if not await connection.wait_for_answer(lambda: bool(arrived), patience):
                    if count == asked:
                        self._lose("the stream's consumer does not answer")
                    return
                messages, status = arrived.popleft(), None
                if b"" in messages.replies:  # a status has no reply subject, and ends the page
                    end = messages.replies.index(b"")
                    messages, status = messages.pick(range(end)), status_of(messages.headers[end]).decode()
                if messages:
                    count -= len(messages)
                    size -= sum(len(b"".join(column)) for column in msgspec.structs.astuple(messages))
                    yield self._numbered(messages)
                if status is not None:
                    yield self._end_page(status, is_empty=count == asked)
                    return

    def _numbered(self, messages: Messages) -> StoredMessages:
        """A reply subject is $JS.ACK.[domain.account.]stream.consumer.try.sequence.delivery.time.pending."""
        tokens = b".".join(messages.replies).split(b".")
        width = len(tokens) // len(messages)
        at = 5 if width == 9 else 7
        self._delivered += len(messages)
        if int(tokens[at + 1 - width]) != self._delivered:
            self._lose("messages were lost on the way from the stream")
            return StoredMessages()
        self.pending, self._quiet_pages, self._has_answered = int(tokens[at + 3 - width]), 0, True
        sequences, times = list(map(int, tokens[at::width])), list(map(int, tokens[at + 2 :: width]))
        return StoredMessages(messages, sequences, times, is_latest=self._trusts_pending and not self.pending)

    def _end_page(self, status: str, *, is_empty: bool) -> StoredMessages:
        has_expired, is_full = status.startswith("408"), "MaxBytes" in status or "Batch Completed" in status
        if not (has_expired or is_full):
            self._lose(f"the stream's consumer is gone ({status})")
            return StoredMessages()
        self._has_answered = True
        if is_empty and is_full:  # one message is larger than a page
            self._page_bytes *= 2
        self._quiet_pages += is_empty and has_expired
        # One page may expire while the server searches; after more, the pending messages have been removed.
        if self._quiet_pages > 2:
            self.pending = 0
        return StoredMessages(is_latest=is_empty and has_expired and not self.pending)

    def _lose(self, cause: str) -> None:
        """A consumer that has worked is replaced. If a new one fails too, the server is in trouble."""
        self.is_lost = True
        if not self._has_answered:
            raise Unavailable(cause)
