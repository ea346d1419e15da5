"""Runs the core's blocking functions in a low-priority process that can be cut short."""

import multiprocessing
import os
import sys
import threading
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any, TypeVar, cast

from replay_console.core import ReplayError
from replay_console.gui.processes.child_process import ChildProcess

Answer = TypeVar("Answer")


class QueryProcess:
    def __init__(self) -> None:
        self._idle: ChildProcess | None = None

    async def ask(self, function: Callable[..., Answer], *arguments: Any) -> Answer:
        """Raises the function's ReplayError. Cancelling kills the process, which is then replaced."""
        child, self._idle = self._idle or ChildProcess(_answer), None
        try:
            child.send((function, arguments))
            answer, error = await child.receive()
        except BaseException:
            child.kill()
            raise
        self.close()
        self._idle = child
        if error:
            raise error
        return cast(Answer, answer)

    def close(self) -> None:
        if self._idle:
            self._idle.kill()
            self._idle = None


def _answer(pipe: Connection) -> None:
    if sys.platform != "win32":
        os.nice(19)
    threading.Thread(target=_end_with_the_window, daemon=True).start()
    while True:
        function, arguments = pipe.recv()
        try:
            pipe.send((function(*arguments), None))
        except ReplayError as error:
            pipe.send((None, error))


def _end_with_the_window() -> None:
    window = multiprocessing.parent_process()
    assert window is not None
    window.join()
    os._exit(0)
