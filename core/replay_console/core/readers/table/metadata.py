"""Tells rows of metadata above a header of another width from a header above short or long rows."""

import re
from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

from replay_console.core.readers.table.dialect import NUMBER_OR_DATE
from replay_console.core.readers.table.units import FIGURE, is_underline, may_be_units

Rows = Sequence[Sequence[str]]

_MOST_WORDY = 4  # rows between the header and the data
_MISSING = re.compile(r"\W*(?:n/?a|nan|null|none|unknown|missing|\\N)?\W*", re.IGNORECASE)
_SETTING = re.compile(r"\w\s*[:=]\s*\S")


class LowerHeader(NamedTuple):
    row: int
    is_certain: bool


def lower_header(rows: Rows) -> LowerHeader | None:
    """A row of names above figures, with the width of the rows below it and of none above."""
    width = len(rows[-2 if len(rows) > 3 else -1]) if rows else 0  # the last may be a footer
    at = next((at for at, row in enumerate(rows) if len(row) == width), 0)
    if not at or width < 2 or not _may_be_names(names := rows[at]):
        return None
    body = [row for row in rows[at + 1 :] if len(row) == width]
    columns = _columns_of_figures(body[_count_wordy(body) :])
    first, labels = rows[0], [names[column] for column in columns]
    if any(len(row) != width for row in rows[at:-1]) or len(rows[-1]) > width or is_underline(names):
        return None
    if all(map(_MISSING.fullmatch, labels)) or may_be_units(labels):
        return None
    if len(first) > width:
        names_years = all(NUMBER_OR_DATE.fullmatch(first[column]) for column in columns)
        if names_years or not "".join(first[width:]).strip():
            return None
    is_certain = at == 1 and (len(first) < width or _has_values(first))
    return LowerHeader(at, is_certain) if is_certain or len(first) > width else None


def may_be_metadata(rows: Rows) -> bool:
    """Whether more rows of a growing file may show that its first one is no header."""
    if len(rows) < 2 or len(rows[0]) == len(rows[1]) or not _has_values(rows[0]):
        return False
    return _may_be_names(rows[1]) and _count_wordy(rows[2:]) == len(rows) - 2


def count_descriptions(rows: Rows) -> int:
    """How many of the first rows have no figure at all, not even the time or id that starts each other."""
    count = _count_wordy(rows)
    return count if 0 in _columns_of_figures(rows[count:]) else 0


def _may_be_names(row: Sequence[str]) -> bool:
    names = list(filter(str.strip, row))
    return len(set(names)) == len(names) >= max(len(row) - 1, 2) and not any(map(FIGURE.fullmatch, names))


def _has_values(row: Sequence[str]) -> bool:
    return any(NUMBER_OR_DATE.fullmatch(cell) or _SETTING.search(cell) for cell in row)


def _count_wordy(rows: Rows) -> int:
    return len(list(takewhile(lambda row: not any(map(FIGURE.fullmatch, row)), rows[:_MOST_WORDY])))


def _columns_of_figures(rows: Rows) -> list[int]:
    columns = zip(*(row for row in rows if len(row) == len(rows[0])), strict=True)
    present = ([cell for cell in column if not _MISSING.fullmatch(cell)] for column in columns)
    return [at for at, cells in enumerate(present) if cells and all(map(FIGURE.fullmatch, cells))]
