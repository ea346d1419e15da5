"""Finds the rows at the end of a table that are not data: totals, a count of rows, a closing remark."""

import re
from collections.abc import Generator, Iterator
from functools import cached_property
from itertools import compress

from replay_console.core.errors import ArchiveError
from replay_console.core.readers.table.cutter import Piece, RowBlock
from replay_console.core.readers.table.dialect import NUMBER_OR_DATE, Dialect
from replay_console.core.readers.table.sums import exceeds_sum, is_sum

_TOTAL = re.compile(r"(?:grand |sub-?)?totals?(?::.*)?|(?:sum|summe|gesamt|totale|totaal):?", re.IGNORECASE)
_LAST_LINE = re.compile(r"\(?\d+ rows?(?: affected| selected)?[.)]|```", re.IGNORECASE)
_MOST_LINES = 12
_MOST_BYTES = 16 * 1024
_SAMPLE_ROWS = 50


class Footer:
    """A company may be called Total, so a row must also differ from the data, or be its sum."""

    def __init__(self, dialect: Dialect, head: bytes) -> None:
        """`head` is the start of the file."""
        self._dialect = dialect
        self._head = head
        self.note: str | None = None  # for the user, once `without` has ended

    def without(self, blocks: Iterator[RowBlock]) -> Generator[RowBlock]:
        """Rows that may be the footer are held back until more data follows, or the file ends."""
        held: list[Piece] = []
        try:
            for block in blocks:
                if block.pieces:
                    kept, held = self._split(held + block.pieces)
                    block = block._replace(pieces=kept)
                yield block._replace(end=None) if held else block
        except ArchiveError:
            yield RowBlock(held, None)
            raise
        if held:
            self.note = (
                f"skipped the footer from line {held[0].line}, {_shown(held[0].data)}; --all-rows sends it"
            )

    def _split(self, pieces: list[Piece]) -> tuple[list[Piece], list[Piece]]:
        """The data, and the footer if the file ended here."""
        start = None
        for passed, (index, line, rest) in enumerate(_lines_backwards(pieces)):
            filled = [cell.strip() for cell in self._cells(line) if cell.strip()]
            if passed == _MOST_LINES or line.count(b'"') % 2:
                break
            if not filled or (self._dialect.comments and line.startswith(b"#")):
                continue
            if self._is_footer(line):
                start = index, rest
            elif len(filled) > 1 or NUMBER_OR_DATE.fullmatch(filled[0]):
                if start is None:
                    doubt = f"the last row, {_shown(line)}, may be a footer or data"
                    doubt += "; it is sent, unless --where leaves it out"
                    self.note = doubt if _TOTAL.fullmatch(filled[0]) else None
                break
        if start is None:
            return pieces, []
        index, rest = start
        data, first_line, _ = pieces[index]
        before = data[: len(data) - rest]
        kept = [*pieces[:index], Piece(before, first_line)] if before else pieces[:index]
        return kept, [Piece(data[len(before) :], first_line + len(before.splitlines())), *pieces[index + 1 :]]

    def _is_footer(self, line: bytes) -> bool:
        cells = [cell.strip() for cell in self._cells(line)]
        filled = [at for at, cell in enumerate(cells) if cell]
        label = cells[filled[0]]
        if filled[0] and NUMBER_OR_DATE.match(label) and self._is_total_without_label(cells):
            return True
        if not _TOTAL.fullmatch(label):
            if label.endswith(":") and self._holds_figures(filled[0]):
                return True
            if len(filled) > 1 or label.startswith("#") or NUMBER_OR_DATE.fullmatch(label):
                return False
            # A lone word is more likely a damaged row than a remark.
            is_remark = " " in label and self._dialect.width > 1 and self._holds_figures(filled[0])
            return is_remark or bool(_LAST_LINE.fullmatch(label))
        if label.lower().startswith("grand") or label.endswith(":") or self._holds_figures(filled[0]):
            return True
        adds_up = is_sum if line in self._head else lambda *both: is_sum(*both) or exceeds_sum(*both)
        return any(
            adds_up(cells[at], column) if at in filled else all(column)
            for at, column in enumerate(self._columns)
        )

    def _is_total_without_label(self, cells: list[str]) -> bool:
        """Only this row lacks its first cell, and it holds the sum of at least three."""
        rows = [row for row in zip(*self._columns, strict=True) if list(row) != cells]
        if len(rows) < 3 or not all(row[0] for row in rows):
            return False
        return any(map(is_sum, filter(None, cells), compress(zip(*rows, strict=True), cells)))

    def _holds_figures(self, index: int) -> bool:
        columns = self._columns[index : index + 1]
        return any(all(map(NUMBER_OR_DATE.fullmatch, column[:_SAMPLE_ROWS])) for column in columns)

    @cached_property
    def _columns(self) -> list[tuple[str, ...]]:
        """Those of the data rows at the start of the file."""
        dialect = self._dialect
        lines = self._head.splitlines(keepends=True)[
            dialect.top + (not dialect.fields) + dialect.unit_lines :
        ]
        rows = []
        for row in dialect.split(b"".join(lines).decode(errors="replace"))[0]:
            cells = [cell.strip() for cell in row]
            filled = list(filter(None, cells))
            if len(cells) == dialect.width and len(filled) > 1 and not _is_label(filled[0]):
                rows.append(cells)
        return list(zip(*rows, strict=True))

    def _cells(self, line: bytes) -> list[str]:
        rows = self._dialect.split(line.decode(errors="replace"))[0]
        return rows[0] if rows else []


def _is_label(cell: str) -> bool:
    return cell.endswith(":") or bool(_TOTAL.fullmatch(cell))


def _lines_backwards(pieces: list[Piece]) -> Iterator[tuple[int, bytes, int]]:
    """The last lines, each with the index of its piece, and the bytes from its start to the piece's end."""
    for index in reversed(range(len(pieces))):
        data, _, error = pieces[index]
        if error is not None:
            return
        rest = 0
        for size in (512, _MOST_BYTES):  # mostly, one line is enough
            lines = data[-size : len(data) - rest].splitlines(keepends=True)
            for line in reversed(lines[len(data) > size :]):
                rest += len(line)
                yield index, line, rest
        if rest < len(data):
            return


def _shown(data: bytes) -> str:
    return repr(data.splitlines()[0][:60].decode(errors="replace"))
