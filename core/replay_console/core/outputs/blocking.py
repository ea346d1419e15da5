"""The base of outputs whose work blocks: a disk, a pipe, someone's function."""

import asyncio
import threading
from abc import abstractmethod
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from functools import partial
from queue import SimpleQueue
from typing import Any, ClassVar, TypeVar

from replay_console.core.errors import DestinationError, OutputClosed
from replay_console.core.job.model import OutputSpec
from replay_console.core.outputs.base import Delivery, Output, OutputContext

T = TypeVar("T")

_DELIVERY_OVERHEAD = 4096  # bytes of memory for each delivery, besides its payloads
# Seconds that closing waits: for a call that has outlasted the drain, and for a pipe to take the last bytes.
_STUCK_SECONDS, _PIPE_SECONDS = 0.3, 4.0


class Abandoned(Exception):
    """Raised by work that gives up because its output is closing."""


@contextmanager
def explaining(place: str) -> Iterator[None]:
    """Turns a failure to write into a DestinationError."""
    try:
        yield
    except BrokenPipeError as error:
        raise OutputClosed(f"{place} was closed") from error
    except OSError as error:
        raise DestinationError(
            f"cannot write {error.filename or place}: {error.strerror or error}"
        ) from error


class WorkThread:
    """Makes calls in order. Unlike an executor's thread, a stuck one does not keep the process alive."""

    def __init__(self) -> None:
        self._calls: SimpleQueue[tuple[Future[Any], Callable[[], Any]] | None] = SimpleQueue()
        threading.Thread(target=self._run, name="output", daemon=True).start()

    def submit(self, call: Callable[[], T]) -> asyncio.Future[T]:
        future: Future[T] = Future()
        future.set_running_or_notify_cancel()  # made even if nobody waits any more, since it may close a file
        self._calls.put((future, call))
        return asyncio.wrap_future(future)

    def release(self) -> None:
        self._calls.put(None)

    def _run(self) -> None:
        for future, call in iter(self._calls.get, None):
            try:
                future.set_result(call())
            except Exception as error:
                future.set_exception(error)


class BlockingOutput(Output):
    """Its `begin`, the calls from `work_for`, and `end` run in order, off the event loop.

    They may raise OSError or DestinationError. Once a delivery has failed, only `end` is still called.
    """

    most_bytes: ClassVar[int] = 4 * 1024 * 1024  # that wait for the thread
    is_pipe = False  # if so, its reader can block `end` for ever

    def __init__(self, spec: OutputSpec, context: OutputContext) -> None:
        super().__init__(spec, context)
        self.is_closing = False
        self.has_failed = False
        self._has_begun = False
        self._thread: WorkThread | None = None
        self._pending: dict[asyncio.Future[Any], int] = {}
        self._bytes = 0

    def begin(self) -> Any:
        """Get ready, and return the state to resume with if nothing is ever confirmed."""

    @abstractmethod
    def work_for(self, delivery: Delivery) -> Callable[[], Any]:
        """Asked on the event loop. The call delivers the batch, and returns the state to resume with."""

    def end(self) -> None:
        """Release what `begin` has opened."""

    def work_thread(self) -> WorkThread:
        return WorkThread()

    async def open(self) -> Any:
        self._thread = self.work_thread()
        return await asyncio.shield(self._submit(self._begin))

    async def send(self, delivery: Delivery) -> None:
        while self._bytes > self.most_bytes:
            await asyncio.wait([next(iter(self._pending))])
        future = self._submit(partial(self._deliver, delivery, self.work_for(delivery)), delivery.batch.size)
        future.add_done_callback(partial(self._settle, delivery))

    async def close(self) -> None:
        if self._thread is None or self.is_closing:
            return
        self.is_closing = True
        is_stuck = bool(self._pending)
        ending = self._submit(self._end)
        self._thread.release()
        try:
            timeout = _STUCK_SECONDS if is_stuck else _PIPE_SECONDS if self.is_pipe else None
            await asyncio.wait([ending], timeout=timeout)
        finally:
            for future in list(self._pending):
                future.cancel()
        if not ending.cancelled():
            ending.result()
        elif not is_stuck:
            raise DestinationError(f"cannot finish {self.describe()}: nothing reads it")

    def _submit(self, call: Callable[[], T], size: int = 0) -> asyncio.Future[T]:
        assert self._thread is not None
        future = self._thread.submit(explaining(self.describe())(call))
        self._pending[future] = size + _DELIVERY_OVERHEAD
        self._bytes += size + _DELIVERY_OVERHEAD
        future.add_done_callback(self._forget)
        return future

    def _forget(self, future: asyncio.Future[Any]) -> None:
        self._bytes -= self._pending.pop(future)

    def _begin(self) -> Any:
        state = self.begin()
        self._has_begun = True
        return state

    def _deliver(self, delivery: Delivery, work: Callable[[], Any]) -> Any:
        if self.has_failed or self.is_closing:
            raise Abandoned
        delivery.sent = len(delivery.batch)  # the work may lower this
        try:
            return work()
        except Exception:
            self.has_failed = True
            raise

    def _end(self) -> None:
        if self._has_begun:
            self.end()

    def _settle(self, delivery: Delivery, future: asyncio.Future[Any]) -> None:
        match Abandoned() if future.cancelled() else future.exception():
            case None:
                delivery.finish(future.result())
            case Abandoned():
                pass
            case DestinationError() as error:
                self.context.fail(error)
            case error:
                self.context.fail(DestinationError(f"{self.describe()} failed: {error!r}"))
