"""Checks a compressed file's checksums before its records are used. Damage garbles them unnoticed."""

import threading
from concurrent.futures import Future
from contextlib import closing

from replay_console.core.archive.compression import UNDECIDED, CutShort, DamagedData, Inflater, compression_of
from replay_console.core.archive.files import ArchiveFile
from replay_console.core.archive.raw import RawFile
from replay_console.core.archive.scratch import scratch_file
from replay_console.core.archive.storage.stored import DiskFile
from replay_console.core.errors import ArchiveError
from replay_console.core.job.model import Job

_SMALL_FILE = 64 * 1024  # is checked in less time than a thread takes to start
_BLOCK = 1024 * 1024


class ChecksumChecks:
    """Reads each file through once, on a thread of its own."""

    def __init__(self) -> None:
        self._checks: dict[ArchiveFile, Future[DamagedData | None]] = {}
        self._sound: Future[DamagedData | None] = Future()  # shared, since there may be very many files
        self._sound.set_result(None)
        self._is_closed = False

    def start(self, file: ArchiveFile) -> Future[DamagedData | None]:
        """The file's damage, if it has any. A file that is only cut short has none."""
        new: Future[DamagedData | None] = Future()
        if (check := self._checks.setdefault(file, new)) is new:
            if file.size <= _SMALL_FILE and isinstance(file.stored, DiskFile):
                self._check(file, check)
            else:
                threading.Thread(target=self._check, args=(file, check), name="checksum", daemon=True).start()
        return check

    def close(self) -> None:
        self._is_closed = True

    def _check(self, file: ArchiveFile, check: Future[DamagedData | None]) -> None:
        try:
            with closing(file.open(Job())) as stream:
                stream.block_size = _BLOCK
                for _ in stream.blocks():
                    if self._is_closed:
                        raise ArchiveError("the run has ended")
            check.set_result(None)
            self._checks[file] = self._sound
        except DamagedData as damage:
            check.set_result(damage.with_advice())
        except CutShort:
            check.set_result(None)
        except Exception as error:  # the file is not checked, so it must not play
            check.set_exception(error)


class CheckedPipe:
    """A pipe can be read only once, so compressed data waits in a temporary file for its checksum."""

    def __init__(self, pipe: RawFile) -> None:
        self._pipe = pipe
        self._head: bytes | None = b""  # None once it has shown whether the data is compressed
        self._inflater: Inflater | None = None
        self._held = scratch_file()
        self._held_from = self._given = self._received = 0  # offsets in the pipe
        self._is_over = False
        self._damage: DamagedData | None = None

    def read(self, size: int, /) -> bytes | None:
        if self._head is not None:
            return self._read_head(size)
        if self._inflater is None:
            return self._pipe.read(size)
        checked = self._received if self._is_over else self._inflater.sound_input
        if self._given < checked:
            return self._release(min(size, checked - self._given))
        if self._damage is not None:
            raise self._damage
        if self._is_over:
            return b""
        try:
            self._is_over = self._inflater.read(_BLOCK // 8) == b""  # too little for a thread
        except DamagedData as damage:
            self._damage = damage.with_advice()
        except CutShort:
            self._is_over = True
        return None

    def _read_head(self, size: int) -> bytes | None:
        if (more := self._pipe.read(size)) is None:
            return None
        self._head = head = (self._head or b"") + more
        if more and head in UNDECIDED:
            return None
        self._head = None
        if (compression := compression_of(head)) is None:
            return head
        self._inflater = Inflater(lambda size: self._hold(self._pipe.read(size)), head, compression)
        self._hold(head)
        return None

    def _hold(self, data: bytes | None) -> bytes | None:
        self._held.seek(self._received - self._held_from)
        self._received += self._held.write(data or b"")
        return data

    def _release(self, size: int) -> bytes:
        self._held.seek(self._given - self._held_from)
        data = self._held.read(size)
        self._given += size
        if self._received - self._given < min(_BLOCK, self._given - self._held_from):
            rest = self._held.read(self._received - self._given)  # moved to the front, to keep the file small
            self._held.seek(0)
            self._held.write(rest)
            self._held_from = self._given
        return data

    def tell(self) -> int:
        return self._pipe.tell()

    def close(self) -> None:
        self._held.close()
        self._pipe.close()
