"""A block of rows as cells, with each row's line number and original bytes."""

import re
from bisect import bisect_right
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator, Sequence
from itertools import compress, count, repeat
from operator import attrgetter, contains, not_
from typing import Any

from msgspec.structs import replace

from replay_console.core.archive.encoding import not_utf8
from replay_console.core.readers.base import LOST_DATA, NUL_RUN, Records
from replay_console.core.readers.table.cutter import Piece
from replay_console.core.readers.table.dialect import Dialect

_DAMAGED = re.compile(f"[\udc80-\udcff]|{NUL_RUN.decode()}")
SKIPPED_COMMENTS = "skipped the comment lines, which start with #; --all-rows reads them as rows"
SKIPPED_HEADERS = "skipped the rows that repeat the header; --all-rows sends them"

Row = list[Any]


def is_remark(row: Row) -> bool:
    """A lone cell such as `# checked`, which a spreadsheet pads with empty ones."""
    return isinstance(row[0], str) and row[0].startswith("# ") and all(cell in ("", None) for cell in row[1:])


class Rows:
    """Blank and bad rows keep their places until the end, so that the columns stay parallel."""

    def __init__(self, pieces: list[Piece], dialect: Dialect) -> None:
        self.cells: list[Row] = []
        self._lines: list[int] = []
        self._errors: dict[int, str] = {}
        self._blanks: set[int] = set()
        self._notes: list[str] = []
        self._pieces = pieces
        self._dialect = dialect
        self._piece_lines: dict[int, list[bytes]] = {}
        for at, piece in enumerate(pieces):
            if piece.error is None:
                self._add(piece, dialect)
            elif dialect.loose_quotes and dialect.split_loosely(_text_lines(piece.data)):
                pieces[at] = Piece(piece.data + b"\n", piece.line)
                self._add(pieces[at], replace(dialect, no_quotes=True))
            else:
                self._errors[len(self.cells)] = piece.error
                self.cells.append([])
                self._lines.append(piece.line)

    def _add(self, piece: Piece, dialect: Dialect) -> None:
        rows, starts = dialect.split(piece.data.decode(errors="surrogateescape"))
        if dialect.loose_quotes and dialect.has_quoting and b'"' in piece.data:
            rows, starts = _with_loose_quotes(rows, starts, _text_lines(piece.data), dialect)
        if not_utf8(piece.data) or (b"\0" in piece.data and NUL_RUN in piece.data):
            for index in where(map(_DAMAGED.search, map("".join, rows))):
                data = dialect.delimiter.join(rows[index]).encode(errors="surrogateescape")
                cause = LOST_DATA if NUL_RUN in data else not_utf8(data) or "a quote splits a character"
                self._errors[len(self.cells) + index] = cause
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

    def drop_comments(self) -> None:
        """`#ff0000,red` is data. A file that starts with no comment has only those like `# a remark`."""
        for index in [at for at, row in enumerate(self.cells) if row and row[0].startswith("#")]:
            row = self.cells[index]
            has_space = row[0].startswith("# ")
            if self._dialect.comments and (has_space or len(row) != self._dialect.width):
                self._blanks.add(index)
            elif is_remark(row) and self._dialect.width > 1:
                self._blanks.add(index)
                self._notes = [SKIPPED_COMMENTS]

    def drop_repeats_of(self, header: bytes) -> None:
        """Files that were joined each bring their header, perhaps after a byte-order mark."""
        if not header or self._dialect.width < 2:
            return
        names = self._dialect.split(header.decode())[0][0]
        for index in [at for at, row in enumerate(self.cells) if row and row[-1] == names[-1]]:
            if self._original(index).removeprefix(BOM_UTF8) == header.rstrip(b"\r\n"):
                self._blanks.add(index)
                self._notes.append(SKIPPED_HEADERS)

    def fail_if_cut_short(self, width: int) -> None:
        """Only the last row of a file can lack its line end."""
        if self.cells and len(self.cells[-1]) < width and not self._pieces[-1].data.endswith((b"\n", b"\r")):
            cells = f"{len(self.cells[-1]):,} of {width:,} cells"
            self.fail(len(self.cells) - 1, f"the file is cut short: its last row has {cells} and no line end")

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
        return Records(payloads=payloads, lines=lines, errors=errors, notes=self._notes[-1:])

    def _original(self, index: int) -> bytes:
        line = self._lines[index]
        piece = self._pieces[bisect_right(self._pieces, line, key=attrgetter("line")) - 1]
        if piece.error is not None:
            return piece.data
        if piece.line not in self._piece_lines:
            self._piece_lines[piece.line] = piece.data.splitlines(keepends=True)
        stop = self._lines[index + 1] - piece.line if index + 1 < len(self._lines) else None
        return b"".join(self._piece_lines[piece.line][line - piece.line : stop]).rstrip(b"\r\n")


def _text_lines(data: bytes) -> list[str]:
    return [line.decode(errors="surrogateescape") for line in data.splitlines()]


def _with_loose_quotes(
    rows: list[Row], starts: Sequence[int], lines: list[str], dialect: Dialect
) -> tuple[list[Row], list[int]]:
    """Undoes the quoting of rows in which it has joined cells or lines that were complete without it."""
    new_rows: list[Row] = []
    new_starts: list[int] = []
    for row, start, stop in zip(rows, starts, [*starts[1:], len(lines)], strict=True):
        is_odd = stop - start > 1 or len(row) != dialect.width
        found = (dialect.split_loosely(lines[start:stop]) if is_odd else None) or [row]
        new_rows += found
        new_starts += range(start, start + len(found))
    return new_rows, new_starts


def where(flags: Iterable[object]) -> Iterator[int]:
    """The indexes of the true ones."""
    return compress(count(), flags)
