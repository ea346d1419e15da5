"""Translates Java's date patterns, which Addax jobs use, into strptime formats."""

import re

from replay_console.core.errors import JobError

# By letter: the code for a run of one letter, of two, and so on. Longer runs take the last.
_CODES = {
    "y": ("%Y", "%y", "%Y"),
    "Y": ("%Y", "%y", "%Y"),  # strictly the week's year, but in jobs it is a slip for y
    "M": ("%m", "%m", "%b", "%B"),
    "d": ("%d",),
    "D": ("%j",),
    "E": ("%a", "%a", "%a", "%A"),
    "H": ("%H",),
    "h": ("%I",),
    "a": ("%p",),
    "m": ("%M",),
    "s": ("%S",),
    "S": ("%f",),
    "X": ("%z",),
    "Z": ("%z",),
    "z": ("%Z",),
}
_PART = re.compile(r"'((?:[^']|'')+)'|(([A-Za-z])\3*)|''|.", re.DOTALL)


def strptime_format(pattern: str) -> str:
    """Raises JobError."""
    codes = []
    for part in _PART.finditer(pattern):
        quoted, run, letter = part.groups()
        if not run:
            codes.append((quoted or part[0]).replace("''", "'").replace("%", "%%"))
        elif letter in _CODES:
            codes.append(_CODES[letter][: len(run)][-1])
        else:
            raise JobError(f"the date format {pattern!r} has {run!r}; we read the letters {''.join(_CODES)}")
    if "%p" not in codes:  # Java reads 13 under hh as one in the afternoon, and many jobs rely on that
        codes = ["%H" if code == "%I" else code for code in codes]
    return "".join(codes)
