"""Expands a glob on disk. Python's own is silent about folders that it may not read, and loops over links."""

import os
from collections.abc import Iterator, Sequence
from fnmatch import fnmatch

from replay_console.core.archive.storage.names import WILDCARD


def expand(path: str, parts: Sequence[str], above: frozenset[str] = frozenset()) -> Iterator[str]:
    """What `parts` match below `path`, and the folders that may not be read, so that those can fail.

    `above` holds the folders that this `**` has come through.
    """
    if not parts:
        if _may_exist(path):
            yield path
        return
    part, rest = parts[0], parts[1:]
    if not WILDCARD.search(part):
        yield from expand(os.path.join(path, part), rest)
        return
    try:
        with os.scandir(path or os.curdir) as listing:
            entries = [entry for entry in listing if part.startswith(".") or not entry.name.startswith(".")]
    except OSError as error:
        if isinstance(error, PermissionError):
            yield path or os.curdir
        return
    if part != "**":
        for entry in entries:
            if not fnmatch(entry.name, part):
                continue
            if not rest:
                yield os.path.join(path, entry.name)
            elif _is_folder(entry):
                yield from expand(os.path.join(path, entry.name), rest)
    elif (real := os.path.realpath(path)) not in above:
        yield from expand(path, rest or ["*"])
        for entry in filter(_is_folder, entries):
            yield from expand(os.path.join(path, entry.name), parts, above | {real})


def _may_exist(path: str) -> bool:
    """True too where a folder on the way may not be entered."""
    try:
        os.lstat(path)
    except (OSError, ValueError) as error:
        return isinstance(error, PermissionError)
    return True


def _is_folder(entry: os.DirEntry[str]) -> bool:
    """Not `lost+found`, which tops many disks and which only root may read."""
    try:
        return entry.is_dir() and (entry.name != "lost+found" or os.access(entry, os.R_OK))
    except OSError:
        return False
