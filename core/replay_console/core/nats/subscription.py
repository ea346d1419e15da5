"""One subscription on one connection, read in bulk."""

import asyncio
from collections.abc import Callable

from nats.aio.client import Client

from replay_console.core.errors import DestinationError
from replay_console.core.nats.capture_format import Messages
from replay_console.core.nats.connection import Unavailable
from replay_console.core.nats.message_parser import Frames
from replay_console.core.nats.wire import Wire

_PING_EVERY, _MOST_SILENCE = 3, 12  # seconds


class Listener:
    """Its coroutines raise Unavailable once the connection is lost, and DestinationError for a refusal."""

    def __init__(
        self, client: Client, on_messages: Callable[[Messages], None], has_room: asyncio.Event
    ) -> None:
        """Takes the client over. It reads only while `has_room` is set."""
        self._on_messages = on_messages
        self._has_room = has_room
        self._frames = Frames()
        self._unanswered = 0
        self._silence = 0
        self._failure: DestinationError | None = None
        self._changed = asyncio.Event()
        self._resuming: asyncio.Task[None] | None = None
        self._wire = Wire(client, self._take, self._lose)
        self._watchdog = asyncio.create_task(self._watch())

    async def subscribe(self, subject: str) -> None:
        await self._command(b"SUB %b 0\r\n" % subject.encode())

    async def unsubscribe(self) -> None:
        """Returns once all that the server had routed to us is taken."""
        await self._command(b"UNSUB 0\r\n")

    def answer(self, subject: bytes) -> None:
        self._wire.write(b"PUB %b 0\r\n\r\n" % subject)

    async def listen(self, until: Callable[[], bool] = lambda: False) -> None:
        while not until():
            await self._next_change()

    def fail(self, error: DestinationError) -> None:
        self._failure = self._failure or error
        self._changed.set()
        self.close()

    def close(self) -> None:
        self._wire.close()
        self._watchdog.cancel()
        if self._resuming is not None:
            self._resuming.cancel()

    async def _command(self, frame: bytes) -> None:
        self._ping(frame)
        await self.listen(until=lambda: not self._unanswered)

    def _keep_alive(self) -> None:
        self._ping()

    def _ping(self, before: bytes = b"") -> None:
        self._unanswered += 1
        self._wire.write(before + b"PING\r\n")

    async def _next_change(self) -> None:
        if self._failure is None:
            self._changed.clear()
            await self._changed.wait()
        if self._failure is not None:
            raise self._failure

    async def _watch(self) -> None:
        while self._silence < _MOST_SILENCE:
            await asyncio.sleep(_PING_EVERY)
            await self._has_room.wait()
            self._silence += _PING_EVERY
            self._keep_alive()
        self.fail(Unavailable("the server stopped answering"))

    def _take(self, data: bytes) -> None:
        self._silence = 0
        self._changed.set()
        messages, others = self._frames.feed(data)
        if messages:
            self._on_messages(messages)
        for line in others:
            if line == b"PING":
                self._wire.write(b"PONG\r\n")
            elif line == b"PONG":
                self._unanswered -= 1
            elif line.startswith(b"-ERR"):
                text = line[4:].decode(errors="replace").strip(" '")
                is_refusal = text.lower().startswith(
                    ("permissions", "invalid subject", "maximum subscriptions")
                )
                self.fail((DestinationError if is_refusal else Unavailable)(f"the server says: {text}"))
        if not self._has_room.is_set():
            self._wire.transport.pause_reading()
            self._resuming = asyncio.create_task(self._resume())

    async def _resume(self) -> None:
        await self._has_room.wait()
        self._wire.transport.resume_reading()

    def _lose(self) -> None:
        self.fail(Unavailable("the connection was lost; a server also cuts off a recorder that falls behind"))
