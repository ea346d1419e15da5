"""The members of a tar file, compressed or not."""

import tarfile
import weakref
from contextlib import closing, suppress
from functools import partial
from posixpath import normpath
from threading import Lock
from typing import IO, Any

from replay_console.core.archive.compression import CutShort, DamagedData, compression_of
from replay_console.core.archive.members import Content, Listing, Member
from replay_console.core.archive.scratch import scratch_file
from replay_console.core.archive.storage.stored import StoredFile
from replay_console.core.archive.stream import Stream
from replay_console.core.errors import ArchiveError

_WASTED_PASSES = 4  # of inflating only to skip, before a compressed tar is unpacked to a temporary file


def list_tar(stored: StoredFile, *, salvage: bool, as_in_0_1: bool) -> Listing:
    """Release 0.1 left out hard links, and did not look for the end of the archive."""
    archive = _Tar(stored)
    entries: list[tarfile.TarInfo] = []
    damage = None
    with closing(archive.stream()) as stream:
        headers: Any = _ForwardFile(stream)
        try:
            # Reading past zero blocks finds the members of tar files that were joined together.
            with tarfile.TarFile(fileobj=headers, ignore_zeros=True, tarinfo=_Header) as tar:
                for entry in tar:
                    entries.append(entry)
            if entries and stream.offset < _end_of(entries[-1]) + tarfile.BLOCKSIZE and not as_in_0_1:
                damage = "the tar file is cut short: it lacks the blocks that mark its end"
        except (tarfile.TarError, ArchiveError) as error:
            damage = f"the tar file is cut short or damaged: {error}"
        archive.length = stream.offset
        must_check = damage and stream.starts_compressed() and not (salvage or as_in_0_1)
        if must_check and (garbled := _damage_in(stream)):
            entries = [entry for entry in entries if _end_of(entry) <= garbled.sound_bytes]
            damage = str(garbled.with_advice())
    contents: dict[str, tarfile.TarInfo | None] = {}
    members = []
    for entry in entries:
        if entry.isreg() or (entry.islnk() and not as_in_0_1):
            content = entry if entry.isreg() else contents.get(normpath(entry.linkname))
            contents[normpath(entry.name)], size = content, content.size if content else 0
            members.append(Member(entry.name, size, size, partial(archive.open, content)))
    return Listing(members, damage)


def _end_of(entry: tarfile.TarInfo) -> int:
    size = entry.size if entry.isreg() and not entry.issparse() else 0
    return entry.offset_data + size + -size % tarfile.BLOCKSIZE


def _damage_in(stream: Stream) -> DamagedData | None:
    """Reads on to the checksum, since damage may first show as a bad header."""
    with suppress(CutShort):
        try:
            for _ in stream.blocks():
                pass
        except DamagedData as damage:
            return damage
    return None


class _Header(tarfile.TarInfo):
    """tarfile mistakes a bad header for the end of the archive, which would lose members silently."""

    @classmethod
    def fromtarfile(cls, archive: tarfile.TarFile) -> Any:
        try:
            return super().fromtarfile(archive)
        except (tarfile.InvalidHeaderError, tarfile.TruncatedHeaderError) as error:  # type: ignore[attr-defined]
            raise tarfile.ReadError(str(error)) from error


class _ForwardFile:
    """A stream as the file that tarfile reads headers from."""

    def __init__(self, stream: Stream) -> None:
        self._stream = stream
        stream.block_size = 16 * 1024

    def tell(self) -> int:
        return self._stream.offset

    def seek(self, offset: int) -> None:
        for _ in self._stream.skip_to(offset):
            pass

    def read(self, size: int) -> bytes:
        data, _ = self._stream.head(size)
        self.seek(self._stream.offset + len(data))
        return data


class _Tar:
    """Opens members. One that follows the last goes on inflating where that one ended."""

    def __init__(self, stored: StoredFile) -> None:
        self.length = 0  # unpacked
        self._stored = stored
        with stored.open() as file:
            self._is_compressed = compression_of(file.read(16) or b"") is not None
        self._idle: list[Stream] = []  # at most one
        self._wasted = 0
        self._unpacked: IO[bytes] | None = None
        self._lock = Lock()  # the index reads beside the replay
        weakref.finalize(self, _close_all, self._idle)

    def stream(self) -> Stream:
        return Stream(self._stored.open(), self._stored.name)

    def open(self, entry: tarfile.TarInfo | None) -> Content:
        if entry is None:
            raise ArchiveError("it is a link to a file that the tar file does not hold")
        if entry.issparse():
            raise ArchiveError("it is a sparse file; unpack it first")
        start = entry.offset_data
        if not self._is_compressed:
            file = self._stored.open()
            file.seek(start)
            return Content(file.read, file.close)
        with self._lock:
            if self._wasted > _WASTED_PASSES * self.length:
                return self._from_copy(start)
            stream = self._idle.pop() if self._idle and self._idle[0].offset <= start else self.stream()
            self._wasted += entry.offset - min(stream.offset, entry.offset)

        def read(size: int) -> bytes | None:
            for _ in stream.skip_to(start):
                pass
            block = stream.read() or b""
            stream.unread(block[size:])
            return block[:size]

        stream.block_size = 64 * 1024  # too little for a thread, which an idle stream should not hold
        return Content(read, partial(self._put_aside, stream))

    def _put_aside(self, stream: Stream) -> None:
        with self._lock:
            _close_all(self._idle)
            self._idle.append(stream)

    def _from_copy(self, offset: int) -> Content:
        copy = self._unpacked = self._unpacked or self._unpack()

        def read(size: int) -> bytes:
            nonlocal offset
            with self._lock:
                copy.seek(offset)
                block = copy.read(size)
            offset += len(block)
            return block

        return Content(read, lambda: None)

    def _unpack(self) -> IO[bytes]:
        copy = scratch_file()
        weakref.finalize(self, copy.close)
        # Damage is reported by the listing, and by the member that it cuts short.
        with closing(self.stream()) as stream, suppress(ArchiveError):
            copy.writelines(stream.blocks())
        return copy


def _close_all(streams: list[Stream]) -> None:
    while streams:
        streams.pop().close()
