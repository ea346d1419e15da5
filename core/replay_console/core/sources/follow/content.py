"""What a followed file holds, and the fingerprint that tells it under any name, compressed or not."""

import os
import sys
import time
import zlib
from contextlib import suppress
from typing import BinaryIO, Self

from msgspec import Struct

from replay_console.core.archive.compression import Inflater, compression_of
from replay_console.core.archive.stream import BLOCK_SIZE
from replay_console.core.errors import ArchiveError
from replay_console.core.sources.follow.names import is_compressed_name

WINDOW = 4096  # the bytes at each end of a fingerprint
_MAGIC_BYTES = 10  # enough to tell how a file is compressed
_INFLATED_BLOCK = BLOCK_SIZE // 2  # small enough for the inflater to need no thread
_SHORTEST_HOLE = 4  # fewer NULs may be the start of UTF-16 or UTF-32

Inode = tuple[int, int]  # with its device
Signature = tuple[int, int]  # size and time of change: while they stay, so does the content


def inode_of(status: os.stat_result) -> Inode:
    return status.st_dev, status.st_ino


def signature_of(status: os.stat_result) -> Signature:
    return status.st_size, status.st_mtime_ns


class Fingerprint(Struct, frozen=True, array_like=True):
    """Of the first `size` bytes of some content."""

    size: int
    heads: tuple[int, ...]  # checksums of its first 4, 8, 16... bytes, as far as the window
    tail: int

    def could_grow_into(self, longer: "Fingerprint") -> bool:
        shared = len(self.heads)
        return self.size < longer.size and shared > 0 and self.heads == longer.heads[:shared]


class Content:
    """A plain file, less the NULs that lead it when it was truncated under a writer that kept its offset."""

    is_compressed = False
    damage: ArchiveError | None = None  # why there is no more

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._start = self._hole()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._file.close()

    @property
    def status(self) -> os.stat_result:
        return os.fstat(self._file.fileno())

    @property
    def quiet_seconds(self) -> float:
        return abs(time.time() - self.status.st_mtime)

    def read(self, offset: int, size: int) -> bytes:
        return self._read(self._start + offset, size)

    def extent(self, limit: int = sys.maxsize) -> int:
        """Its size, if that is below `limit`."""
        return max(min(self._extent(self._start + limit) - self._start, limit), 0)

    def fingerprint(self, limit: int) -> Fingerprint:
        size = self.extent(limit)
        width = min(size, WINDOW)
        tail, head = self.read(size - width, width), self.read(0, width)
        heads = tuple(zlib.crc32(head[: 1 << power]) for power in range(2, len(head).bit_length()))
        return Fingerprint(size, heads, zlib.crc32(tail, zlib.crc32(head)))

    def starts_with(self, known: Fingerprint) -> bool:
        # The heads rule out most without decompressing far.
        heads = self.fingerprint(min(known.size, WINDOW)).heads if self.is_compressed else known.heads
        return heads == known.heads and self.fingerprint(known.size) == known

    def _read(self, offset: int, size: int) -> bytes:
        self._file.seek(offset)
        return self._file.read(size)

    def _extent(self, limit: int) -> int:
        return self.status.st_size

    def _hole(self) -> int:
        if self._read(0, _SHORTEST_HOLE) != bytes(_SHORTEST_HOLE):
            return 0
        offset = 0
        if sys.platform != "win32" and not self.is_compressed:
            with suppress(OSError):
                offset = self._file.seek(0, os.SEEK_DATA)
        while block := self._read(offset, BLOCK_SIZE):
            if rest := block.lstrip(b"\0"):
                return offset + len(block) - len(rest)
            offset += len(block)
        return offset


class CompressedContent(Content):
    """Reading goes forward cheaply; going back by more than the window starts over."""

    is_compressed = True

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._rewind()
        self._head: bytes | None = None
        super().__init__(file)
        self._head = self.read(0, WINDOW)

    def read(self, offset: int, size: int) -> bytes:
        if self._head is not None and offset + size <= len(self._head):
            return self._head[offset : offset + size]
        return super().read(offset, size)

    def _rewind(self) -> None:
        self._file.seek(0)
        head = self._file.read(_MAGIC_BYTES)
        compression = compression_of(head)
        self._inflater = None if compression is None else Inflater(self._file.read, head, compression)
        self._kept, self._end = b"", 0

    def _read(self, offset: int, size: int) -> bytes:
        if offset < self._end - len(self._kept):
            self._rewind()
        self._advance(offset, offset + size)
        return self._kept[offset - self._end + len(self._kept) :][:size]

    def _extent(self, limit: int) -> int:
        self._advance(limit, limit)
        return self._end

    def _advance(self, start: int, stop: int) -> None:
        """Decompress as far as `stop`, and keep all from a window before `start`."""
        try:
            while self._inflater and self._end < stop and (block := self._inflater.read(_INFLATED_BLOCK)):
                self._kept = self._kept[-WINDOW - max(self._end - start, 0) :] + block
                self._end += len(block)
        except ArchiveError as error:
            self.damage = error


def open_content(path: str, inode: Inode) -> Content:
    """Raises OSError; FileNotFoundError also if the name has passed to another file."""
    file = open(path, "rb", buffering=0)  # noqa: SIM115
    try:
        if inode_of(os.fstat(file.fileno())) != inode:
            raise FileNotFoundError(path)
        head = file.read(_MAGIC_BYTES)
        is_only_begun = len(head) < _MAGIC_BYTES and is_compressed_name(path)
        content = CompressedContent(file) if is_only_begun or compression_of(head) else Content(file)
        if head.startswith(b"PK\3\4") or content.read(257, 8) in (b"ustar\x0000", b"ustar  \0"):
            raise OSError(0, "a zip or tar file cannot be followed; play it without --follow")
        return content
    except OSError:
        file.close()
        raise
