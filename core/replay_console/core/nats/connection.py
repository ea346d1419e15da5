"""One connection to one server: publish, subscribe and request. It never reconnects; Client does."""

import asyncio
import re
import secrets
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import count
from typing import Any

import msgspec

from replay_console.core.errors import DestinationError
from replay_console.core.nats.errors import Forbidden, NoAnswer, NoResponders, Refused, Unavailable
from replay_console.core.nats.handshake import Socket
from replay_console.core.nats.protocol import Messages, Parser, ServerMessage, status_of
from replay_console.core.nats.settings import ConnectionSettings
from replay_console.core.nats.subjects import check_pattern

_PING_EVERY, _MOST_SILENCE, _STALL = 3, 12, 2  # seconds
_REFUSAL = re.compile("permissions violation|maximum (payload|control line|subscr)|invalid", re.IGNORECASE)


class Connection(asyncio.Protocol):
    """Once it has failed, writes do nothing and its coroutines raise `failure`.

    The failure is Unavailable if a new connection may help, and Refused if it will not.
    """

    def __init__(self, socket: Socket, settings: ConnectionSettings) -> None:
        self.settings = settings
        self.url = socket.url
        self.is_encrypted = socket.transport.get_extra_info("ssl_object") is not None
        self.info: dict[str, Any] = {}  # the server's INFO, kept up to date
        self.parser = Parser()
        self.failure: DestinationError | None = None
        self.on_failure: Callable[[DestinationError], None] = lambda _: None
        self.on_read: Callable[[], None] = lambda: None  # called after each read has been handled
        self._socket = socket
        self._loop = asyncio.get_running_loop()
        self._handlers: dict[bytes, Callable[[Messages], None]] = {}
        self._numbers = count(1)
        self._on_pong: deque[Callable[[], None]] = deque()
        self._waiters: set[asyncio.Future[None]] = set()
        self._inbox = ""
        self._replies: dict[bytes, ServerMessage | None] = {}  # by reply subject; None until it has arrived
        self._requested: set[str] = set()
        self._forbidden: set[str] = set()
        self._silence = self._reads = 0
        self._watchdog = self._loop.call_later(_PING_EVERY, self._check_silence)
        socket.transport.set_protocol(self)
        self.data_received(socket.received)
        if socket.transport.is_closing():
            self.connection_lost(None)

    @property
    def max_payload(self) -> int:
        return int(self.info["max_payload"])

    @property
    def version(self) -> tuple[int, int]:
        """The server's major and minor version."""
        major, minor, *_ = self.info["version"].split(".")
        return int(major), int(minor)

    def write(self, frames: bytes, on_pong: Callable[[], None] | None = None) -> None:
        """Send whole frames. It never waits, so the caller must bound what is in flight.

        Frames that end with a PING need `on_pong`, which is called once the server has handled them all.
        """
        if on_pong is not None:
            self._on_pong.append(on_pong)
        if not self._socket.transport.is_closing():
            self._socket.transport.write(frames)

    def publish(self, subject: str, payload: bytes, reply: str = "") -> None:
        self.write(b"PUB %b %b %d\r\n%b\r\n" % (subject.encode(), reply.encode(), len(payload), payload))

    def subscribe(
        self, subjects: Sequence[str], on_messages: Callable[[Messages], None], name: str | None = None
    ) -> "Subscription":
        """`on_messages` gets each message once, in bulk. Await `flush` to know that the server listens."""
        for subject in subjects:
            check_pattern(subject, "subject")
        subscription = Subscription(self, (name or str(next(self._numbers))).encode(), subjects, on_messages)
        self._handlers[subscription.name] = subscription.deliver
        return subscription

    def new_inbox(self) -> str:
        return f"{self.settings.inbox_prefix}.{secrets.token_hex(8)}"

    async def request(self, subject: str, payload: bytes, timeout: float) -> ServerMessage:
        """The first reply. Raises NoResponders, NoAnswer or Forbidden."""
        if not self._inbox:
            self._inbox = self.new_inbox()
            self.subscribe([f"{self._inbox}.*"], self._take_replies)
        address = f"{self._inbox}.{next(self._numbers)}"
        key = address.encode()
        self._replies[key] = None
        self._requested.add(subject)
        self.publish(subject, payload, address)
        try:
            await self.wait_for_answer(
                lambda: self._replies[key] is not None or subject in self._forbidden, timeout
            )
        finally:
            reply = self._replies.pop(key)
        if reply is None and subject in self._forbidden:
            raise Forbidden(f"{self.settings.describe()} refused us: no permission to publish to {subject}")
        if reply is None:
            raise NoAnswer(f"no answer on {subject}")
        if status_of(reply.headers).startswith(b"503"):
            raise NoResponders(f"nobody listens on {subject}")
        return reply

    async def flush(self) -> None:
        """Return once the server has handled all that we wrote, and we have read its answers."""
        answered = asyncio.Event()
        self.write(b"PING\r\n", answered.set)
        await self.wait(answered.is_set)

    async def wait(self, until: Callable[[], bool] = lambda: False, timeout: float | None = None) -> bool:
        """Wait for a condition, which is checked after each read. Returns whether it came true in time."""
        with suppress(TimeoutError):
            async with asyncio.timeout(timeout):
                while not until():
                    if self.failure is not None:
                        raise self.failure
                    self._waiters.add(waiter := self._loop.create_future())
                    try:
                        await waiter
                    finally:
                        self._waiters.discard(waiter)
        return until()

    async def wait_for_answer(self, has_come: Callable[[], bool], timeout: float) -> bool:
        """False only if the server has not sent it in time. On a slow link it may take longer to arrive.

        Raises NoAnswer if the server has fallen silent.
        """
        if not await self.wait(has_come, timeout):
            is_all_read, reads = asyncio.Event(), self._reads
            self.write(b"PING\r\n", is_all_read.set)
            while not await self.wait(lambda: has_come() or is_all_read.is_set(), _STALL):
                if reads == self._reads:
                    raise NoAnswer("the server stopped answering")
                reads = self._reads
        return has_come()

    def pause_reading(self) -> None:
        """The server holds messages back for a while, and then disconnects us as a slow consumer."""
        if self.failure is None:
            self._socket.transport.pause_reading()

    def resume_reading(self) -> None:
        if self.failure is None:
            self._socket.transport.resume_reading()

    def close(self) -> None:
        """Drop the connection at once, even to a frozen server, with whatever is still unsent."""
        self.failure = self.failure or Unavailable("the connection was closed")
        self._watchdog.cancel()
        self._socket.abort()
        self._wake()

    def data_received(self, data: bytes) -> None:
        self._silence = 0
        self._reads += 1
        for item in self.parser.feed(data):
            if self.failure is not None:  # a PONG that follows an error must not confirm anything
                return
            if isinstance(item, bytes):
                self._take_line(item)
            elif handler := self._handlers.get(item[0]):
                handler(item[1])
        self.on_read()
        self._wake()

    def connection_lost(self, exc: Exception | None) -> None:
        self._fail(Unavailable("the connection was lost"))

    def forget(self, subscription: "Subscription") -> None:
        self._handlers.pop(subscription.name, None)

    def _take_line(self, line: bytes) -> None:
        if line == b"PONG" and self._on_pong:
            self._on_pong.popleft()()
        elif line == b"PING":
            self.write(b"PONG\r\n")
        elif line.startswith(b"INFO "):
            self.info |= msgspec.json.decode(line[5:])
        elif line.startswith(b"-ERR"):
            self._take_error(line[4:].strip(b" '").decode(errors="replace"))

    def _take_error(self, text: str) -> None:
        denied = re.search(r'Violation for Publish to "(.*)"', text)
        if denied and denied[1] in self._requested:
            self._forbidden.add(denied[1])
        elif _REFUSAL.search(text):
            self._fail(Refused(self.settings.describe(), text))
        else:
            self._fail(Unavailable(f"the server said: {text}"))

    def _take_replies(self, replies: Messages) -> None:
        for reply in replies:
            if self._replies.get(reply.subject, reply) is None:
                self._replies[reply.subject] = reply

    def _check_silence(self) -> None:
        """Counts ticks and not time, so that a pause of our own process is not blamed on the server."""
        self._watchdog = self._loop.call_later(_PING_EVERY, self._check_silence)
        if self._socket.transport.is_reading():
            self._silence += _PING_EVERY
            self.write(b"PING\r\n", lambda: None)
        if self._silence > _MOST_SILENCE:
            self._fail(Unavailable("the server stopped answering"))

    def _fail(self, failure: DestinationError) -> None:
        if self.failure is None:
            self.failure = failure
            self.close()
            self.on_failure(failure)

    def _wake(self) -> None:
        for waiter in self._waiters:
            if not waiter.done():
                waiter.set_result(None)


class Subscription:
    """Made by Connection.subscribe."""

    def __init__(
        self,
        connection: Connection,
        name: bytes,
        subjects: Sequence[str],
        on_messages: Callable[[Messages], None],
    ) -> None:
        self.name = name
        self.delivered = 0
        self._connection = connection
        self._on_messages = on_messages
        if len(subjects) == 1:
            self._ids, queue = [name], b""
        else:  # in a queue group of our own, a message that matches several subjects arrives once
            self._ids = [b"%b.%d" % (name, number) for number in range(len(subjects))]
            queue = secrets.token_hex(8).encode()
        rows = zip(subjects, self._ids, strict=True)
        connection.write(b"".join(b"SUB %b %b %b\r\n" % (one.encode(), queue, sid) for one, sid in rows))

    def deliver(self, messages: Messages) -> None:
        self.delivered += len(messages)
        self._on_messages(messages)

    def end_after(self, total: int) -> None:
        """Have the server end it after `total` messages on a subject. A later call may raise the total."""
        self._connection.write(b"".join(b"UNSUB %b %d\r\n" % (sid, total) for sid in self._ids))

    def close(self) -> None:
        """Unsubscribe. Messages on their way are still delivered, and Connection.flush waits for them."""
        frames = b"".join(b"UNSUB %b\r\n" % sid for sid in self._ids)
        self._connection.write(frames + b"PING\r\n", lambda: self._connection.forget(self))
