"""A file or pipe that is being written. Every call here may block, and raises OSError."""

import os
import select
import stat
import sys
import zlib
from contextlib import suppress
from io import FileIO

from replay_console.core.archive.compressors import Codec, Compressor


class Sink:
    """It has no buffer, apart from its compressor's."""

    def __init__(self, file: FileIO, codec: Codec | None = None, *, length: int = 0, crc: int | None = None):
        """Goes on after the file's first `length` bytes. Given their `crc`, it keeps that current."""
        self.length = length
        self.crc = crc
        self._file = file
        self._codec = codec
        self._member: Compressor | None = None
        self._is_ours = file.closefd and stat.S_ISREG(os.fstat(file.fileno()).st_mode)
        if self._is_ours:
            file.truncate(file.seek(length))

    @classmethod
    def standard_output(cls) -> "Sink":
        """Bypasses sys.stdout, whose lock a stuck write would hold while the interpreter tries to exit."""
        if sys.__stdout__ is None:
            raise OSError("this process has none")
        sys.__stdout__.flush()
        return cls(FileIO(sys.__stdout__.fileno(), "w", closefd=False))

    def write(self, data: bytes) -> None:
        if self._codec is not None:
            self._member = self._member or self._codec.new_member()
            data = self._member.compress(data)
        self._put(data)

    def seal(self) -> None:
        """Make the file complete as it stands, so that it can be read or be cut back to here."""
        if self._member is not None:
            member, self._member = self._member, None
            self._put(member.flush())

    def sync(self) -> None:
        if self._is_ours:
            os.fsync(self._file.fileno())

    def close(self) -> None:
        self._file.close()

    def _put(self, data: bytes) -> None:
        rest = memoryview(data)
        try:
            while rest:
                if (written := self._file.write(rest)) is None:  # another program made the pipe non-blocking
                    select.select([], [self._file], [])
                rest = rest[written:]
        except OSError:
            if self._is_ours:
                with suppress(OSError):
                    self._file.truncate(self.length)  # a full disk leaves no half record
            raise
        self.length += len(data)
        if self.crc is not None:
            self.crc = zlib.crc32(data, self.crc)
