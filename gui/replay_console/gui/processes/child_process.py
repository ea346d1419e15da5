"""A spawned process with a pipe of its own. Secrets travel on the pipe, never on a command line."""

import asyncio
import multiprocessing
import signal
import threading
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any

from replay_console.core import ReplayError


class ProcessDied(ReplayError):
    """The process ended while it still owed an answer."""


class ChildProcess:
    """Runs `main(pipe)`, which should end when the pipe closes, as it does if the window dies."""

    def __init__(self, main: Callable[[Connection], None]) -> None:
        spawning = multiprocessing.get_context("spawn")
        self._pipe, theirs = spawning.Pipe()
        self.process = spawning.Process(target=_enter, args=(main, theirs))
        self.process.start()
        theirs.close()
        self._inbox: asyncio.Queue[Any] = asyncio.Queue()
        threading.Thread(target=self._listen, args=(asyncio.get_running_loop(),), daemon=True).start()

    def send(self, message: object) -> None:
        with suppress(OSError):  # `receive` reports a death
            self._pipe.send(message)

    async def receive(self) -> Any:
        """The child's next message. Raises it if it is an error, and ProcessDied if no more will come."""
        message = await self._inbox.get()
        if isinstance(message, ReplayError):
            raise message
        return message

    def kill(self) -> None:
        self.process.kill()

    def _listen(self, loop: asyncio.AbstractEventLoop) -> None:
        with suppress(RuntimeError):  # the loop has closed
            with suppress(EOFError, OSError):
                while True:
                    loop.call_soon_threadsafe(self._inbox.put_nowait, self._pipe.recv())
            self.process.join()
            code = self.process.exitcode or 0
            cause = f"killed by signal {-code}" if code < 0 else f"exit code {code}"
            loop.call_soon_threadsafe(self._inbox.put_nowait, ProcessDied(f"its process ended ({cause})"))


def _enter(main: Callable[[Connection], None], pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C in the terminal is the window's to handle
    with suppress(EOFError, ConnectionError):
        try:
            main(pipe)
        except ReplayError as error:
            pipe.send(error)
