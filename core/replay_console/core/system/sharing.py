"""Shares files with other programs as Unix does. On Windows, an open file blocks a rename or delete."""

import os
import sys
import time
from pathlib import Path
from typing import BinaryIO

_SHARE_READ_WRITE_DELETE = 7
_REPLACE_TRIES = 40 if sys.platform == "win32" else 1
_REPLACE_WAIT = 0.05  # seconds


def open_shared(path: str | Path) -> BinaryIO:
    """Open for unbuffered reading, while others may still write, rename or delete the file."""
    if sys.platform == "win32":
        import _winapi
        import msvcrt

        handle = _winapi.CreateFile(
            os.fspath(path),
            _winapi.GENERIC_READ,
            _SHARE_READ_WRITE_DELETE,
            _winapi.NULL,
            _winapi.OPEN_EXISTING,
            0,
            _winapi.NULL,
        )
        return open(msvcrt.open_osfhandle(handle, os.O_RDONLY | os.O_NOINHERIT), "rb", buffering=0)
    return open(path, "rb", buffering=0)


def replace_shared(new: Path, old: Path) -> None:
    """Rename `new` over `old`. On Windows, wait a little for a program that is reading `old`."""
    for _ in range(_REPLACE_TRIES - 1):
        try:
            return os.replace(new, old)
        except PermissionError:
            time.sleep(_REPLACE_WAIT)
    os.replace(new, old)
