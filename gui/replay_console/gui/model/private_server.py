"""The window's own nats-server. It starts when a job first wants it, and stays until the window closes."""

import asyncio
import threading

from replay_console.core import LocalServer
from replay_console.gui.model.signal import Signal


class PrivateServer:
    def __init__(self) -> None:
        self._server = LocalServer()
        self._starting: asyncio.Future[str] | None = None
        self._watcher = threading.Thread()  # lives as long as the server does
        self.url: str | None = None
        self.started = Signal()

    async def start(self) -> str:
        """Raises DestinationError."""
        if self._starting is None or (self._starting.done() and not self._watcher.is_alive()):
            self._starting = asyncio.ensure_future(asyncio.to_thread(self._start_afresh))
        self.url = await asyncio.shield(self._starting)
        self.started.emit()
        return self.url

    async def stop(self) -> None:
        if self._starting:
            await asyncio.wait([self._starting])
            await asyncio.to_thread(self._server.stop)
            self._starting = self.url = None

    def _start_afresh(self) -> str:
        self._server.stop()
        url = self._server.start()
        self._watcher = threading.Thread(target=self._server.wait, daemon=True)
        self._watcher.start()
        return url
