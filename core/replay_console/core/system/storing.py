"""Writes and checks files that must survive a crash."""

import os
import zlib
from pathlib import Path

from replay_console.core.system.sharing import replace_shared


def write_atomically(path: Path, content: bytes) -> None:
    """A crash leaves either the old content or the new."""
    aside = path.with_name(f".{path.name}.new")
    with aside.open("wb") as file:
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
