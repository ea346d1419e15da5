"""What rotation does to a file's name."""

import os
import re

from replay_console.core.archive.suffixes import COMPRESSED

_DATE = r"\d{4}[-_.]?\d\d[-_.]?\d\d[\d.T_:-]*?Z?"
_ROTATED = (
    re.compile(rf"(.+?)[._-](?:(?P<number>\d{{1,4}})|{_DATE})(){COMPRESSED}?"),  # app.log.1, app.log-20260115
    re.compile(rf"(.+?)(?:\.(?P<number>\d{{1,4}})|[._-]{_DATE})(\.[a-z]\w*?){COMPRESSED}?"),  # app.1.log
    re.compile(rf"(.+?)(?P<number>)(){COMPRESSED}"),  # app.log.gz
)


def _rotated(name: str) -> re.Match[str] | None:
    return next(filter(None, (pattern.fullmatch(name) for pattern in _ROTATED)), None)


def live_path(path: str) -> str:
    """The name that a rotated file had while it was written; any other name as it is."""
    folder, name = os.path.split(path)
    match = _rotated(name)
    return path if match is None else os.path.join(folder, match[1] + match[3])


def generation(path: str) -> int:
    """The 2 of `app.log.2`; 0 for a name with no such number."""
    match = _rotated(os.path.basename(path))
    return int(match["number"] or 0) if match else 0


def possible_originals(path: str) -> set[str]:
    """The files that one of this name could be a copy of: `app.log` for `app.log.1` or `app.log.bak`."""
    folder, name = os.path.split(path)
    stems = (os.path.join(folder, name[: mark.start()]) for mark in re.finditer("[._~-]", name))
    return {live_path(path), *stems} - {path}


def is_compressed_name(path: str) -> bool:
    return re.search(f"{COMPRESSED}$", path) is not None
