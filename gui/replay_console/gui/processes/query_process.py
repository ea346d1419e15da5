"""Runs the core's blocking functions in a process of their own, one at a time."""

import asyncio
import gc
import os
import sys
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from functools import partial
from multiprocessing.connection import Connection
from typing import Any, TypeVar

from replay_console.core import ReplayError, end_with_parent
from replay_console.gui.processes.child_process import ChildProcess, ProcessDied
from replay_console.resources import resource

Answer = TypeVar("Answer")
CANCEL_SECONDS = 0.5  # a cancelled call that takes longer to end has its process killed


class QueryProcess:
    def __init__(self, *, is_urgent: bool = False) -> None:
        """Unless the user is waiting for its answers, the process gives way to a replay."""
        self._is_urgent = is_urgent
        self._child: ChildProcess | None = None
        self._has_started = False
        self._is_finished = False
        self._turn = asyncio.Lock()
        self._cancelling: asyncio.Future[None] | None = None

    def prepare(self) -> None:
        """Start the process now, so that the first call need not wait for its imports."""
        if not self._is_finished:
            self._process(is_early=True)

    async def ask(self, call: Callable[[], Answer]) -> Answer:
        """`call` must be picklable. Raises its ReplayError."""
        answers: list[Answer] = []
        await self.follow(partial(_once, call), answers.append)
        return answers[0]

    async def follow(
        self, call: Callable[[], Iterator[Answer]], on_answer: Callable[[Answer], object]
    ) -> None:
        """As `ask`, for a generator. `on_answer` gets each thing that it yields."""
        async with self._turn:
            if self._cancelling:
                await asyncio.shield(self._cancelling)
            if self._is_finished:  # a process started now would keep the program from ending
                raise asyncio.CancelledError
            child = self._process(is_early=False)
            if not self._has_started:  # until then a cancelled call would look like one that hangs
                self._has_started = await self._receive(child)
            child.send(call)
            try:
                while answer := await self._receive(child):
                    on_answer(*answer)
            except asyncio.CancelledError:
                self._cancelling = asyncio.ensure_future(self._cancel(child))
                raise

    def close(self) -> None:
        if self._child:
            self._child.kill()
            self._child, self._has_started = None, False

    async def finish(self) -> None:
        """Close for good: later calls are cancelled. A cancelled call may first clean up after itself."""
        self._is_finished = True
        if self._cancelling:
            await self._cancelling
        self.close()

    def _process(self, *, is_early: bool) -> ChildProcess:
        self._child = self._child or ChildProcess(partial(_serve, self._is_urgent, is_early))
        return self._child

    async def _receive(self, child: ChildProcess) -> Any:
        try:
            return await child.receive()
        except ProcessDied:
            self.close()
            raise

    async def _cancel(self, child: ChildProcess) -> None:
        child.send(None)
        try:
            async with asyncio.timeout(CANCEL_SECONDS):
                while await self._receive(child):
                    pass
        except TimeoutError:
            self.close()
        except ReplayError:
            pass


def _once(call: Callable[[], Answer]) -> Generator[Answer]:
    yield call()


def _serve(is_urgent: bool, is_early: bool, pipe: Connection) -> None:
    """Each answer is sent in a tuple. The empty tuple or an error ends a call, and None asks to end it."""
    if sys.platform != "win32" and not is_urgent:
        os.nice(10)
    end_with_parent()
    if is_early:
        _load_readers()
    pipe.send(True)
    while True:
        call: Callable[[], Generator[Any]] | None = pipe.recv()
        try:
            if call:
                with closing(call()) as answers:
                    for answer in answers:
                        pipe.send((answer,))
                        if pipe.poll():
                            break
                pipe.send(())
        except ReplayError as error:
            pipe.send(error)
        except OSError as error:
            pipe.send(ReplayError(str(error)))


def _load_readers() -> None:
    """Browse the sample once. The core imports numpy only when it meets many stamps, so that is added."""
    import numpy  # noqa: F401

    from replay_console.core import Job, close_archive, rows

    rows(Job(path=str(resource("sample/events.jsonl")), timestamp="time"), [1])
    close_archive()
    gc.freeze()  # modules stay for good, and searching them for garbage would delay the first rows
