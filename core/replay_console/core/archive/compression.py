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
UNDECIDED = {start[:size] for start in SIGNATURES for size in range(len(start))}  # heads too short to tell
_ANY_SIGNATURE = tuple(SIGNATURES)
_THREAD_BLOCK = 1024 * 1024  # large, since the thread waits for the interpreter lock after each
_THREAD_WORTHY_READ = 256 * 1024  # smaller reads mean that many files are open
_LAST_BYTES = 32
_LENGTH_TOLERANCE = 64 * 1024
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
    options = {zstd.DecompressionParameter.window_log_max: 31}  # the most that `zstd --long` writes
    return zstd.ZstdDecompressor(options=options), zstd.ZstdError


class CutShort(ArchiveError):
    """The data ends too soon. All that came before is as it was written."""


class DamagedData(ArchiveError):
    """Only the first `sound_bytes` of the content passed a checksum. The rest may be garbled."""

    def __init__(self, message: str, sound_bytes: int = 0) -> None:
        super().__init__(message)
        self.sound_bytes = sound_bytes

    def with_advice(self) -> "DamagedData":
        """For a file whose unchecked records are held back."""
        advice = "--salvage plays what can be read, though some of it may be garbled"
        return DamagedData(f"{self}; {advice}", self.sound_bytes)


class Inflater:
    """Reads any number of members as one. Past the first megabyte, a thread works one block ahead."""

    def __init__(
        self,
        read: Read,
        head: bytes,
        compression: str,
        seek: Callable[[int, int], int] | None = None,
        known_damage: DamagedData | None = None,
    ) -> None:
        self.sound_bytes = self.sound_input = 0  # up to the end of the last member that passed its checksum
        self._known_damage = known_damage
        self._last_input = head[-_LAST_BYTES:]
        self._read = read
        self._seek = seek
        self._consumed = len(head)
        self._failure: ArchiveError | None = None
        self._input = head
        self._compression = compression
        self._member: Any = None
        self._error_type: type[Exception] = OSError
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
            except DamagedData as failure:
                self._failure = failure
            if salvaged := self._salvage(size):
                return salvaged
        raise self._failure

    def _salvage(self, size: int) -> bytes:
        """A call that fails loses all its output, so start again, and take tiny steps near the damage."""
        if self._seek is None or self._known_damage is not None:
            return b""
        self._seek(-self._consumed, SEEK_CUR)
        again, salvaged = Inflater(self._read, b"", self._compression), bytearray()
        with suppress(ArchiveError):
            while (gap := self._inflated - again._inflated) > -size - _THREAD_BLOCK:
                step = _SKIPPING_STEP if gap > _THREAD_BLOCK else _SALVAGING_STEP
                if not (block := again._next_block(step)):
                    break
                salvaged += block[max(gap, 0) :]
        return bytes(salvaged)

    def _next_block(self, size: int) -> bytes | None:
        while True:
            if self._known_damage is not None and self.sound_bytes >= self._known_damage.sound_bytes:
                raise self._known_damage
            if self._member is None and (start := self._input.lstrip(b"\0")):  # NULs pad between members
                self._input = start
                self._member, self._error_type = _decompressor(self._compression)
            if self._member is not None:
                if block := self._decompress(size):
                    return block
                if self._member is None:
                    continue
            more = self._read(size // 2 + 1)
            if more == b"" and self._member is not None:
                raise self._early_end()
            if not more:
                return more
            self._input, self._last_input = more, (self._last_input + more[-_LAST_BYTES:])[-_LAST_BYTES:]
            self._consumed += len(more)

    def _decompress(self, size: int) -> bytes:
        data, self._input = self._input, b""
        try:
            block: bytes = self._member.decompress(data, size)
        except self._error_type as error:
            raise self._damaged(str(error)) from error
        self._inflated += len(block)
        if self._member.eof:
            self._input, self._member = self._member.unused_data, None
            self.sound_bytes, self.sound_input = self._inflated, self._consumed - len(self._input)
        return block

    def _damaged(self, cause: str) -> DamagedData:
        return DamagedData(f"the {self._compression} data is damaged ({cause})", self.sound_bytes)

    def _early_end(self) -> ArchiveError:
        """Damaged gzip data can look cut short, since almost any bytes decode as more of it."""
        if self._compression == "gzip":
            stated = int.from_bytes(self._last_input[-4:], "little")  # the length, if the file is whole
            found = (self._inflated - self.sound_bytes) % 2**32
            if abs(stated - found) < min(stated, found, _LENGTH_TOLERANCE):
                return self._damaged("it does not end where it should")
            if self._last_input in (bytes(_LAST_BYTES), b"\xff" * _LAST_BYTES):
                return self._damaged("its end is blanked out")
        return CutShort(f"the {self._compression} data is cut short")
