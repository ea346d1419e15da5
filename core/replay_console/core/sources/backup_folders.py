"""Recognises the folders that `nats stream backup` writes."""

import os
from contextlib import suppress
from pathlib import Path


def backup_data(path: str) -> Path | None:
    """The data file, if the path is a folder that `nats stream backup` wrote."""
    files = (os.path.join(os.path.expanduser(path), name) for name in ("stream.arc.s2", "stream.tar.s2"))
    return next(map(Path, filter(os.path.isfile, files)), None)


def holds_backups(path: str) -> bool:
    """Whether it is a stream's backup, or an account's: a folder of those. One entry decides, to be quick."""
    with suppress(OSError, ValueError), os.scandir(os.path.expanduser(path)) as entries:
        first = next((entry.path for entry in entries if not entry.name.startswith(".")), path)
        return bool(backup_data(path) or backup_data(first))
    return False
