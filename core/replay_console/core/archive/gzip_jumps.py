"""Lets a reader jump about in large gzip files, by saving the decompressor's state at intervals."""

import io
import threading
import zlib
from bisect import bisect_right
from collections.abc import Sequence
from contextlib import closing, suppress
from functools import partial
from operator import attrgetter
from typing import Any, NamedTuple

from replay_console.core.archive.compression import compression_of
from replay_console.core.archive.files import ArchiveFile
from replay_console.core.archive.storage.stored import DiskFile, StoredFile
from replay_console.core.errors import ArchiveError

_MOST_POINTS = 400  # each holds about 40 KB
_LEAST_SPACING = 512 * 1024  # bytes on disk
_READ_BYTES = 64 * 1024
_SKIP_BYTES = 1024 * 1024
_GZIP = 16 + zlib.MAX_WBITS


class _SavedState(NamedTuple):
    offset: int  # in the content
    disk_offset: int
    state: Any  # the decompressor; None between members


class GzipJumps:
    """`files` replace the ones given. A thread finds the points, and jumps get quicker as it goes on."""

    def __init__(self, files: Sequence[ArchiveFile]) -> None:
        self._spacing = max(sum(file.size for file in files) // _MOST_POINTS, _LEAST_SPACING)
        self._points = {file: [_SavedState(0, 0, None)] for file in files if self._is_large_gzip(file)}
        self.files = [
            file._replace(open_raw=partial(_Decompressed, file.stored, points))
            if (points := self._points.get(file))
            else file
            for file in files
        ]
        self._is_closed = False
        self.thread = threading.Thread(target=self._find_points, name="gzip points", daemon=True)
        self.thread.start()

    def close(self) -> None:
        self._is_closed = True

    def _is_large_gzip(self, file: ArchiveFile) -> bool:
        if file.member is None and isinstance(file.stored, DiskFile) and file.size > 2 * self._spacing:
            with suppress(OSError, ArchiveError), file.stored.open() as raw:
                return compression_of(raw.read(16) or b"") == "gzip"
        return False

    def _find_points(self) -> None:
        for file, points in self._points.items():
            with suppress(ArchiveError, OSError), closing(_Decompressed(file.stored, points)) as content:
                while not self._is_closed and content.read(_SKIP_BYTES):
                    if content.tell() - points[-1].disk_offset >= self._spacing:
                        points.append(content.point())


class _Decompressed:
    """The decompressed bytes, as a raw file. It uses zlib, whose state can be copied, unlike isal's."""

    def __init__(self, stored: StoredFile, points: list[_SavedState]) -> None:
        self._file = stored.open()
        self._points = points
        self._go_to(points[0])

    def _go_to(self, point: _SavedState) -> None:
        self._offset, self._input, self._state = point.offset, b"", point.state and point.state.copy()
        self._file.seek(point.disk_offset)

    def point(self) -> _SavedState:
        return _SavedState(self._offset, self.tell(), self._state and self._state.copy())

    def tell(self) -> int:
        return self._file.tell() - len(self._input)

    def read(self, size: int) -> bytes:
        while True:
            data = self._input or self._file.read(_READ_BYTES) or b""
            if self._state is None:
                if not data:
                    return b""
                if not (data := data.lstrip(b"\0")):  # NULs pad between members
                    self._input = b""
                    continue
                self._state = zlib.decompressobj(_GZIP)
            try:
                block: bytes = self._state.decompress(data, size)
            except zlib.error as error:
                raise ArchiveError(f"the gzip data is damaged ({error})") from error
            self._input = self._state.unconsumed_tail
            if self._state.eof:
                self._input, self._state = self._state.unused_data, None
            if block:
                self._offset += len(block)
                return block
            if not data and self._state is not None:
                raise ArchiveError("the gzip data is cut short")

    def seek(self, gap: int, whence: int) -> int:
        assert whence == io.SEEK_CUR and gap >= 0
        target = self._offset + gap
        point = self._points[bisect_right(self._points, target, key=attrgetter("offset")) - 1]
        if point.offset > self._offset:
            self._go_to(point)
        while self._offset < target and self.read(min(target - self._offset, _SKIP_BYTES)):
            pass
        return self._offset

    def close(self) -> None:
        self._file.close()
