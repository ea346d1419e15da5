"""Reads ahead on a thread of its own, so that a slow disk or a long search never holds up the event loop."""

import threading
from collections import deque
from collections.abc import Callable, Generator
from contextlib import closing
from functools import partial
from typing import Generic, TypeVar

from replay_console.core.system.allocator import reuse_freed_blocks
from replay_console.core.system.interruptible import interrupted_when

T = TypeVar("T")

_MOST_BYTES = 4 * 1024 * 1024


class ReadAhead(Generic[T]):
    """Holds a bounded number of bytes. An exception of the source is raised by `take`, in its place."""

    def __init__(self, size_of: Callable[[T], int]) -> None:
        self._size_of = size_of
        self._changed = threading.Condition()
        self._source: Generator[T] | None = None
        self._items: deque[tuple[T | Exception, int]] = deque()
        self._bytes = 0
        self._is_awaited = False
        self._is_closed = False
        self._thread = threading.Thread(target=self._run, name="reader", daemon=True)

    def start(self, on_arrival: Callable[[], object]) -> None:
        self._on_arrival = on_arrival
        self._thread.start()

    def switch_to(self, source: Generator[T] | None) -> None:
        """Drop what is read, and go on from `source`."""
        with self._changed:
            self._source, self._bytes = source, 0
            self._items.clear()
            self._changed.notify()

    def take(self) -> T | None:
        """The next item. After None, `on_arrival` is called, on the reading thread, when there is one."""
        with self._changed:
            self._is_awaited = not self._items
            if not self._items:
                return None
            item, size = self._items.popleft()
            self._bytes -= size
            if self._bytes <= _MOST_BYTES // 2:
                self._changed.notify()
        if isinstance(item, Exception):
            raise item
        return item

    def close(self, then: Callable[[], None]) -> None:
        """Calls `then` once the source is closed. If a read hangs, it is never called."""
        self._is_closed = True
        self.switch_to(None)
        self._thread.join(timeout=0.5)
        if not self._thread.is_alive():
            then()

    def _run(self) -> None:
        reuse_freed_blocks()
        finished = None
        while not self._is_closed:
            with self._changed:
                while self._source in (None, finished) and not self._is_closed:
                    self._changed.wait()
                source = finished = self._source
            if source is not None:
                try:
                    with closing(source), interrupted_when(partial(self._is_replaced, source)):
                        all(self._put(source, item, self._size_of(item)) for item in source)
                except Exception as error:
                    self._put(source, error, 0)

    def _is_replaced(self, source: Generator[T]) -> bool:
        return self._source is not source

    def _put(self, source: Generator[T], item: T | Exception, size: int) -> bool:
        with self._changed:
            if self._source is source:
                self._items.append((item, size))
                self._bytes += size
                if self._is_awaited:
                    self._is_awaited = False
                    self._on_arrival()
            while self._source is source and self._bytes >= _MOST_BYTES:
                self._changed.wait()
            return self._source is source
