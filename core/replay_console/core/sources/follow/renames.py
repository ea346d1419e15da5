"""Asks Linux where a file was renamed to. The watch library reports only that one name went and one came."""

import ctypes
import os
import struct
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress

_MOVED_FROM, _MOVED_TO, _DELETE = 0x40, 0x80, 0x200  # from inotify(7)
_EVENT = struct.Struct("iIII")  # the folder, the kind, a number that pairs a rename's halves, the name's size


class Renames:
    """On other systems, or where Linux refuses, it knows of none."""

    def __init__(self, folders: Iterable[str]) -> None:
        self._descriptor = -1
        self._folders: dict[int, str] = {}
        self._events: list[tuple[int, int, str]] = []
        if sys.platform == "linux":
            libc, kinds = ctypes.CDLL(None), _MOVED_FROM | _MOVED_TO | _DELETE
            self._descriptor = libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
            for folder in folders:
                self._folders[libc.inotify_add_watch(self._descriptor, os.fsencode(folder), kinds)] = folder

    def recent(self) -> dict[str, str]:
        """New paths by old ones, since the call before last, because the watch may report them later.

        A path that also lost a file in another way is left out.
        """
        earlier, self._events = self._events, list(self._read())
        events = earlier + self._events
        arrived = {pair: path for kind, pair, path in events if kind & _MOVED_TO}
        lost = {path for _, pair, path in events if pair not in arrived}
        return {path: arrived[pair] for kind, pair, path in events if kind & _MOVED_FROM and path not in lost}

    def _read(self) -> Iterator[tuple[int, int, str]]:
        with suppress(BlockingIOError):
            while self._descriptor >= 0:
                data, end = os.read(self._descriptor, 64 * 1024), 0
                while end < len(data):
                    folder, kind, pair, size = _EVENT.unpack_from(data, end)
                    end += _EVENT.size + size
                    name = os.fsdecode(data[end - size : end].rstrip(b"\0"))
                    yield kind, pair, os.path.join(self._folders.get(folder, ""), name)

    def close(self) -> None:
        if self._descriptor >= 0:
            os.close(self._descriptor)
        self._descriptor = -1
