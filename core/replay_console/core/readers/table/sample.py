"""The first rows of a table, from which its layout is worked out."""

from collections.abc import Sequence
from typing import NamedTuple

from replay_console.core.readers.table.dialect import NUMBER_OR_DATE, Dialect

SAMPLE_LINES = 50  # below any comments


class SampleRow(NamedTuple):
    cells: list[str]
    filled: list[str]  # its cells, less the empty ones that a spreadsheet pads it with
    start: int  # lines before it
    after_gap: bool

    @property
    def span(self) -> int:
        """The count of its cells up to the last filled one."""
        return next(at for at in range(len(self.cells), 0, -1) if self.cells[at - 1].strip())


def rows_from_header(lines: Sequence[str], dialect: Dialect) -> list[SampleRow]:
    return sample_rows(lines[: dialect.top + SAMPLE_LINES], dialect, dialect.top)


def sample_rows(lines: Sequence[str], dialect: Dialect, top: int) -> list[SampleRow]:
    rows: list[SampleRow] = []
    after_gap = False
    for cells, start in zip(*dialect.split("".join(lines[top:])), strict=True):
        filled = list(filter(None, map(str.strip, cells)))
        if filled and not (rows and len(cells) == 1 and cells[0].startswith("# ")):
            rows.append(SampleRow(cells, filled, top + start, after_gap))
        after_gap = not filled
    return rows


def has_column_of_figures(rows: list[list[str]], width: int) -> bool:
    columns = zip(*[row for row in rows if len(row) == width], strict=True)
    return any(all(map(NUMBER_OR_DATE.fullmatch, column)) for column in columns)
