"""Reads the end of a stream, to learn which of a run's messages it already holds."""

import asyncio
import re
import secrets
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from replay_console.core.errors import DestinationError
from replay_console.core.nats.connection import Unavailable, connect
from replay_console.core.nats.protocol import Inbound, Message
from replay_console.core.nats.settings import ConnectionSettings
from replay_console.core.nats.streams import Stream, StreamApi, sequence_place
from replay_console.core.nats.wire import Wire, abandon
from replay_console.core.system.units import SECOND

_PAGE = 5_000
_PAGE_SECONDS = 10
_ATTEMPTS = 3  # a cluster may put the consumer on a node that has just died


class Stored(NamedTuple):
    stream: str
    sequence: int


@dataclass
class StoredIds:
    stored: dict[bytes, Stored] = field(default_factory=dict)  # by our id
    unread: int = 0  # messages that could not be read, any of which may be ours
    reason: str = ""  # why not


async def search(
    settings: ConnectionSettings,
    discovered: list[str],
    stream: Stream,
    after: int,
    mark: str,
    found: StoredIds,
) -> None:
    """Add to `found` the messages past sequence `after` whose ids begin with `mark`."""
    reader = _Reader(stream, after, mark, found.stored)
    reason = "they have been removed"
    if stream.config.retention != "limits":  # a consumer of ours would take part in removing messages
        reason = f"its retention is {stream.config.retention}"
    else:
        for _ in range(_ATTEMPTS):
            try:
                await reader.read(settings, discovered)
                break
            except DestinationError as error:
                reason = str(error)
                if not isinstance(error, Unavailable):
                    break
    if unread := stream.state.last_seq - after - reader.seen:
        found.unread += unread
        found.reason = f"{unread:,} messages of stream {stream.config.name} cannot be checked ({reason})"


class _Reader(Inbound):
    """A temporary consumer that delivers headers only."""

    def __init__(self, stream: Stream, after: int, mark: str, stored: dict[bytes, Stored]) -> None:
        self.seen = 0
        self._name = stream.config.name
        self._sequence = after
        self._last = stream.state.last_seq
        self._our_id = re.compile(rb"-Id: (%b[^\r]*)" % mark.encode())
        self._stored = stored
        self._awaited = 0
        self._page_done = asyncio.Event()

    async def read(self, settings: ConnectionSettings, discovered: list[str]) -> None:
        if self._sequence >= self._last:
            return
        config = {
            "deliver_policy": "by_start_sequence",
            "opt_start_seq": self._sequence + 1,
            "ack_policy": "none",
            "headers_only": True,
            "mem_storage": True,
            "inactive_threshold": 5 * SECOND,
        }
        client = await connect(settings, discovered=discovered)
        try:
            api = StreamApi(client, settings)
            made = await api.request(f"CONSUMER.CREATE.{self._name}", stream_name=self._name, config=config)
            self.forget_unread()
            self._wire = Wire(client, self.feed, lambda: None)
            inbox = f"{settings.inbox_prefix}.{secrets.token_hex(8)}"
            self.write(f"SUB {inbox} ids\r\n".encode())
            subject = f"{settings.jetstream_api}.CONSUMER.MSG.NEXT.{self._name}.{made['name']}"
            while self._sequence < self._last:
                await self._read_page(subject, inbox)
        finally:
            abandon(client)

    async def _read_page(self, subject: str, inbox: str) -> None:
        before = self._sequence
        self._awaited = min(_PAGE, self._last - before)
        self._page_done.clear()
        request = f'{{"batch":{self._awaited},"expires":{SECOND}}}'
        self.write(f"PUB {subject} {inbox} {len(request)}\r\n{request}\r\n".encode())
        with suppress(TimeoutError):
            await asyncio.wait_for(self._page_done.wait(), _PAGE_SECONDS)
        if self._sequence == before:
            if not self._page_done.is_set():
                raise Unavailable("reading them timed out")
            raise DestinationError("they have been removed")

    def write(self, frames: bytes) -> None:
        self._wire.write(frames)

    def on_message(self, message: Message) -> None:
        if message.reply is None:  # a status: the request has expired
            self._page_done.set()
            return
        tokens = message.reply.split(b".")
        self._sequence = int(tokens[sequence_place(tokens)])
        self.seen += self._sequence <= self._last
        if ours := self._our_id.search(message.headers):
            self._stored[ours[1]] = Stored(self._name, self._sequence)
        self._awaited -= 1
        if not self._awaited:
            self._page_done.set()
