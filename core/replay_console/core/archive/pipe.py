"""Reads a pipe without blocking its caller."""

import os
from collections.abc import Callable
from contextlib import suppress
from queue import Empty, Queue
from threading import Thread

_PIPE_READ = 256 * 1024
_PIPE_WAIT = 0.02  # seconds


class Pipe:
    """Standard input, a FIFO or a device. A thread does the waiting, which works on every system."""

    def __init__(self, open_descriptor: Callable[[], int]) -> None:
        self._arrived: Queue[bytes | OSError] = Queue(maxsize=4)
        self._taken = 0
        self._is_over = False
        Thread(target=self._listen, args=(open_descriptor,), name="pipe", daemon=True).start()

    def read(self, size: int, /) -> bytes | None:
        if self._is_over:
            return b""
        try:
            block = self._arrived.get(timeout=_PIPE_WAIT)
        except Empty:
            return None
        if isinstance(block, OSError):
            raise block
        self._taken += len(block)
        self._is_over = not block
        return block

    def tell(self) -> int:
        return self._taken

    def close(self) -> None:
        self._is_over = True
        with suppress(Empty):
            while True:
                self._arrived.get_nowait()

    def _listen(self, open_descriptor: Callable[[], int]) -> None:
        try:
            descriptor = open_descriptor()
            try:
                while not self._is_over and (block := os.read(descriptor, _PIPE_READ)):
                    self._arrived.put(block)
            finally:
                os.close(descriptor)
            self._arrived.put(b"")
        except OSError as error:
            self._arrived.put(error)
