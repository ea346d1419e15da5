"""A block of rows as cells, with each row's line number and original bytes."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import compress, count, repeat
from operator import attrgetter, contains, not_
from typing import Any

from replay_console.core.archive.encoding import not_utf8
from replay_console.core.readers.base import Records
from replay_console.core.readers.table.cutter import Piece
from replay_console.core.readers.table.dialect import Dialect

_UNDECODED = re.compile("[\udc80-\udcff]")

Row = list[Any]


class Rows:
    """Blank and bad rows keep their places until the end, so that the columns stay parallel."""

    def __init__(self, pieces: list[Piece], dialect: Dialect) -> None:
        self.cells: list[Row] = []
        self._lines: list[int] = []
        self._errors: dict[int, str] = {}
        self._blanks: set[int] = set()
        self._pieces = pieces
        self._piece_lines: dict[int, list[bytes]] = {}
        for piece in pieces:
            if piece.error is None:
                self._add(piece, dialect)
            else:
                self._errors[len(self.cells)] = piece.error
                self.cells.append([])
                self._lines.append(piece.line)

    def _add(self, piece: Piece, dialect: Dialect) -> None:
        try:
            rows, starts = dialect.split(piece.data.decode())
        except UnicodeDecodeError:
            rows, starts = dialect.split(piece.data.decode(errors="surrogateescape"))
            for index in where(map(_UNDECODED.search, map("".join, rows))):
                data = dialect.delimiter.join(rows[index]).encode(errors="surrogateescape")
                self._errors[len(self.cells) + index] = not_utf8(data) or "a quote splits a character"
                rows[index] = []
        self.cells += rows
        first, is_line_by_line = piece.line, starts[-1] == len(rows) - 1
        self._lines += range(first, first + len(rows)) if is_line_by_line else map(first.__add__, starts)

    def drop_blanks(self, *, only_empty_lines: bool) -> None:
        """Drop empty lines, lines of spaces and rows of empty cells. A lone `""` is a value."""
        for index in [at for at, row in enumerate(self.cells) if len(row) < 2 or not (row[0] or any(row))]:
            row = self.cells[index]
            if index in self._errors or (row and row[0].strip()):
                continue
            if only_empty_lines:
                is_blank = not self._original(index)
            else:
                is_blank = len(row) > 1 or not self._original(index).strip()
            if is_blank:
                self._blanks.add(index)

    def mark_nulls(self, null: str) -> None:
        for index in where(map(contains, self.cells, repeat(null))):
            self.cells[index] = [None if cell == null else cell for cell in self.cells[index]]

    def fail(self, index: int, cause: str) -> None:
        if index not in self._blanks:
            self._errors.setdefault(index, cause)

    def records(self, payloads: list[bytes]) -> Records:
        """`payloads` has one for every row. Bad rows get their own bytes back, and blank ones go."""
        lines, errors = self._lines, self._errors
        for index in errors:
            payloads[index] = self._original(index)
        if self._blanks:
            kept = list(map(not_, map(self._blanks.__contains__, range(len(lines)))))
            payloads, lines = list(compress(payloads, kept)), list(compress(lines, kept))
            blanks = sorted(self._blanks)
            errors = {index - bisect_right(blanks, index): cause for index, cause in errors.items()}
        return Records(payloads=payloads, lines=lines, errors=errors)

    def _original(self, index: int) -> bytes:
        line = self._lines[index]
        piece = self._pieces[bisect_right(self._pieces, line, key=attrgetter("line")) - 1]
        if piece.error is not None:
            return piece.data
        if piece.line not in self._piece_lines:
            self._piece_lines[piece.line] = piece.data.splitlines(keepends=True)
        stop = self._lines[index + 1] - piece.line if index + 1 < len(self._lines) else None
        return b"".join(self._piece_lines[piece.line][line - piece.line : stop]).rstrip(b"\r\n")


def where(flags: Iterable[object]) -> Iterator[int]:
    """The indexes of the true ones."""
    return compress(count(), flags)
