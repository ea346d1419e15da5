"""Writes and checks files that must survive a crash."""

import os
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from replay_console.core.system.sharing import replace_shared


def write_atomically(path: Path, content: bytes, *, is_private: bool = False) -> None:
    """A crash leaves either the old content or the new. A private file is readable by its owner only."""
    aside = path.with_name(f".{path.name}.new")
    if is_private:
        aside.unlink(missing_ok=True)  # one left by a crash would keep its own permissions
    mode = 0o600 if is_private else 0o666
    with open(aside, "wb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    replace_shared(aside, path)


def crc_of(path: Path, length: int) -> int | None:
    """Of the file's first `length` bytes; None if it is shorter."""
    crc = 0
    with path.open("rb") as file:
        while length and (block := file.read(min(length, 1 << 20))):
            crc, length = zlib.crc32(block, crc), length - len(block)
    return None if length else crc


def encodable(text: str) -> str:
    """A file's name may hold bytes that are not UTF-8, which JSON cannot."""
    return text.encode(errors="backslashreplace").decode()


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Raises BlockingIOError if `path` is locked already. The system unlocks it if the process dies."""
    real = path.resolve()
    lock = real.with_name(f".{real.name}.lock")  # `path` itself is replaced at each write
    if sys.platform == "win32":
        import msvcrt

        with open(os.open(lock, os.O_RDWR | os.O_CREAT | os.O_TEMPORARY), "rb") as file:
            try:
                msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
            except PermissionError:
                raise BlockingIOError from None
            yield
        return
    import fcntl

    with lock.open("ab") as file:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        if not os.fstat(file.fileno()).st_nlink:  # its holder removed it just after we opened it
            raise BlockingIOError
        try:
            yield
        finally:
            with suppress(OSError):
                lock.unlink()
