"""The window's own nats-server. It starts when a job first wants it, and stays until the window closes."""

import asyncio

from replay_console.core.local_server import LocalServer
from replay_console.gui.model.signal import Signal


class PrivateServer:
    def __init__(self) -> None:
        self._server = LocalServer()
        self._starting: asyncio.Future[str] | None = None
        self.url: str | None = None
        self.started = Signal()

    async def start(self) -> str:
        """Raises DestinationError."""
        if self._starting is None or (self._starting.done() and self._starting.exception()):
            self._starting = asyncio.ensure_future(asyncio.to_thread(self._server.start))
        self.url = await asyncio.shield(self._starting)
        self.started.emit()
        return self.url

    async def stop(self) -> None:
        if self._starting:
            await asyncio.wait([self._starting])
            await asyncio.to_thread(self._server.stop)
            self._starting = self.url = None
