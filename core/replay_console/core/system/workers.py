"""Runs work in other processes, and hands back the results in order."""

import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future
from contextlib import contextmanager
from typing import TypeVar

from replay_console.core.errors import ReplayError
from replay_console.core.system.interruptible import close_idle_helpers

T = TypeVar("T")

_AHEAD = 3  # tasks in flight for each worker


class Workers:
    """With a count of 1, work runs in the caller. Otherwise processes start when it first arrives."""

    def __init__(self, count: int) -> None:
        self.count = count
        self._pool: Executor | None = None

    def close(self) -> None:
        close_idle_helpers()
        pool, self._pool = self._pool, None
        if pool is not None:
            pool.shutdown(cancel_futures=True)

    def results(self, items: Iterable[T | Callable[[], T]]) -> Generator[T]:
        """What each callable returns, and any other item as it is. Errors too come out in their place."""
        if self.count == 1:
            return (item() if callable(item) else item for item in items)
        return self._in_parallel(iter(items))

    def _in_parallel(self, items: Iterator[T | Callable[[], T]]) -> Generator[T]:
        pending: deque[Future[T]] = deque()

        def finished(keep: int) -> Iterator[T]:
            while len(pending) > keep or (pending and pending[0].done()):
                yield pending.popleft().result()

        try:
            while True:
                try:
                    item = next(items)
                except StopIteration:
                    break
                except Exception:
                    yield from finished(0)
                    raise
                if callable(item):
                    pending.append(self._submit(item))
                    yield from finished(self.count * _AHEAD)
                else:
                    yield from finished(0)
                    yield item
            yield from finished(0)
        except BrokenExecutor:
            raise ReplayError(
                "a worker process died, perhaps for lack of memory; try fewer --workers. "
                'A script that uses workers needs an `if __name__ == "__main__":` guard'
            ) from None
        finally:
            for future in pending:
                future.cancel()

    def _submit(self, task: Callable[[], T]) -> Future[T]:
        if self._pool is None:
            from concurrent.futures import ProcessPoolExecutor
            from multiprocessing import get_context

            self._pool = ProcessPoolExecutor(self.count, get_context("spawn"), _start_worker)
        with _interrupts_held():
            return self._pool.submit(task)


@contextmanager
def _interrupts_held() -> Iterator[None]:
    """A process that starts in here inherits the mask, so Ctrl-C cannot catch it while it loads."""
    if sys.platform == "win32":
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _start_worker() -> None:
    for name in {"SIGINT", "SIGHUP"} & set(dir(signal)):  # a terminal sends these to all; the parent decides
        signal.signal(getattr(signal, name), signal.SIG_IGN)
    end_with_parent()


def end_with_parent() -> None:
    """In a child of multiprocessing: exit as soon as the parent has ended, however it does."""
    from multiprocessing import parent_process

    def wait() -> None:
        if (parent := parent_process()) is not None:
            parent.join()
            os._exit(1)

    threading.Thread(target=wait, daemon=True).start()
