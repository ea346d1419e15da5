"""Tells rows of metadata above a header from a header above data."""

import re
from collections.abc import Sequence
from enum import Enum, auto
from itertools import takewhile
from typing import NamedTuple

from replay_console.core.readers.table.dialect import DATE_OR_TIME, NUMBER_OR_DATE
from replay_console.core.readers.table.sample import SampleRow
from replay_console.core.readers.table.units import FIGURE, is_underline, may_be_units

Rows = Sequence[Sequence[str]]

_MOST_WORDY = 4  # rows between the header and the data
_MISSING = re.compile(r"\W*(?:n/?a|nan|null|none|unknown|missing|\\N)?\W*", re.IGNORECASE)
_SETTING = re.compile(r"\w\s*[:=]\s*\S")
_KEY = re.compile(r"[^\W\d][^:=]*(?:[:=]$|: \S|=\S)")


class Odds(Enum):
    """That a row below the first is the header."""

    POSSIBLE = auto()  # it may as well be data, so it is sent
    EVEN = auto()  # the user must choose
    CERTAIN = auto()


class LowerHeader(NamedTuple):
    row: int
    odds: Odds


def lower_header(rows: Sequence[SampleRow]) -> LowerHeader | None:
    below_pairs = _header_below_pairs(rows)
    if below_pairs and below_pairs.odds is Odds.CERTAIN:
        return below_pairs
    return _header_of_another_width([row.cells for row in rows]) or below_pairs


def may_be_metadata(rows: Sequence[SampleRow]) -> bool:
    """Whether more rows of a growing file may show that its first one is no header."""
    if len(rows) < 2:
        return False
    first, second, *others = (row.cells for row in rows)
    if len(first) > 1 and all(map(_may_be_pair, rows[:-1])):
        before, last = rows[-2:]
        is_set_apart = _is_setting(before) or (last.after_gap and not before.after_gap)
        if all(map(_is_setting, rows)) or (is_set_apart and _holds_names(last)):
            return True
    if len(first) == len(second) or not _has_values(first):
        return False
    return _may_be_names(second) and _count_wordy(others) == len(others)


def count_descriptions(rows: Rows) -> int:
    """How many of the first rows have no figure at all, not even the time or id that starts each other."""
    count = _count_wordy(rows)
    return count if 0 in _columns_of_figures(rows[count:]) else 0


def _header_of_another_width(rows: Rows) -> LowerHeader | None:
    """A row of names above figures, with the width of the rows below it and of none above."""
    width = len(rows[-2 if len(rows) > 3 else -1]) if rows else 0  # the last may be a footer
    at = next((at for at, row in enumerate(rows) if len(row) == width), 0)
    if not at or width < 2 or not _may_be_names(names := rows[at]):
        return None
    body = [row for row in rows[at + 1 :] if len(row) == width]
    first, columns = rows[0], _columns_of_figures(body[_count_wordy(body) :])
    if any(len(row) != width for row in rows[at:-1]) or len(rows[-1]) > width or is_underline(names):
        return None
    if not _names_figures(names, columns):
        return None
    if len(first) > width:
        names_years = all(NUMBER_OR_DATE.fullmatch(first[column]) for column in columns)
        if names_years or not "".join(first[width:]).strip():
            return None
    if at == 1 and (len(first) < width or _has_values(first)):
        return LowerHeader(at, Odds.CERTAIN)
    return LowerHeader(at, Odds.EVEN) if len(first) > width else None


def _header_below_pairs(rows: Sequence[SampleRow]) -> LowerHeader | None:
    """A row of names below rows that each hold a key and its value, as in `Account:,123`."""
    count = len(list(takewhile(_may_be_pair, rows)))
    for at in range(1, min(count + 1, len(rows) - 1)):
        names, below = rows[at], rows[at + 1 : -1 if len(rows) > at + 3 else None]  # the last may be a footer
        if not _holds_names(names):
            continue
        body = [row for row in below if len(row.cells) == len(names.cells)]
        columns = _columns_of_figures([row.cells for row in body])
        is_below_settings = _is_setting(rows[at - 1]) and not any(map(_is_setting, below))
        if len(body) * 2 > len(below) and (is_below_settings or _names_figures(names.cells, columns)):
            return LowerHeader(at, _odds_below_pairs(rows[:at], names, body, columns))
    return None


def _odds_below_pairs(
    pairs: Sequence[SampleRow], names: SampleRow, body: Sequence[SampleRow], columns: list[int]
) -> Odds:
    """It takes two separate signs to skip rows."""
    has_dates = any(DATE_OR_TIME.search(cell) for row in body for cell in row.cells)
    has_lone_date = not has_dates and any(DATE_OR_TIME.search(row.filled[-1]) for row in pairs[1:])
    signs = sum((
        names.after_gap and not any(row.after_gap for row in body),
        _is_setting(pairs[0]) or has_lone_date,
        min(len(row.filled) for row in (names, *body)) > max(len(row.filled) for row in pairs),
    ))  # fmt: skip
    # This one also fits a header with a row of units below it, so it does not count alone.
    first_column = next(at for at, cell in enumerate(names.cells) if cell.strip())
    starts_with_figure = first_column in columns and not any(FIGURE.fullmatch(row.filled[0]) for row in pairs)
    if not signs:
        return Odds.POSSIBLE
    return Odds.CERTAIN if signs + starts_with_figure > 1 else Odds.EVEN


def _is_setting(row: SampleRow) -> bool:
    """Its key ends in `:` or `=`. In a header such as `Name:,Age:`, the other names do too."""
    key, *values = row.filled
    if not values:
        return bool(_KEY.match(key))
    return key.endswith((":", "=")) and not any(value.endswith((":", "=")) for value in values)


def _may_be_pair(row: SampleRow) -> bool:
    return len(row.filled) <= 2 or _is_setting(row)


def _holds_names(row: SampleRow) -> bool:
    return _may_be_names(row.filled) and not _is_setting(row) and not is_underline(row.cells)


def _names_figures(names: Sequence[str], columns: list[int]) -> bool:
    """Whether the words above the columns of figures are neither missing values nor units."""
    labels = [names[column] for column in columns]
    return not (all(map(_MISSING.fullmatch, labels)) or may_be_units(labels))


def _may_be_names(row: Sequence[str]) -> bool:
    names = list(filter(str.strip, row))
    return len(set(names)) == len(names) >= max(len(row) - 1, 2) and not any(map(FIGURE.fullmatch, names))


def _has_values(row: Sequence[str]) -> bool:
    return any(NUMBER_OR_DATE.fullmatch(cell) or _SETTING.search(cell) for cell in row)


def _count_wordy(rows: Rows) -> int:
    return len(list(takewhile(lambda row: not any(map(FIGURE.fullmatch, row)), rows[:_MOST_WORDY])))


def _columns_of_figures(rows: Rows) -> list[int]:
    """Each column is left at its first other cell, since a table of words asks this for every row."""
    columns = zip(*(row for row in rows if len(row) == len(rows[0])), strict=True)
    return [
        at
        for at, cells in enumerate(columns)
        if all(FIGURE.fullmatch(cell) or _MISSING.fullmatch(cell) for cell in cells)
        and not all(map(_MISSING.fullmatch, cells))
    ]
