"""Works out from a table's first lines what separates its cells, and where its header is."""

import csv
import io
import re
from collections.abc import Sequence
from itertools import repeat
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from replay_console.core.errors import ArchiveError

WHOLE_LINE = "\n"
DELIMITERS = (",", ";", "\t", "|")

_EXCEL_HINT = re.compile(r'"?sep=([^"\r\n])"?[\r\n]+', re.IGNORECASE)
_NUMBER_OR_DATE = re.compile(r"\s*[-+]?[.,]?\d[\d\s.,:/TZ+-]*")  # a number, a date or a time
_PLACEHOLDER = "\ud800"  # decoded text never holds it


class Dialect(Struct, frozen=True, omit_defaults=True):
    """How one file is written. It is stored in each mark, so a resumed file is read the same way."""

    delimiter: str
    padded: bool = False  # spaces follow each delimiter
    top: int = 0  # lines above the table
    width: int = 0  # cells in its first row

    def split(self, text: str) -> tuple[list[list[str]], Sequence[int]]:
        """The rows of `text`, and the count of lines before each. An empty line may have no cell or one."""
        if self.delimiter != WHOLE_LINE and ('"' in text or self.padded):
            return self._split_quoted(text)
        if "\r" in text:
            text = text.replace("\r\n", "\n").replace("\r", "\n")
        rows = list(map(str.split, text.removesuffix("\n").split("\n"), repeat(self.delimiter)))
        return rows, range(len(rows))

    def _split_quoted(self, text: str) -> tuple[list[list[str]], Sequence[int]]:
        delimiter = self.delimiter
        if len(delimiter) > 1:  # the csv module takes one character
            rows, starts = replace(self, delimiter=_PLACEHOLDER).split(text.replace(delimiter, _PLACEHOLDER))
            return [[cell.replace(_PLACEHOLDER, delimiter) for cell in row] for row in rows], starts
        csv.field_size_limit(max(csv.field_size_limit(), len(text)))  # our own limit is applied earlier
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=self.padded)
        rows, ends = [], [0]
        for row in reader:
            rows.append(row)
            ends.append(reader.line_num)
        return rows, ends[:-1]


class _Row(NamedTuple):
    cells: list[str]
    start: int  # lines before it
    after_gap: bool

    @property
    def filled(self) -> int:
        """How many cells it has, less the empty ones that a spreadsheet pads it with."""
        return sum(bool(cell.strip()) for cell in self.cells)


class _Layout(NamedTuple):
    """The first lines as one delimiter reads them."""

    dialect: Dialect
    rows: list[_Row]  # from the header on

    @property
    def width(self) -> int:
        return len(self.rows[0].cells) if self.rows else 0

    @property
    def fitting(self) -> int:
        return sum(len(row.cells) == self.width for row in self.rows)

    @property
    def is_consistent(self) -> bool:
        return self.width > 1 and self.fitting * 2 > len(self.rows)


def find_dialect(lines: Sequence[str], delimiters: Sequence[str], *, has_header: bool) -> Dialect:
    """The first of `delimiters` is the format's own. Raises ArchiveError where the user must choose."""
    hint = _EXCEL_HINT.fullmatch(lines[0]) if lines else None
    if hint and len(delimiters) > 1:
        delimiters = [hint[1]]
    layouts = [_layout(lines, delimiter, 1 if hint else 0, has_header) for delimiter in delimiters]
    own = layouts[0]
    consistent = [layout for layout in layouts if layout.is_consistent]
    if len(layouts) == 1 or (own.is_consistent and delimiters[0] == "\t"):  # cells rarely hold tabs
        return own.dialect
    if consistent:
        most = max(layout.fitting for layout in consistent)
        candidates = [layout for layout in consistent if layout.fitting == most]
        if len(candidates) == 1:
            return candidates[0].dialect
        cause = f"{_named(candidates, 'and')} fit its rows equally well"
    else:
        candidates = [layout for layout in layouts if layout.width > max(own.width, 1)]
        if not candidates:
            return own.dialect
        cause = f"{_named(candidates, 'or')} may separate its cells, but the rows do not agree"
    raise ArchiveError(f"{cause}; name the delimiter with --delimiter", candidates[0].dialect.top + 1)


def shows_dialect(lines: Sequence[str], delimiters: Sequence[str], *, has_header: bool) -> bool:
    """Whether a file that is still being written shows its dialect: a row, and not just a title."""
    layouts = [_layout(lines, delimiter, 0, has_header) for delimiter in delimiters]
    started = [layout for layout in layouts if len(layout.rows) > has_header]
    if any(layout.is_consistent for layout in started):
        return True
    return bool(started) and all(len(layout.rows[-1].cells) <= layout.width for layout in started)


def _named(layouts: list[_Layout], conjunction: str) -> str:
    return f" {conjunction} ".join(repr(layout.dialect.delimiter) for layout in layouts)


def _layout(lines: Sequence[str], delimiter: str, top: int, has_header: bool) -> _Layout:
    rows = _rows(lines, Dialect(delimiter), top)
    if has_header:
        rows = rows[next((at for at in range(1, len(rows) - 1) if _has_title(rows, at)), 0) :]
    if not rows:
        return _Layout(Dialect(delimiter, top=top), [])
    top = rows[0].start if has_header else top
    names = lines[top].rstrip().removesuffix(delimiter).split(delimiter)[1:]
    padded = has_header and bool(names) and all(name.startswith(" ") for name in names)
    dialect = Dialect(delimiter, padded, top, len(rows[0].cells))
    return _Layout(dialect, _rows(lines, dialect, top) if padded else rows)


def _rows(lines: Sequence[str], dialect: Dialect, top: int) -> list[_Row]:
    rows, after_gap = [], False
    for cells, start in zip(*dialect.split("".join(lines[top:])), strict=True):
        is_blank = not "".join(cells).strip()
        if not is_blank:
            rows.append(_Row(cells, top + start, after_gap))
        after_gap = is_blank
    return rows


def _has_title(rows: list[_Row], at: int) -> bool:
    """Whether `rows[at]` is a header, and the narrower rows above it are a title."""
    above, header, below = rows[:at], rows[at], rows[at + 1 :]
    body = [row.cells for row in below if len(row.cells) == len(header.cells)]
    if max(row.filled for row in above) >= header.filled or len(body) * 2 < len(below):
        return False
    if all(len(row.cells) == 1 for row in above):
        return not _NUMBER_OR_DATE.fullmatch(header.cells[0])
    # Several cells could as well be a header that is too short, or has empty names. So ask for more evidence.
    if any(map(_NUMBER_OR_DATE.fullmatch, header.cells)) or not all(header.cells[: header.filled]):
        return False
    if header.after_gap and not below[0].after_gap:
        return True
    is_sparse = at == 1 and (above[0].filled * 2 <= header.filled or len(above[0].cells) < header.filled)
    return is_sparse and any(
        all(map(_NUMBER_OR_DATE.fullmatch, column)) for column in zip(*body, strict=True)
    )
