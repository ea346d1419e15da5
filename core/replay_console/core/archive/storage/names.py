"""Which of the names in a folder, a zip or tar file or a bucket are played, and in what order."""

import os
import re
from collections.abc import Sequence
from fnmatch import fnmatch
from typing import Any

HIDDEN = re.compile(r"(^|/)(\.(?!\.?/)|__MACOSX(/|$)|(Thumbs\.db|desktop\.ini)$)", re.IGNORECASE)
WILDCARD = re.compile(r"[*?[]")
_DIGITS = re.compile(r"([0-9]+)")


def natural_order(name: str) -> tuple[list[str | int], str]:
    """A sort key that puts part2 before part10."""
    pieces: list[Any] = _DIGITS.split(name.casefold().replace(os.sep, "\0"))
    pieces[1::2] = map(int, pieces[1::2])
    return pieces, name


def glob_covers(pattern: Sequence[str], parts: Sequence[str]) -> bool:
    """Whether a glob matches this path, or a folder that holds it."""
    if not pattern:
        return not HIDDEN.search("/".join(parts))
    if pattern[0] == "**" and glob_covers(pattern[1:], parts):
        return True
    if not parts or (parts[0].startswith(".") and not pattern[0].startswith(".")):
        return False
    return fnmatch(parts[0], pattern[0]) and glob_covers(
        pattern if pattern[0] == "**" else pattern[1:], parts[1:]
    )


def is_url(path: str) -> bool:
    return re.match(r"(?i)(s3|gs|az|https?)://", path) is not None
