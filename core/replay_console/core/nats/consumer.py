"""Reads a JetStream push consumer that has flow control and takes no acknowledgements."""

import asyncio
from collections.abc import Callable

from nats.aio.client import Client

from replay_console.core.nats.capture_format import Messages
from replay_console.core.nats.connection import Unavailable
from replay_console.core.nats.streams import sequence_place
from replay_console.core.nats.subscription import Listener

HEARTBEAT = 1  # seconds
_SKIPPED = "messages were lost on the way from the stream"

Store = Callable[[Messages, list[int], list[int], bool], None]
"""Takes messages, their numbers in the stream, their times, and whether the stream has no more for now."""


class Consumer(Listener):
    """Fails with Unavailable when the consumer skips a message or falls silent."""

    def __init__(self, client: Client, has_room: asyncio.Event, store: Store) -> None:
        super().__init__(client, self._sort, has_room)
        self._store = store
        self._delivered = 0

    def _keep_alive(self) -> None:
        """No ping: only heartbeats show that the consumer is still there."""

    def _sort(self, messages: Messages) -> None:
        is_stored = [reply.startswith(b"$JS.ACK.") for reply in messages.replies]
        controls = messages.pick([row for row, stored in enumerate(is_stored) if not stored])
        if controls:
            messages = messages.pick([row for row, stored in enumerate(is_stored) if stored])
        if messages:
            self._take_stored(messages)
        for reply, block in zip(controls.replies, controls.headers, strict=True):
            self._obey(reply, block)

    def _take_stored(self, messages: Messages) -> None:
        tokens = [reply.split(b".") for reply in messages.replies]
        at = sequence_place(tokens[0])
        numbers, times = [int(one[at]) for one in tokens], [int(one[at + 2]) for one in tokens]
        self._delivered += len(tokens)
        if int(tokens[-1][at + 1]) == self._delivered:
            self._store(messages, numbers, times, tokens[-1][at + 3] == b"0")
        else:
            self.fail(Unavailable(_SKIPPED))

    def _obey(self, reply: bytes, block: bytes) -> None:
        """A request for flow control, or a heartbeat."""
        fields = dict(line.partition(b": ")[::2] for line in block.split(b"\r\n")[1:])
        if asker := reply or fields.get(b"Nats-Consumer-Stalled"):
            self.answer(asker)
        if int(fields.get(b"Nats-Last-Consumer", 0)) > self._delivered:
            self.fail(Unavailable(_SKIPPED))
