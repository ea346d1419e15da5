"""Which of the names in a folder, a zip or tar file or a bucket are played, and in what order."""

import os
import re

HIDDEN = re.compile(r"(^|/)(\.(?!\.?/)|__MACOSX(/|$)|(Thumbs\.db|desktop\.ini)$)", re.IGNORECASE)
_DIGITS = re.compile(r"([0-9]+)")


def natural_order(name: str) -> tuple[list[str | int], str]:
    """A sort key that puts part2 before part10."""
    pieces = _DIGITS.split(name.casefold().replace(os.sep, "\0"))
    return [int(piece) if at % 2 else piece for at, piece in enumerate(pieces)], name
