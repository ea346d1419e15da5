"""The one module that touches nats-py's internals.

nats-py 2.17 has no bulk write or read. It connects, secures and logs in; then a Wire takes the socket over.
tests/core/outputs/nats/test_wire.py fails when the internals used here change.
"""

import asyncio
from collections.abc import Callable
from typing import Any

from nats.aio.client import Client


class Wire(asyncio.Protocol):
    """A connection as raw bytes. The client is spent: use it no more, and do not close it.

    Take it over while no message is on its way to us. `on_data` gets all that the server sends, cut
    anywhere, and must answer PING with PONG. `on_lost` is called once, unless we closed the wire first.
    """

    def __init__(self, client: Client, on_data: Callable[[bytes], None], on_lost: Callable[[], None]) -> None:
        self._client = client  # its stream writers would close the socket if they were collected
        self._on_data = on_data
        self._on_lost = on_lost
        self._closed = False
        internals: Any = client
        _stop_tasks(client)
        self.transport: asyncio.Transport = internals._transport._io_writer.transport
        unread = bytes(internals._ps.buf + internals._transport._io_reader._buffer)
        loop = asyncio.get_running_loop()
        if self.transport.is_closing() or not client.is_connected or internals._transport.at_eof():
            loop.call_soon(self.connection_lost, None)
            return
        self.transport.set_protocol(self)
        self.write(b"".join(internals._pending))
        if unread:
            loop.call_soon(self.data_received, unread)  # the loop runs this before it reads again

    def write(self, frames: bytes) -> None:
        """Whole frames only. It never waits, so the caller bounds what is in flight."""
        if not self.transport.is_closing():
            self.transport.write(frames)

    def close(self) -> None:
        """Drop the connection at once, even to a frozen server, with whatever is still unsent."""
        if not self._closed:
            self._closed = True
            abandon(self._client)

    def data_received(self, data: bytes) -> None:
        if not self._closed:
            self._on_data(data)

    def connection_lost(self, exc: Exception | None) -> None:
        if not self._closed:
            self.close()
            self._on_lost()


def abandon(client: Client) -> None:
    """End a client in any state without waiting; its own `close` blocks on a frozen server."""
    internals: Any = client
    _stop_tasks(client)
    internals._status = Client.CLOSED
    if internals._transport:
        internals._transport._bare_io_writer.transport.abort()


def _stop_tasks(client: Client) -> None:
    subscribers = (subscription._wait_for_msgs_task for subscription in client._subs.values())
    for task in (client._reading_task, client._flusher_task, client._ping_interval_task, *subscribers):
        if task is not None:
            task.cancel()
