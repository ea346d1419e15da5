"""A whole file as it was when it was listed. Reading it gives that content, or fails."""

import hashlib
import io
import os
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from replay_console.core.errors import ArchiveError

READ_ONLY = os.O_RDONLY | getattr(os, "O_BINARY", 0)

_SAMPLES, _SAMPLE_BYTES = 256, 4096  # a file up to their product is hashed whole
_CHECKSUM_BLOCK = 4 * 1024 * 1024  # large, since a thread waits for the interpreter lock after each
_READ_AT_ONCE = 16 * 1024  # one look at the file's status is then enough, which counts for many tiny files
_WRITE_SECONDS = 0.05  # an append changes the modification time slightly before the size


class StoredFile(ABC):
    """A file on disk, or an object in a bucket."""

    name: str
    size: int
    modified: int | None  # nanoseconds since 1970

    @abstractmethod
    def open(self) -> io.RawIOBase:
        """A seekable file. This and its reads raise OSError, or ArchiveError once the content has changed."""

    @abstractmethod
    def digest(self, size: int) -> str:
        """Identifies the first `size` bytes, without reading them all."""

    def version(self) -> object:
        """Changes whenever the content does, and may change when it does not. It is quick to get."""
        return self.name, self.digest(self.size)

    def checksums(self, start: int, crc: int, stop: int) -> Iterator[tuple[int, int]]:
        """Growing lengths up to `stop`, each with its CRC-32, given the `crc` of the first `start` bytes.

        Yields nothing where the digest already covers every byte.
        """
        return iter(())


class DiskFile(StoredFile):
    def __init__(self, name: str, status: os.stat_result | None) -> None:
        self.name = name
        self.size, self.modified = (status.st_size, status.st_mtime_ns) if status else (0, None)
        self._status_changed = status and status.st_ctime_ns
        self._ends: int | None = None
        self._digests: dict[int, str] = {}

    def version(self) -> object:
        return os.path.abspath(self.name), self.size, self.modified, self._status_changed

    def allow_growth(self) -> None:
        """Remember how the file starts and ends, so that an append can be told from new content."""
        with suppress(OSError), io.FileIO(self.name) as file:
            self._ends = self._hash_of_ends(file)

    def open(self) -> Any:
        if 0 < self.size < _READ_AT_ONCE:
            descriptor = os.open(self.name, READ_ONLY)  # a file object would ask for the status once more
            try:
                content, status = os.read(descriptor, self.size), os.fstat(descriptor)
            finally:
                os.close(descriptor)
            if (len(content), status.st_size, status.st_mtime_ns) == (self.size, self.size, self.modified):
                return io.BytesIO(content)
        return _UnchangedFile(self)

    def change_in(self, file: io.FileIO, status: os.stat_result) -> str | None:
        """What has happened to the listed content, given that the file's size or time has changed."""
        if status.st_size == self.size > 0:
            time.sleep(_WRITE_SECONDS)
            status = os.fstat(file.fileno())
        if status.st_size < self.size:
            return "truncated or replaced"
        has_only_grown = not self.size or (
            status.st_size > self.size and self._hash_of_ends(file) == self._ends
        )
        return None if has_only_grown else "changed or replaced"

    def _hash_of_ends(self, file: io.FileIO) -> int:
        place, width = file.tell(), min(self.size, _SAMPLE_BYTES)
        ends = hash(tuple(_read_at(file, start, width) for start in (0, self.size - width)))
        file.seek(place)
        return ends

    def digest(self, size: int) -> str:
        """The samples reach from the first byte to the last, so an edit that shifts offsets changes one."""
        if size not in self._digests:
            if size <= _SAMPLES * _SAMPLE_BYTES:
                samples = [(0, size)]
            else:
                last = size - _SAMPLE_BYTES
                samples = [(last * at // (_SAMPLES - 1), _SAMPLE_BYTES) for at in range(_SAMPLES)]
            try:
                with io.FileIO(self.name) as file:
                    content = b"".join(_read_at(file, *sample) for sample in samples)
            except OSError:
                return "unreadable"
            self._digests[size] = hashlib.sha256(content).hexdigest()[:32]
        return self._digests[size]

    def checksums(self, start: int, crc: int, stop: int) -> Iterator[tuple[int, int]]:
        if stop <= _SAMPLES * _SAMPLE_BYTES:
            return
        from isal.isal_zlib import crc32

        block = memoryview(bytearray(_CHECKSUM_BLOCK))
        with suppress(OSError, ArchiveError), self.open() as file:
            file.seek(start)
            while length := file.readinto(block[: stop - start]):
                start, crc = start + length, crc32(block[:length], crc)
                yield start, crc


def _read_at(file: io.FileIO, start: int, size: int) -> bytes:
    file.seek(start)
    return os.read(file.fileno(), size)


class _UnchangedFile(io.FileIO):
    """Looks at the file after each read, so that no byte of other content gets out."""

    def __init__(self, listed: DiskFile) -> None:
        super().__init__(listed.name)
        self._listed = listed
        self._accepted = (listed.size, listed.modified)

    def read(self, size: int | None = -1, /) -> bytes:
        data = super().read(-1 if size is None else size)
        self._check()
        return data

    def readinto(self, buffer: Any, /) -> int:
        length = super().readinto(buffer)
        self._check()
        return length

    def _check(self) -> None:
        status = os.fstat(self.fileno())
        if (now := (status.st_size, status.st_mtime_ns)) != self._accepted:
            has_shrunk = status.st_size < self._accepted[0]
            if change := "truncated or replaced" if has_shrunk else self._listed.change_in(self, status):
                raise ArchiveError(f"the file was {change} during the run; --follow reads files that rotate")
            self._accepted = now
