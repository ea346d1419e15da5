"""Reads a followed file at any offset, and recognises its content after a rename or compression."""

import os
import sys
import time
import zlib
from collections.abc import Iterator
from contextlib import suppress
from typing import BinaryIO

from msgspec import Struct

from replay_console.core.archive.compression import CutShort, DamagedData, Inflater, compression_of
from replay_console.core.archive.rotation import is_compressed_name
from replay_console.core.archive.stream import BLOCK_SIZE
from replay_console.core.errors import ArchiveError
from replay_console.core.system.sharing import open_shared

COMPARED_BYTES = 4096  # at each end of a prefix
_MAGIC_BYTES = 10  # enough to tell how a file is compressed
_INFLATED_BLOCK = BLOCK_SIZE // 2  # small enough for the inflater to need no thread
_CHECKED_AT_ONCE = 4 * 1024 * 1024
_FEWEST_NULS = 4  # fewer NULs may be the start of UTF-16 or UTF-32

Inode = tuple[int, int]  # device and inode number
Signature = tuple[int, int]  # size and modification time


def inode_of(status: os.stat_result) -> Inode:
    return status.st_dev, status.st_ino


def signature_of(status: os.stat_result) -> Signature:
    return status.st_size, status.st_mtime_ns


class Prefix(Struct, frozen=True, array_like=True):
    """Checksums of the first `size` bytes of a log, decompressed. Checkpoints store it."""

    size: int
    heads: tuple[int, ...]  # of its first 4, 8, 16... bytes, up to COMPARED_BYTES
    tail: int  # of its first and its last COMPARED_BYTES

    def could_grow_into(self, longer: "Prefix") -> bool:
        shared = len(self.heads)
        return self.size < longer.size and shared > 0 and self.heads == longer.heads[:shared]


class LogFile:
    """An uncompressed file. Leading NULs are left out: they appear when a writer outlives a truncation."""

    is_compressed = False
    damage: ArchiveError | None = None  # why decompression stopped early

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._start = self._leading_nuls()

    def close(self) -> None:
        self._file.close()

    @property
    def status(self) -> os.stat_result:
        return os.fstat(self._file.fileno())

    @property
    def leading_nuls(self) -> int:
        """How long the file was when it was truncated, if its writer kept its offset."""
        return self._start

    @property
    def quiet_seconds(self) -> float:
        return abs(time.time() - self.status.st_mtime)

    def read(self, offset: int, size: int) -> bytes:
        return self._read(self._start + offset, size)

    def extent(self, limit: int = sys.maxsize) -> int:
        """Its size, if that is below `limit`."""
        return max(min(self._extent(self._start + limit) - self._start, limit), 0)

    def check(self) -> Iterator[None]:
        """Read a compressed file through to its checksums, so that `readable` can hold back the rest."""
        return iter(())

    def readable(self, *, is_final: bool) -> int:
        """How much may be played. `is_final` says that a file that is cut short will stay so."""
        return sys.maxsize

    def prefix(self, limit: int) -> Prefix:
        size = self.extent(limit)
        width = min(size, COMPARED_BYTES)
        tail, head = self.read(size - width, width), self.read(0, width)
        heads = tuple(zlib.crc32(head[: 1 << power]) for power in range(2, len(head).bit_length()))
        return Prefix(size, heads, zlib.crc32(tail, zlib.crc32(head)))

    def starts_with(self, known: Prefix) -> bool:
        # Compare the start first, to avoid decompressing a file that is clearly another.
        heads = self.prefix(min(known.size, COMPARED_BYTES)).heads if self.is_compressed else known.heads
        return heads == known.heads and self.prefix(known.size) == known

    def _read(self, offset: int, size: int) -> bytes:
        self._file.seek(offset)
        return self._file.read(size)

    def _extent(self, limit: int) -> int:
        return self.status.st_size

    def _leading_nuls(self) -> int:
        if self._read(0, _FEWEST_NULS) != bytes(_FEWEST_NULS):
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


class CompressedLogFile(LogFile):
    """Reading goes forward cheaply; going back by more than COMPARED_BYTES starts over."""

    is_compressed = True

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._sound_bytes = sys.maxsize
        self._rewind()
        self._head: bytes | None = None
        super().__init__(file)
        self._head = self.read(0, COMPARED_BYTES)

    def read(self, offset: int, size: int) -> bytes:
        if self._head is not None and offset + size <= len(self._head):
            return self._head[offset : offset + size]
        return super().read(offset, size)

    def check(self) -> Iterator[None]:
        while self.extent(limit := self._end + _CHECKED_AT_ONCE) == limit:
            yield
        if self.damage is not None and self._inflater is not None:
            self._sound_bytes = self._inflater.sound_bytes - self._start
            self.damage = self.damage.with_advice() if isinstance(self.damage, DamagedData) else self.damage

    def readable(self, *, is_final: bool) -> int:
        return sys.maxsize if is_final and isinstance(self.damage, CutShort) else self._sound_bytes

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
        """Decompress as far as `stop`, and keep the bytes from COMPARED_BYTES before `start` on."""
        try:
            while self._inflater and self._end < stop and (block := self._inflater.read(_INFLATED_BLOCK)):
                self._kept = self._kept[-COMPARED_BYTES - max(self._end - start, 0) :] + block
                self._end += len(block)
        except ArchiveError as error:
            self.damage = self.damage or error


def open_log_file(path: str, inode: Inode) -> LogFile:
    """Raises OSError; FileNotFoundError also if the name now belongs to another file."""
    file = open_shared(path)
    try:
        if inode_of(os.fstat(file.fileno())) != inode:
            raise FileNotFoundError(path)
        head = file.read(_MAGIC_BYTES)
        is_only_begun = len(head) < _MAGIC_BYTES and is_compressed_name(path)
        content = CompressedLogFile(file) if is_only_begun or compression_of(head) else LogFile(file)
        if head.startswith(b"PK\3\4") or content.read(257, 8) in (b"ustar\x0000", b"ustar  \0"):
            raise OSError(0, "a zip or tar file cannot be followed; play it without --follow")
        return content
    except OSError:
        file.close()
        raise
