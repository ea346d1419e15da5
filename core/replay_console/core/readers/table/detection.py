"""Works out from a table's first lines what separates its cells, and where its header is."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from itertools import accumulate, takewhile
from typing import NamedTuple

from msgspec.structs import replace

from replay_console.core.errors import ArchiveError
from replay_console.core.job.model import Job
from replay_console.core.readers.table.dialect import FIELDS_LINE, NUMBER_OR_DATE, Dialect
from replay_console.core.readers.table.header_checks import (
    refuse_title_as_header,
    refuse_two_headers,
    with_units,
)
from replay_console.core.readers.table.metadata import Odds, lower_header, may_be_metadata
from replay_console.core.readers.table.sample import (
    SAMPLE_LINES,
    SampleRow,
    has_column_of_figures,
    sample_rows,
)
from replay_console.core.readers.table.units import may_be_units

DELIMITERS = (",", ";", "\t", "|")

_EXCEL_HINT = re.compile(r'"?sep=([^"\r\n])"?[\r\n]+', re.IGNORECASE)
_COMMENT_OR_BLANK = re.compile(r'"?#|\s*$')
_QUOTED_CELL = re.compile(r'"(?:[^"]|"")*"')


class _Layout(NamedTuple):
    """The first lines as one delimiter reads them."""

    dialect: Dialect
    rows: list[SampleRow]  # from the header on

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
    def __init__(self, candidates: Sequence[Dialect], job: Job, *, as_first_release: bool = False) -> None:
        """There is a candidate for each possible delimiter, and the first has the format's own."""
        self._candidates = candidates
        self._as_first_release = as_first_release
        self._has_header, self._header_line = not job.no_header, job.header_line
        self._skips_comments = not (job.all_rows or as_first_release)
        self._skips_metadata = not (job.no_header or job.header_line or as_first_release)

    def dialect(self, lines: Sequence[str]) -> Dialect:
        """Raises ArchiveError where the user must choose."""
        dialect = self._below_comments(lines)
        if self._skips_metadata and not dialect.fields:
            refuse_two_headers(dialect, lines)
            refuse_title_as_header(dialect, lines)
        if dialect.delimiter == "\t" and dialect.width > 1 and not self._as_first_release:
            dialect = _with_loose_quotes(dialect, lines)
        return with_units(dialect, lines) if self._has_header and self._skips_comments else dialect

    def _below_comments(self, lines: Sequence[str]) -> Dialect:
        if self._header_line:
            if 0 < len(lines) < self._header_line:
                raise ArchiveError(f"--header-line is past the first {len(lines):,} lines, where it must be")
            return self._from(lines[: self._header_line + SAMPLE_LINES], self._header_line - 1)
        count = self._count_comments(lines)
        lines = lines[: count + SAMPLE_LINES]
        if fields := next(filter(FIELDS_LINE.match, reversed(lines[:count])), None):
            return self._with_fields(fields.rstrip(), count, "".join(lines[count : count + 1]))
        if 0 < count < len(lines):
            with suppress(ArchiveError):  # the # line may be a header that settles the delimiter
                below = self._from(lines, count)
                top = self._commented_header(lines, below, count)
                if top is None or "".join(lines[:top]).strip():
                    return replace(below if top is None else self._from(lines, top), comments=True)
        return self._from(lines[:SAMPLE_LINES], 0)

    def has_enough(self, lines: Sequence[str]) -> bool:
        """Whether a file that is still being written shows its dialect: a row, and not just a title."""
        if self._header_line:
            return len(lines) > self._header_line
        count = self._count_comments(lines)
        if any(map(FIELDS_LINE.match, lines[:count])):
            return count < len(lines)
        is_below_header = 0 < count < len(lines) and NUMBER_OR_DATE.match(lines[count])
        top = count - 1 if is_below_header else count
        lines = lines[: top + SAMPLE_LINES]
        layouts = [self._layout(lines, candidate, top) for candidate in self._candidates]
        started = [layout for layout in layouts if len(layout.rows) > self._has_header]
        if any(layout.width > 1 and layout not in started for layout in layouts):
            return False
        only_rows = (layout.rows[1].cells for layout in started if len(layout.rows) == 2)
        if self._has_header and self._skips_comments and any(map(may_be_units, only_rows)):
            return False  # the next row tells
        if self._skips_metadata and any(may_be_metadata(one.rows) for one in started):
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
        body = [row.cells for row in sample_rows(lines, dialect, count)] or [[""]]
        width = Counter(map(len, body)).most_common(1)[0][0]
        starts_with_data = any(map(NUMBER_OR_DATE.fullmatch, body[0]))
        starts_with_names = not starts_with_data and has_column_of_figures(body[1:], width)
        fitting = None
        for at, line in enumerate(lines[:count]):
            if not (rows := sample_rows([line], dialect, 0)) or len(cells := rows[0].cells) < width:
                continue
            if len(cells) == 1 or len(rows[0].filled) == 1:
                is_header = len(cells) == 1 and not line.startswith(("# ", "##"))
            else:
                is_sentence = f"{dialect.delimiter} " in line and f"{dialect.delimiter} " not in lines[count]
                is_remark = line.startswith("# ") or any(map(NUMBER_OR_DATE.fullmatch, cells))
                is_header = cells[0].strip() == "#" or not (is_sentence or (is_remark and starts_with_names))
            if is_header:
                return at
            if len(cells) == width == len(rows[0].filled):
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
        rows = sample_rows(lines, candidate, top)
        delimiter, has_header = candidate.delimiter, self._has_header
        if has_header and not self._header_line:
            widest = list(accumulate((len(row.filled) for row in rows), max))
            wider = (at for at in range(1, len(rows) - 1) if widest[at] > widest[at - 1])
            rows = rows[next((at for at in wider if _has_title(rows, at)), 0) :]
        if self._skips_metadata and (lower := lower_header(rows)) and lower.odds is Odds.CERTAIN:
            rows = rows[lower.row :]
        if not rows:
            return _Layout(replace(candidate, top=top), [])
        top = rows[0].start if has_header else top
        names = lines[top].rstrip().removesuffix(delimiter).split(delimiter)[1:]
        padded = has_header and bool(names) and all(name.startswith(" ") for name in names)
        dialect = replace(candidate, padded=padded, top=top)
        first, *others = rows = (padded and sample_rows(lines, dialect, top)) or rows
        ends = [row.cells[len(first.cells) :] for row in others]
        if has_header and len(first.cells) > 1 and ends.count([""]) == len(ends) > 1:
            first.cells.append("")  # each row ends in a delimiter, and the header does not
        return _Layout(replace(dialect, width=len(first.cells)), rows)


def _with_loose_quotes(dialect: Dialect, lines: Sequence[str]) -> Dialect:
    """Databases write TSV without quoting, and spreadsheets with it. The first lines decide by majority."""
    balance = 0
    for line in lines[dialect.top : dialect.top + SAMPLE_LINES]:
        for row in dialect.split_loosely([line]) or ():
            balance += sum(1 for cell in row if _QUOTED_CELL.fullmatch(cell))
            # The last cell is left out, since a quoted one may go on in the next line.
            balance -= sum(1 for cell in row[:-1] if cell[:1] == '"' and not _QUOTED_CELL.fullmatch(cell))
            balance -= row[-1][:1] == '"' and row[-1].count('"') % 2 == 0 and not row[-1].endswith('"')
    return replace(dialect, loose_quotes=True, no_quotes=dialect.no_quotes or balance < 0)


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


def _has_title(rows: list[SampleRow], at: int) -> bool:
    """Whether `rows[at]`, which is wider than all rows above it, is a header below a title."""
    above, header, below = rows[:at], rows[at], rows[at + 1 :]
    body = [row.cells for row in below if len(row.cells) == len(header.cells)]
    if len(body) * 2 < len(below):
        return False
    if all(len(row.cells) == 1 for row in above):
        return not NUMBER_OR_DATE.fullmatch(header.cells[0])
    # Several cells could as well be a header that is too short, or has empty names. So ask for more evidence.
    if any(map(NUMBER_OR_DATE.fullmatch, header.cells)) or not all(header.cells[: len(header.filled)]):
        return False
    if header.after_gap and not below[0].after_gap:
        return True
    first = above[0]
    has_groups = bool(first.cells[0] and first.cells[-1]) and not may_be_units(header.cells)
    is_sparse = len(first.filled) * 2 <= len(header.filled) or len(first.cells) < len(header.filled)
    return at == 1 and (is_sparse or has_groups) and has_column_of_figures(body, len(header.cells))
