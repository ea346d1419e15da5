"""Runs work that may never end in a helper process, where it can be killed.

The jq library and `re` hold Python's lock while they work, so in this process nothing could stop them.
Unlike multiprocessing, this does not import the user's script again, so that needs no `__main__` guard.
"""

import atexit
import os
import pickle
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from queue import Empty, SimpleQueue
from typing import Any, Generic, TypeVar

from replay_console.core.errors import ReplayError

T = TypeVar("T")

HELPER_ARGUMENT = "--interruptible-helper"  # makes the packaged app call `serve`

_ANSWERS_AHEAD = 2
_should_stop: ContextVar[Callable[[], object]] = ContextVar("should_stop", default=lambda: False)
_idle: list["_Helper"] = []


class Interrupted(ReplayError):
    """The work was given up because the caller is stopping."""


@contextmanager
def interrupted_when(should_stop: Callable[[], object]) -> Iterator[None]:
    """In here, a long wait for a helper raises Interrupted once `should_stop` is true."""
    token = _should_stop.set(should_stop)
    try:
        yield
    finally:
        _should_stop.reset(token)


class Call(Generic[T]):
    """Starts a generator function in a helper, and iterates over what it yields. Close it afterwards."""

    def __init__(
        self, what: str, function: Callable[..., Iterator[T]], *arguments: object, patience: float = 0.2
    ) -> None:
        """`what` names the work in messages. After a stop, an answer still gets `patience` seconds."""
        self._patience = patience
        self._what = what
        self._is_over = False
        try:
            self._helper = _idle.pop()
        except IndexError:
            self._helper = _Helper()
        self._helper.send((function, arguments))

    def __iter__(self) -> Iterator[T]:
        while not self._is_over:
            try:
                kind, value = self._helper.answers.get(timeout=self._patience)
            except Empty:
                if _should_stop.get()():
                    raise Interrupted(f"stopped while {self._what} was running") from None
                continue
            self._helper.room.release()
            if kind == "item":
                yield value
            elif kind == "end":
                self._is_over = True
                _idle.append(self._helper)
            else:
                raise ReplayError(f"{self._what} ended its process, perhaps by using up the memory")

    def close(self) -> None:
        if not self._is_over:
            self._is_over = True
            self._helper.close()


@atexit.register
def close_idle_helpers() -> None:
    with suppress(IndexError):
        while True:
            _idle.pop().close()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)


class _Helper:
    def __init__(self) -> None:
        import subprocess

        start = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve()"
        self._process = subprocess.Popen(
            [
                sys.executable,
                *([HELPER_ARGUMENT] if getattr(sys, "frozen", False) else ["-c", start, *sys.path]),
            ],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,  # Ctrl-C is for this process to handle
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        self.answers: SimpleQueue[tuple[str, Any]] = SimpleQueue()
        self.room = threading.Semaphore(_ANSWERS_AHEAD)
        self._is_closed = False
        threading.Thread(target=self._listen, name="helper", daemon=True).start()

    def send(self, task: object) -> None:
        assert self._process.stdin is not None
        with suppress(OSError):  # `_listen` reports a death
            pickle.dump(task, self._process.stdin, pickle.HIGHEST_PROTOCOL)
            self._process.stdin.flush()

    def close(self) -> None:
        assert self._process.stdin is not None
        self._is_closed = True
        self.room.release()
        with suppress(OSError):
            self._process.stdin.close()
        if sys.platform == "win32":
            self._process.kill()
        self._process.wait()

    def _listen(self) -> None:
        assert self._process.stdout is not None
        with self._process.stdout as pipe, suppress(EOFError, OSError, pickle.UnpicklingError):
            while self.room.acquire() and not self._is_closed:
                self.answers.put(pickle.load(pipe))
        self.answers.put(("died", None))


def serve() -> None:
    """The helper's side."""
    if sys.platform != "win32" and (worker := os.fork()):
        _kill_at_hangup(worker)
    with suppress(EOFError, OSError), open(0, "rb") as tasks, open(1, "wb") as answers:
        while True:
            function, arguments = pickle.load(tasks)
            for item in function(*arguments):
                pickle.dump(("item", item), answers, pickle.HIGHEST_PROTOCOL)
                answers.flush()
            pickle.dump(("end", None), answers)
            answers.flush()


def _kill_at_hangup(worker: int) -> None:
    """A busy worker cannot notice that its caller has closed the pipe or died, so its parent watches."""
    if sys.platform != "win32":
        import select

        os.close(1)
        hangup = select.poll()
        hangup.register(0, select.POLLHUP)
        hangup.poll()
        os.kill(worker, signal.SIGKILL)
        os.waitpid(worker, 0)
        os._exit(0)
