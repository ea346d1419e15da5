"""Tells a row of units, or of dashes, below the header from data."""

import re
from collections.abc import Sequence

from replay_console.core.readers.table.dialect import DAY_MONTH_YEAR, NUMBER_OR_DATE

_SYMBOL = (
    r"(?:[nµμumcdhkMG]?(?:m|g|s|l|L|A|V|VA|W|Wh|Ah|J|N|Nm|Pa|Hz|B|bar|mol|Ω|Ohm)"
    r"|%|°[CFK]?|K|deg(?:rees?)?(?:[ _]?(?:[CFK]|Celsius|north|east))?|Celsius|percent|rad|rpm|pp[mb]|dB[Am]?"
    r"|sec|seconds|min|h|ft|in|mi|mph|knots|lbs?|psi|met(?:er|re)s|UTC|GMT|[$€£]|USD|EUR|GBP)"
    r"(?:\^?-?[123]|[²³])?"
)
_UNIT = re.compile(rf"[(\[]?{_SYMBOL}(?:[ /·*]{_SYMBOL})*[)\]]?")
FIGURE = re.compile(
    rf"(?:-?[$€£])?{NUMBER_OR_DATE.pattern}(?:e[-+]?\d+|[AP]M|€)?|\s*NaN|{DAY_MONTH_YEAR}", re.IGNORECASE
)
_UNDERLINE = re.compile(r"\s*:?[-=+]+:?\s*")
_NO_UNIT = ("", "-", "[-]", "(-)")


def is_underline(row: Sequence[str]) -> bool:
    """As database shells write it. One or two dashes may stand for a missing value."""
    return all(map(_UNDERLINE.fullmatch, filter(None, row))) and any("---" in cell for cell in row)


def may_be_units(row: Sequence[str]) -> bool:
    """Lone letters, such as `m` or `A`, are as likely to be sizes or grades."""
    cells = _filled(row).values()
    return all(map(_UNIT.fullmatch, cells)) and any(len(cell) > 1 or not cell.isalpha() for cell in cells)


def is_units(row: Sequence[str], below: Sequence[Sequence[str]]) -> bool:
    """Each filled cell must be a unit, with only numbers or dates below it."""
    columns = ([one[at] for one in below if at < len(one) and one[at].strip()] for at in _filled(row))
    return may_be_units(row) and all(cells and all(map(FIGURE.fullmatch, cells)) for cells in columns)


def _filled(row: Sequence[str]) -> dict[int, str]:
    return {at: cell.strip() for at, cell in enumerate(row) if cell.strip() not in _NO_UNIT}
