"""Checks the rows around a table's header, and says which are skipped or in doubt."""

from collections import Counter
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from replay_console.core.errors import ArchiveError
from replay_console.core.job.model import Job
from replay_console.core.readers.table.dialect import DATE_OR_TIME, NUMBER_OR_DATE, Dialect
from replay_console.core.readers.table.metadata import Odds, count_descriptions, lower_header
from replay_console.core.readers.table.rows import SKIPPED_COMMENTS
from replay_console.core.readers.table.sample import has_column_of_figures, rows_from_header, sample_rows
from replay_console.core.readers.table.units import FIGURE, is_underline, is_units
from replay_console.core.system.units import counted


def with_units(dialect: Dialect, lines: Sequence[str]) -> Dialect:
    rows = rows_from_header(lines, dialect)[1:]
    if not rows or dialect.fields or rows[0].start != dialect.top + 1:
        return dialect
    is_below_metadata = any(len(row.filled) > 1 for row in sample_rows(lines[: dialect.top], dialect, 0)[-1:])
    count = count_descriptions([row.cells for row in rows]) if is_below_metadata else 0
    if count and not dialect.comments:
        described = lines[rows[0].start : rows[count].start]
        return replace(dialect, units="\n".join(line.strip() for line in described))
    below = rows[1:-1] if len(rows) > 3 else rows[1:]  # the last may be a footer
    found = is_underline(rows[0].cells) or is_units(rows[0].cells, [row.cells for row in below])
    return replace(dialect, units=lines[rows[0].start].strip()) if found else dialect


def refuse_two_headers(dialect: Dialect, lines: Sequence[str]) -> None:
    rows = rows_from_header(lines, dialect)
    if (lower := lower_header(rows)) and lower.odds is not Odds.POSSIBLE:
        upper, other = (
            f"{lines[row.start].strip()[:40]!r} (--header-line {row.start + 1})"
            for row in (rows[0], rows[lower.row])
        )
        cause = f"its header may be {upper}, or {other}, which fits the rows below; give one of the two"
        raise ArchiveError(cause, dialect.top + 1)


def refuse_title_as_header(dialect: Dialect, lines: Sequence[str]) -> None:
    """For a title that no rule tells from a header, or that has over 50 lines between it and the table."""
    header = sample_rows(lines[: dialect.top + 1], dialect, dialect.top)
    if not header or 2 * len(header[0].filled) >= dialect.width > 1:
        return
    rows = sample_rows(lines, dialect, dialect.top)
    wider = [row for row in rows if row.span > header[0].span and len(row.filled) > 2 * len(header[0].filled)]
    if 2 * len(wider) > len(rows):
        cause = f"{lines[dialect.top].strip()[:40]!r} names few of the columns, so it may be a title"
        choice = (
            f"give --header-line {wider[0].start + 1}, or --header-line {dialect.top + 1} if it is the header"
        )
        raise ArchiveError(f"{cause}; {choice}", dialect.top + 1)


def header_notes(dialect: Dialect, lines: Sequence[str], job: Job, *, checks_header: bool) -> list[str]:
    """Raises ArchiveError if the header is data."""
    notes = list(_skipped_lines(dialect, lines))
    if not job.no_header:
        checks_header = checks_header and not job.header_line and not dialect.fields
        notes += _doubt_about_header(dialect, lines) if checks_header else ()
        notes += _doubt_about_rows(dialect, lines, checks_header=checks_header)
    return notes


def _doubt_about_header(dialect: Dialect, lines: Sequence[str]) -> Iterator[str]:
    """For a header with a number or a date above each column of those. Raises ArchiveError if it is data.

    Years and dates do name columns, but seldom the first one, and never a column of dates.
    """
    rows = [row.cells for row in rows_from_header(lines, dialect)]
    width = Counter(map(len, rows[1:] or rows)).most_common(1)[0][0] if rows else 0
    columns = list(zip(*rows[:1], *(row for row in rows[1:] if len(row) == width), strict=False))
    figures = [one for one in columns if all(map(FIGURE.fullmatch, one[1:] or one))]
    if not figures or not all(FIGURE.fullmatch(one[0]) for one in figures):
        return
    above_amounts = (one[0] for one in figures if one[1:] and not any(map(DATE_OR_TIME.search, one[1:])))
    names_dates = any(map(DATE_OR_TIME.search, above_amounts))
    shown = f"the first row, {lines[dialect.top].strip()[:60]!r},"
    has_dates = any(all(map(DATE_OR_TIME.search, one)) for one in figures)
    starts_with_figure = figures[0] is columns[0] and not all(map(str.isdigit, rows[0][:width]))
    if (starts_with_figure and not names_dates) or (has_dates and len(rows) > 1):
        choice = "give --no-header, or --all-rows if it is the header"
        raise ArchiveError(f"{shown} looks like data; {choice}", dialect.top + 1)
    yield f"{shown} is taken as the header; if it is data, give --no-header"


def _doubt_about_rows(dialect: Dialect, lines: Sequence[str], *, checks_header: bool) -> Iterator[str]:
    """For a row of words that is sent, but may hold units or be the header."""
    if dialect.units:
        return
    rows = rows_from_header(lines, dialect)
    lower = lower_header(rows) if checks_header else None
    start = rows[lower.row].start if lower else 0
    choice = f"if it is the header, give --header-line {start + 1}"
    rows = rows[not dialect.fields :]
    if (not lower or lower.row == 1) and _has_words_above_figures([row.cells for row in rows]):
        doubt = f"the first row, {lines[rows[0].start].strip()[:60]!r}, may hold units or data"
        yield f"{doubt}; it is sent, unless you give --skip 1" + (f"; {choice}" if lower else "")
    elif lower:
        yield f"{lines[start].strip()[:60]!r} looks like a row of names, and is sent as data; {choice}"


def _has_words_above_figures(rows: list[list[str]]) -> bool:
    if len(rows) < 3 or any(map(NUMBER_OR_DATE.fullmatch, rows[0])):
        return False
    filled = [at for at, cell in enumerate(rows[0]) if cell.strip()]
    below = [[row[at] for at in filled] for row in rows[1:] if len(row) == len(rows[0])]
    return has_column_of_figures(below, len(filled))


def _skipped_lines(dialect: Dialect, lines: Sequence[str]) -> Iterator[str]:
    above = [line.strip() for line in lines[: dialect.top] if line.strip(f'{dialect.delimiter}" \t\r\n')]
    titles = [line for line in above if not (dialect.comments and line.startswith(("#", '"#')))]
    if dialect.comments and not dialect.fields:
        yield SKIPPED_COMMENTS
    if titles:
        yield f"skipped {counted(len(titles), 'title line')} above the header, from {titles[0][:60]!r}"
    if dialect.units:
        yield f"skipped {dialect.units[:60]!r} below the header; --all-rows sends it"
