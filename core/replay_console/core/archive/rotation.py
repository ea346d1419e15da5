"""The names of rotated logs, and the order in which they were written."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import TypeVar

from replay_console.core.archive.suffixes import COMPRESSED, COMPRESSION_BY_SUFFIX

T = TypeVar("T")

_COMPRESSED_SUFFIXES = tuple(COMPRESSION_BY_SUFFIX)
_MINUTE = 60 * 10**9
_DATE = r"\d{4}[-_.]?\d\d[-_.]?\d\d[\d.T_:-]*?Z?"
_ROTATED = (
    re.compile(rf"(.+?)[._-](?:(?P<number>\d{{1,4}})|{_DATE})(){COMPRESSED}?"),  # app.log.1, app.log-20260115
    re.compile(rf"(.+?)(?:\.(?P<number>\d{{1,4}})|[._-]{_DATE})(\.[a-z]\w*?){COMPRESSED}?"),  # app.1.log
    re.compile(rf"(.+?)(?P<number>)(){COMPRESSED}"),  # app.log.gz
)
_NUMBERED = re.compile(rf"\.(0|[1-9]\d{{0,3}}){COMPRESSED}?$")
_NUMBERED_INSIDE = re.compile(rf"\.(0|[1-9]\d{{0,3}})\.(log|out|err){COMPRESSED}?$")
_MAY_BE_ROTATED = re.compile(r"\.\d|\d{4}[-_.]?\d\d[-_.]?\d\d")  # a quick test of a name, for long listings
_LOG_NAME = re.compile(r"([._-]log|\b(syslog|maillog|messages|secure))$", re.IGNORECASE)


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
    return path.lower().endswith(_COMPRESSED_SUFFIXES)


def logrotate_number(path: str) -> int | None:
    """The 2 of `app.log.2.gz`. A padded number, as in `data.001`, marks a piece of a split file instead."""
    match = _NUMBERED.search(path)
    return int(match[1]) if match else None


def oldest_first(files: Sequence[T], about: Callable[[T], tuple[str, int | None]]) -> list[T]:
    """Reorder the files of each rotated log among themselves. `about` gives a path and a modification time.

    The others keep their places, and so do numbered files that may be pieces, like `part.1` and `part.2`.
    """
    facts = list(map(about, files))
    place_of = {path: place for place, (path, _) in enumerate(facts)}
    logs: dict[str, list[int]] = defaultdict(list)
    for place, (path, _) in enumerate(facts):
        if _MAY_BE_ROTATED.search(path, path.rfind("/") + 1) and (live := live_path(path)) != path:
            logs[live].append(place)
    ordered = list(files)
    for live, places in logs.items():
        current = [place_of[live]] if live in place_of else []
        if current or _LOG_NAME.search(live):
            rotated = _rotated_oldest_first({place: facts[place] for place in places}, bool(current))
            for place, taken_from in zip(sorted(rotated + current), rotated + current, strict=True):
                ordered[place] = files[taken_from]
    return ordered


def _rotated_oldest_first(facts: dict[int, tuple[str, int | None]], has_live_file: bool) -> list[int]:
    dated, numbered, inner = [], {}, {}
    for place, (path, _) in facts.items():
        if (number := logrotate_number(path)) is not None:
            numbered[place] = number
        elif re.search(_DATE, os.path.basename(path)) and not generation(path):
            dated.append(place)
        elif has_live_file and _NUMBERED_INSIDE.search(path):
            inner[place] = generation(path)
    # Loggers that write app.1.log differ on whether 1 is the newest, so believe times that are far apart.
    ascending = sorted(inner, key=inner.__getitem__)
    times = [facts[place][1] or 0 for place in ascending]
    counts_up = all(later - earlier > _MINUTE for earlier, later in pairwise(times))
    return dated + sorted(numbered, key=lambda place: -numbered[place]) + ascending[:: 1 if counts_up else -1]
