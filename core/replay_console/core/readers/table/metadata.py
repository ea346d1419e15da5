"""Tells rows of metadata above a header from a header above data."""

import re
from collections.abc import Sequence
from enum import IntEnum, auto
from itertools import filterfalse, pairwise, takewhile
from typing import NamedTuple

from replay_console.core.readers.table.dialect import DATE_OR_TIME, NUMBER_OR_DATE
from replay_console.core.readers.table.sample import SampleRow
from replay_console.core.readers.table.units import FIGURE, is_underline, may_be_units

Rows = Sequence[Sequence[str]]

_MOST_WORDY = 4  # rows between the header and the data
_MISSING = re.compile(r"\W*(?:n/?a|nan|null|none|unknown|missing|\\N)?\W*", re.IGNORECASE)
_PERIOD = re.compile(r"(?:19|20)\d\d(?:-\d\d){0,2}")  # a year, month or day, which may name a column
_SETTING = re.compile(r"\w\s*[:=]\s*\S")
_KEY = re.compile(r"[^\W\d][^:=]*(?:[:=]$|: \S|=\S)")


class Odds(IntEnum):
    """That a row below the first is the header."""

    POSSIBLE = auto()  # it may as well be data, so it is sent
    EVEN = auto()  # the user must choose
    CERTAIN = auto()


class LowerHeader(NamedTuple):
    row: int
    odds: Odds


def lower_header(rows: Sequence[SampleRow]) -> LowerHeader | None:
    """The first of the rows that are most likely to be the header."""
    pairs = len(list(takewhile(_may_be_pair, rows)))
    places = (
        at
        for at, (before, row) in enumerate(pairwise(rows), 1)
        if at <= max(pairs, 1) or row.after_gap or len(row.cells) != len(before.cells)
    )
    # Joined files repeat their header, perhaps with a byte-order mark in its first cell.
    named = (at for at in places if _holds_names(rows[at]) and rows[at].cells[1:] != rows[0].cells[1:])
    found = (LowerHeader(at, odds) for at in named if (odds := _odds(rows, at, below_pairs=at <= pairs)))
    return max(found, key=lambda header: header.odds, default=None)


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


def _odds(rows: Sequence[SampleRow], at: int, *, below_pairs: bool) -> Odds | None:
    """That `rows[at]` is the header; None if nothing suggests it."""
    above, names, below = rows[:at], rows[at], rows[at + 1 :]
    wordy = _count_wordy([row.cells for row in below]) if len(names.filled) > 2 else 0
    below = below[:-1] if len(below) > wordy + 2 else below  # the last may be a footer
    width = len(names.cells)
    body = [row for row in below if len(row.cells) <= width]
    if below and len(body) * 2 <= len(below):
        return None
    columns = _columns_of_figures([row.cells for row in body[wordy:]])
    if below_pairs:
        return _odds_below_pairs(above, names, body[wordy:] if columns else body, columns)
    return _odds_below_wide_rows(above, names, body, columns) if _names_figures(names, columns) else None


def _odds_below_pairs(
    pairs: Sequence[SampleRow], names: SampleRow, body: Sequence[SampleRow], columns: list[int]
) -> Odds | None:
    """Each row above holds a title, or a key and its value. It takes two separate signs to skip them."""
    widest = max(len(row.filled) for row in pairs)
    is_wider = all(len(row.filled) > widest for row in (names, *body))
    if not body:
        return Odds.CERTAIN if is_wider and all(map(_is_setting, pairs)) else None
    first_column = next(at for at, cell in enumerate(names.cells) if cell.strip())
    is_set_apart, is_longer = _is_set_apart(names, body), len(body) >= len(pairs)
    has_title = is_wider and is_longer and all(row.span <= first_column + 1 for row in pairs)
    is_below_settings = _is_setting(pairs[-1]) and not any(map(_is_setting, body))
    if not (_names_figures(names, columns) or is_below_settings or (is_wider and is_set_apart)):
        # With two columns, a title cannot be told from a header that ends in a delimiter.
        return (Odds.CERTAIN if len(names.filled) > 2 else Odds.POSSIBLE) if has_title else None
    has_dates = any(DATE_OR_TIME.search(cell) for row in body for cell in row.cells)
    has_lone_date = not has_dates and any(DATE_OR_TIME.search(row.filled[-1]) for row in pairs[1:])
    signs = is_set_apart + is_wider + (has_title or _is_setting(pairs[0]) or has_lone_date)
    # This one also fits a header with a row of units below it, so it does not count alone.
    starts_with_figure = first_column in columns and not any(FIGURE.fullmatch(row.filled[0]) for row in pairs)
    if signs + starts_with_figure > 1:
        return Odds.CERTAIN
    return Odds.EVEN if signs and (is_longer or _is_setting(pairs[0])) else Odds.POSSIBLE


def _odds_below_wide_rows(
    above: Sequence[SampleRow], names: SampleRow, body: Sequence[SampleRow], columns: list[int]
) -> Odds | None:
    """They may be a table of their own, so only a single row is ever skipped."""
    first, width = above[0], len(names.cells)
    if all(at < first.span and NUMBER_OR_DATE.fullmatch(first.cells[at]) for at in columns):
        return None  # years or dates name the columns
    fits = all(len(row.cells) == width for row in body)
    is_new_width = fits and all(len(row.cells) != width for row in above)
    if len(above) == 1 and is_new_width and (len(first.cells) < width or _has_values(first.cells)):
        return Odds.CERTAIN
    if len(above) == 1 and any(map(NUMBER_OR_DATE.fullmatch, first.cells)):  # a sheet pads it to one width
        return Odds.EVEN if first.span == max(row.span for row in (names, *body)) else Odds.CERTAIN
    is_set_apart = _is_set_apart(names, body)
    if (is_new_width and first.span > width) or (is_set_apart and len(body) >= len(above)):
        return Odds.EVEN
    return Odds.POSSIBLE if is_set_apart or len(above) == 1 else None


def _is_set_apart(names: SampleRow, body: Sequence[SampleRow]) -> bool:
    return names.after_gap and not any(row.after_gap for row in body)


def _is_setting(row: SampleRow) -> bool:
    """Its key ends in `:` or `=`. In a header such as `Name:,Age:`, the next name does too."""
    key, *values = row.filled
    if not values:
        return bool(_KEY.match(key))
    return key.endswith((":", "=")) and not values[0].endswith((":", "="))


def _may_be_pair(row: SampleRow) -> bool:
    return len(row.filled) <= 2 or _is_setting(row)


def _holds_names(row: SampleRow) -> bool:
    return _may_be_names(row.filled) and not _is_setting(row) and not is_underline(row.cells)


def _names_figures(names: SampleRow, columns: list[int]) -> bool:
    """Whether words stand above the columns of figures, and are neither missing values nor units."""
    labels = [names.cells[column] for column in columns]
    is_missing = all(map(_MISSING.fullmatch, labels))
    return not (is_missing or may_be_units(labels) or any(map(_PERIOD.fullmatch, names.filled)))


def _may_be_names(row: Sequence[str]) -> bool:
    names = list(filter(str.strip, row))
    words = names[:1] + list(filterfalse(_PERIOD.fullmatch, names[1:])) if len(names) > 2 else names
    return len(set(names)) == len(names) >= max(len(row) - 1, 2) and not any(map(FIGURE.fullmatch, words))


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
