"""Works out from a table's first lines what separates its cells, and where its header is."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from itertools import accumulate, takewhile
from typing import NamedTuple

from msgspec.structs import replace

from replay_console.core.errors import ArchiveError
from replay_console.core.readers.table.dialect import FIELDS_LINE, NUMBER_OR_DATE, Dialect
from replay_console.core.readers.table.metadata import count_descriptions, lower_header, may_be_metadata
from replay_console.core.readers.table.units import is_underline, is_units, may_be_units

DELIMITERS = (",", ";", "\t", "|")

_SAMPLE_LINES = 50  # below any comments
_EXCEL_HINT = re.compile(r'"?sep=([^"\r\n])"?[\r\n]+', re.IGNORECASE)
_COMMENT_OR_BLANK = re.compile(r'"?#|\s*$')
_DATE_OR_TIME = re.compile(r"\d([-/.])\d\d?\1\d|\d:\d\d")
_QUOTED_CELL = re.compile(r'"(?:[^"]|"")*"')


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


class Detector:
    def __init__(
        self,
        candidates: Sequence[Dialect],
        *,
        has_header: bool,
        skips_comments: bool,
        skips_metadata: bool = False,
        header_line: int | None = None,
    ) -> None:
        """There is a candidate for each possible delimiter, and the first has the format's own."""
        self._candidates = candidates
        self._has_header = has_header
        self._skips_comments = skips_comments
        self._skips_metadata = skips_metadata and has_header and not header_line
        self._header_line = header_line

    def dialect(self, lines: Sequence[str]) -> Dialect:
        """Raises ArchiveError where the user must choose."""
        if self._header_line:
            if 0 < len(lines) < self._header_line:
                raise ArchiveError(f"--header-line is past the first {len(lines):,} lines, where it must be")
            return self._from(lines[: self._header_line + _SAMPLE_LINES], self._header_line - 1)
        count = self._count_comments(lines)
        lines = lines[: count + _SAMPLE_LINES]
        if fields := next(filter(FIELDS_LINE.match, reversed(lines[:count])), None):
            return self._with_fields(fields.rstrip(), count, "".join(lines[count : count + 1]))
        if 0 < count < len(lines):
            with suppress(ArchiveError):  # the # line may be a header that settles the delimiter
                below = self._from(lines, count)
                top = self._commented_header(lines, below, count)
                if top is None or "".join(lines[:top]).strip():
                    return replace(below if top is None else self._from(lines, top), comments=True)
        return self._from(lines[:_SAMPLE_LINES], 0)

    def has_enough(self, lines: Sequence[str]) -> bool:
        """Whether a file that is still being written shows its dialect: a row, and not just a title."""
        if self._header_line:
            return len(lines) > self._header_line
        count = self._count_comments(lines)
        if any(map(FIELDS_LINE.match, lines[:count])):
            return count < len(lines)
        is_below_header = 0 < count < len(lines) and NUMBER_OR_DATE.match(lines[count])
        top = count - 1 if is_below_header else count
        lines = lines[: top + _SAMPLE_LINES]
        layouts = [self._layout(lines, candidate, top) for candidate in self._candidates]
        started = [layout for layout in layouts if len(layout.rows) > self._has_header]
        only_rows = (layout.rows[1].cells for layout in started if len(layout.rows) == 2)
        if self._has_header and self._skips_comments and any(map(may_be_units, only_rows)):
            return False  # the next row tells
        if self._skips_metadata and any(may_be_metadata([row.cells for row in one.rows]) for one in started):
            return False
        if any(layout.is_consistent for layout in started):
            return True
        return bool(started) and all(len(layout.rows[-1].cells) <= layout.width for layout in started)

    def _count_comments(self, lines: Sequence[str]) -> int:
        leading = list(takewhile(_COMMENT_OR_BLANK.match, lines))
        return len(leading) if self._skips_comments and "".join(leading).strip() else 0

    def _with_fields(self, fields: str, top: int, first_row: str) -> Dialect:
        own = self._candidates[0]
        found = [each for each in self._candidates if each.delimiter in FIELDS_LINE.findall(fields)[0]]
        if not found and len(self._candidates) > 1 and " " in FIELDS_LINE.findall(fields)[0]:
            own = replace(own, delimiter="\t" if "\t" in first_row else " ")
        dialect = replace(found[0] if found else own, top=top, comments=True, fields=fields)
        return replace(dialect, width=len(dialect.field_names))

    def _commented_header(self, lines: Sequence[str], dialect: Dialect, count: int) -> int | None:
        """Which of the leading # lines is the table's first row, as in `#,name` or `#CHROM`; if any is."""
        body = [row.cells for row in _rows(lines, dialect, count)] or [[""]]
        width = Counter(map(len, body)).most_common(1)[0][0]
        starts_with_data = any(map(NUMBER_OR_DATE.fullmatch, body[0]))
        starts_with_names = not starts_with_data and _has_column_of_figures(body[1:], width)
        fitting = None
        for at, line in enumerate(lines[:count]):
            if not (rows := _rows([line], dialect, 0)) or len(cells := rows[0].cells) < width:
                continue
            if len(cells) == 1 or rows[0].filled == 1:
                is_header = len(cells) == 1 and not line.startswith(("# ", "##"))
            else:
                is_sentence = f"{dialect.delimiter} " in line and f"{dialect.delimiter} " not in lines[count]
                is_remark = line.startswith("# ") or any(map(NUMBER_OR_DATE.fullmatch, cells))
                is_header = cells[0].strip() == "#" or not (is_sentence or (is_remark and starts_with_names))
            if is_header:
                return at
            if len(cells) == width == rows[0].filled:
                fitting = at
        return fitting if starts_with_data and self._has_header else None

    def _from(self, lines: Sequence[str], top: int) -> Dialect:
        candidates = self._candidates
        if hint := _EXCEL_HINT.fullmatch("".join(lines[top : top + 1])):
            top += 1
            candidates = [replace(candidates[0], delimiter=hint[1])] if len(candidates) > 1 else candidates
        layout = _best([self._layout(lines, candidate, top) for candidate in candidates], lines)
        ragged = any(1 < len(row.cells) < layout.width for row in layout.rows[:-1])
        return replace(layout.dialect, ragged=ragged)

    def _layout(self, lines: Sequence[str], candidate: Dialect, top: int) -> _Layout:
        rows, delimiter, has_header = _rows(lines, candidate, top), candidate.delimiter, self._has_header
        if has_header and not self._header_line:
            widest = list(accumulate((row.filled for row in rows), max))
            wider = (at for at in range(1, len(rows) - 1) if widest[at] > widest[at - 1])
            rows = rows[next((at for at in wider if _has_title(rows, at)), 0) :]
        if self._skips_metadata and (lower := lower_header([row.cells for row in rows])) and lower.is_certain:
            rows = rows[lower.row :]
        if not rows:
            return _Layout(replace(candidate, top=top), [])
        top = rows[0].start if has_header else top
        names = lines[top].rstrip().removesuffix(delimiter).split(delimiter)[1:]
        padded = has_header and bool(names) and all(name.startswith(" ") for name in names)
        dialect = replace(candidate, padded=padded, top=top, width=len(rows[0].cells))
        return _Layout(dialect, _rows(lines, dialect, top) if padded else rows)

    def refuse_two_headers(self, dialect: Dialect, lines: Sequence[str]) -> None:
        rows = _first_rows(lines, dialect)
        if self._skips_metadata and not dialect.fields and (lower := lower_header([r.cells for r in rows])):
            upper, other = (
                f"{lines[row.start].strip()[:40]!r} (--header-line {row.start + 1})"
                for row in (rows[0], rows[lower.row])
            )
            cause = f"its header may be {upper}, or {other}, which fits the rows below; give one of the two"
            raise ArchiveError(cause, dialect.top + 1)


def with_loose_quotes(dialect: Dialect, lines: Sequence[str]) -> Dialect:
    """Databases write TSV without quoting, and spreadsheets with it. The first lines decide by majority."""
    balance = 0
    for line in lines[dialect.top : dialect.top + _SAMPLE_LINES]:
        for row in dialect.split_loosely([line]) or ():
            balance += sum(1 for cell in row if _QUOTED_CELL.fullmatch(cell))
            # The last cell is left out, since a quoted one may go on in the next line.
            balance -= sum(1 for cell in row[:-1] if cell[:1] == '"' and not _QUOTED_CELL.fullmatch(cell))
            balance -= row[-1][:1] == '"' and row[-1].count('"') % 2 == 0 and not row[-1].endswith('"')
    return replace(dialect, loose_quotes=True, no_quotes=dialect.no_quotes or balance < 0)


def with_units(dialect: Dialect, lines: Sequence[str]) -> Dialect:
    rows = _first_rows(lines, dialect)[1:]
    if not rows or dialect.fields or rows[0].start != dialect.top + 1:
        return dialect
    is_below_metadata = any(row.filled > 1 for row in _rows(lines[: dialect.top], dialect, 0)[-1:])
    count = count_descriptions([row.cells for row in rows]) if is_below_metadata else 0
    if count and not dialect.comments:
        described = lines[rows[0].start : rows[count].start]
        return replace(dialect, units="\n".join(line.strip() for line in described))
    below = rows[1:-1] if len(rows) > 3 else rows[1:]  # the last may be a footer
    found = is_underline(rows[0].cells) or is_units(rows[0].cells, [row.cells for row in below])
    return replace(dialect, units=lines[rows[0].start].strip()) if found else dialect


def doubt_about_header(dialect: Dialect, lines: Sequence[str]) -> str | None:
    """For a header with a number or a date above each column of those. Raises ArchiveError if it is data.

    Years and dates do name columns, but seldom the first one, and never a column of dates.
    """
    rows = [row.cells for row in _first_rows(lines, dialect)]
    width = Counter(map(len, rows[1:] or rows)).most_common(1)[0][0] if rows else 0
    columns = list(zip(*rows[:1], *(row for row in rows[1:] if len(row) == width), strict=False))
    figures = [one for one in columns if all(map(NUMBER_OR_DATE.fullmatch, one[1:] or one))]
    if dialect.fields or not figures or not all(NUMBER_OR_DATE.fullmatch(one[0]) for one in figures):
        return None
    above_amounts = (one[0] for one in figures if one[1:] and not any(map(_DATE_OR_TIME.search, one[1:])))
    names_dates = any(map(_DATE_OR_TIME.search, above_amounts))
    shown = f"the first row, {lines[dialect.top].strip()[:60]!r},"
    has_dates = any(all(map(_DATE_OR_TIME.search, one)) for one in figures)
    starts_with_figure = figures[0] is columns[0] and not all(map(str.isdigit, rows[0][:width]))
    if (starts_with_figure and not names_dates) or (has_dates and len(rows) > 1):
        choice = "give --no-header, or --all-rows if it is the header"
        raise ArchiveError(f"{shown} looks like data; {choice}", dialect.top + 1)
    return f"{shown} is taken as the header; if it is data, give --no-header"


def possible_units_row(dialect: Dialect, lines: Sequence[str]) -> str | None:
    """The first row, if it has no number or date, and text in a column that has only those below it."""
    rows = _first_rows(lines, dialect)[not dialect.fields :]
    if len(rows) < 3 or any(map(NUMBER_OR_DATE.fullmatch, rows[0].cells)):
        return None
    filled = [at for at, cell in enumerate(rows[0].cells) if cell.strip()]
    below = [[row.cells[at] for at in filled] for row in rows[1:] if len(row.cells) == len(rows[0].cells)]
    return lines[rows[0].start].strip() if _has_column_of_figures(below, len(filled)) else None


def _best(layouts: list[_Layout], lines: Sequence[str]) -> _Layout:
    own = layouts[0]
    consistent = [layout for layout in layouts if layout.is_consistent]
    if len(layouts) == 1 or (own.is_consistent and own.dialect.delimiter == "\t"):  # cells rarely hold tabs
        return own
    if consistent:
        between_quotes = [one for one in consistent if f'"{one.dialect.delimiter}"' in lines[one.dialect.top]]
        consistent = between_quotes or consistent
        most = max(layout.fitting for layout in consistent)
        candidates = [layout for layout in consistent if layout.fitting == most]
        if len(candidates) == 1:
            return candidates[0]
        cause = f"{_named(candidates, 'and')} fit its rows equally well"
    else:
        candidates = [layout for layout in layouts if layout.width > max(own.width, 1)]
        if not candidates:
            return own
        cause = f"{_named(candidates, 'or')} may separate its cells, but the rows do not agree"
    raise ArchiveError(f"{cause}; name the delimiter with --delimiter", candidates[0].dialect.top + 1)


def _named(layouts: list[_Layout], conjunction: str) -> str:
    return f" {conjunction} ".join(repr(layout.dialect.delimiter) for layout in layouts)


def _first_rows(lines: Sequence[str], dialect: Dialect) -> list[_Row]:
    """From the header on."""
    return _rows(lines[: dialect.top + _SAMPLE_LINES], dialect, dialect.top)


def _rows(lines: Sequence[str], dialect: Dialect, top: int) -> list[_Row]:
    rows: list[_Row] = []
    after_gap = False
    for cells, start in zip(*dialect.split("".join(lines[top:])), strict=True):
        is_blank = not "".join(cells).strip()
        if not is_blank and not (rows and len(cells) == 1 and cells[0].startswith("# ")):
            rows.append(_Row(cells, top + start, after_gap))
        after_gap = is_blank
    return rows


def _has_title(rows: list[_Row], at: int) -> bool:
    """Whether `rows[at]`, which is wider than all rows above it, is a header below a title."""
    above, header, below = rows[:at], rows[at], rows[at + 1 :]
    body = [row.cells for row in below if len(row.cells) == len(header.cells)]
    if len(body) * 2 < len(below):
        return False
    if all(len(row.cells) == 1 for row in above):
        return not NUMBER_OR_DATE.fullmatch(header.cells[0])
    # Several cells could as well be a header that is too short, or has empty names. So ask for more evidence.
    if any(map(NUMBER_OR_DATE.fullmatch, header.cells)) or not all(header.cells[: header.filled]):
        return False
    if header.after_gap and not below[0].after_gap:
        return True
    first = above[0]
    has_groups = bool(first.cells[0] and first.cells[-1]) and not may_be_units(header.cells)
    is_sparse = first.filled * 2 <= header.filled or len(first.cells) < header.filled
    return at == 1 and (is_sparse or has_groups) and _has_column_of_figures(body, len(header.cells))


def _has_column_of_figures(rows: list[list[str]], width: int) -> bool:
    columns = zip(*[row for row in rows if len(row) == width], strict=True)
    return any(all(map(NUMBER_OR_DATE.fullmatch, column)) for column in columns)
