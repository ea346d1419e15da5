"""Recognises compressed data by its first bytes, and inflates it in bounded pieces."""

import sys
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from importlib import import_module
from io import SEEK_CUR, BytesIO
from typing import Any

from replay_console.core.archive.raw import Read
from replay_console.core.errors import ArchiveError

ZSTD_MODULE = "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd"
SIGNATURES = {
    b"\x1f\x8b\x08": "gzip",
    b"\xfd7zXZ\x00": "xz",
    b"\x28\xb5\x2f\xfd": "zstd",
    b"\x50\x2a\x4d\x18": "zstd",  # the skippable frame that pzstd starts with
    **{b"BZh%d%b" % (level, block): "bzip2" for level in range(1, 10) for block in (b"1AY&SY", b"\x17rE8P")},
}
_ANY_SIGNATURE = tuple(SIGNATURES)
_THREAD_BLOCK = 1024 * 1024  # large, since the thread waits for the interpreter lock after each
_THREAD_WORTHY_READ = 256 * 1024  # smaller reads mean that many files are open
_SKIPPING_STEP, _SALVAGING_STEP = 4096, 16


def compression_of(head: bytes) -> str | None:
    if not head.startswith(_ANY_SIGNATURE):
        return None
    return next(name for signature, name in SIGNATURES.items() if head.startswith(signature))


def _decompressor(compression: str) -> tuple[Any, Any]:
    """A decompressor for one member, and what it raises for damaged data."""
    if compression == "gzip":
        from isal import igzip_lib

        return igzip_lib.IgzipDecompressor(flag=igzip_lib.DECOMP_GZIP), igzip_lib.IsalError
    if compression == "bzip2":
        import bz2

        return bz2.BZ2Decompressor(), OSError
    if compression == "xz":
        import lzma

        return lzma.LZMADecompressor(), lzma.LZMAError
    zstd = import_module(ZSTD_MODULE)
    return zstd.ZstdDecompressor(), zstd.ZstdError


class _Damaged(ArchiveError):
    pass


class Inflater:
    """Reads any number of members as one. Past the first megabyte, a thread works one block ahead."""

    def __init__(
        self, read: Read, head: bytes, compression: str, seek: Callable[[int, int], int] | None = None
    ) -> None:
        self._read = read
        self._seek = seek
        self._consumed = len(head)
        self._failure: ArchiveError | None = None
        self._input = head
        self._compression = compression
        self._member: Any = None
        self._damage: type[Exception] = OSError
        self._inflated = 0
        self._thread: ThreadPoolExecutor | None = None
        self._next: Future[bytes | None] | None = None
        self._ready = BytesIO()

    def read(self, size: int) -> bytes | None:
        if self._thread is None and self._inflated > _THREAD_BLOCK and size >= _THREAD_WORTHY_READ:
            self._thread = ThreadPoolExecutor(1, "inflate")
            self._next = self._thread.submit(self._inflate, _THREAD_BLOCK)
        if self._thread is None or self._next is None:
            return self._inflate(size)
        if block := self._ready.read(size):
            return block
        inflated = self._next.result()
        self._next = self._thread.submit(self._inflate, _THREAD_BLOCK)
        self._ready = BytesIO(inflated or b"")
        return inflated and self._ready.read(size)

    def close(self) -> None:
        if self._thread is not None:
            self._thread.shutdown()

    def _inflate(self, size: int) -> bytes | None:
        if self._failure is None:
            try:
                return self._next_block(size)
            except _Damaged as failure:
                self._failure = failure
            if salvaged := self._salvage(size):
                return salvaged
        raise self._failure

    def _salvage(self, size: int) -> bytes:
        """A call that fails loses all its output, so start again, and take tiny steps near the damage."""
        if self._seek is None:
            return b""
        self._seek(-self._consumed, SEEK_CUR)
        again, salvaged = Inflater(self._read, b"", self._compression), bytearray()
        with suppress(ArchiveError):
            while (gap := self._inflated - again._inflated) > -size - _THREAD_BLOCK:
                if not (
                    block := again._next_block(_SKIPPING_STEP if gap > _THREAD_BLOCK else _SALVAGING_STEP)
                ):
                    break
                salvaged += block[max(gap, 0) :]
        return bytes(salvaged)

    def _next_block(self, size: int) -> bytes | None:
        while True:
            if self._member is None and (start := self._input.lstrip(b"\0")):  # NULs pad between members
                self._input = start
                self._member, self._damage = _decompressor(self._compression)
            if self._member is not None:
                if block := self._decompress(size):
                    return block
                if self._member is None:
                    continue
            more = self._read(size // 2 + 1)
            if more == b"" and self._member is not None:
                raise ArchiveError(f"the {self._compression} data is cut short")
            if not more:
                return more
            self._input = more
            self._consumed += len(more)

    def _decompress(self, size: int) -> bytes:
        data, self._input = self._input, b""
        try:
            block: bytes = self._member.decompress(data, size)
        except self._damage as error:
            raise _Damaged(f"the {self._compression} data is damaged ({error})") from error
        if self._member.eof:
            self._input, self._member = self._member.unused_data, None
        self._inflated += len(block)
        return block
