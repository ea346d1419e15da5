"""Cuts a table into blocks of whole rows, which worker processes then split into cells.

A row ends at LF, CRLF or CR outside quotes. A quote opens only at the start of a cell. A row whose
quotes are wrong, or which is too long, becomes a piece with an error, and reading continues after it.
"""

import re
from collections.abc import Generator, Iterator, Sequence
from typing import NamedTuple

from replay_console.core.archive.stream import Stream
from replay_console.core.cursor import Mark
from replay_console.core.readers.base import count_of, match_end
from replay_console.core.readers.table.dialect import Dialect
from replay_console.core.system.units import format_size

# These read a masked copy of the data, in which every line end is LF and every delimiter is CR.
# Groups repeat as (?>...)*+, which needs no memory for each repeat and is safe before Python 3.11.5.
_QUOTED = rb'"[^"]*+(?>""[^"]*+)*+"'
_VALID_QUOTE = rb'(?:(?<![^\r\n])%b(?=[\r\n])|(?<=[^\r\n])")' % _QUOTED
_CELLS = rb'[^"\n]*+(?>%b[^"\n]*+)*+' % _VALID_QUOTE
_UP_TO_BAD_QUOTE = re.compile(rb'[^"]*+(?>%b[^"]*+)*+' % _VALID_QUOTE)
_ONE_ROW = re.compile(rb"%b\n" % _CELLS)
_WHOLE_ROWS = re.compile(rb"(?>%b\n)*+" % _CELLS)
_VALID_CELLS = re.compile(_CELLS)
_PADDING = re.compile(rb'(?<![^\r\n]) +(?=")')

_LINE_END = re.compile(rb"\r\n?|\n")
_NEXT_LINE = re.compile(rb"[\r\n]*+[^\r\n]*+")
_QUOTED_CELL = re.compile(_QUOTED)
_PAIRED_QUOTES = re.compile(rb'[^"]*+(?>"[^"\r\n]*+"[^"]*+)*+')
_LOOK_AHEAD = 64 * 1024
_LARGEST_PIECE = 320 * 1024  # the megabytes that were read ahead for an unclosed quote go out in parts
_MOST_REPEATED = 64 * 1024 * 1024


class Piece(NamedTuple):
    """Valid rows with their line ends, or one damaged row and what is wrong with it."""

    data: bytes
    line: int
    error: str | None = None


class RowBlock(NamedTuple):
    pieces: list[Piece]
    end: Mark | None  # None in the middle of a damaged row


class RowCutter:
    def __init__(self, stream: Stream, dialect: Dialect, limit: int) -> None:
        self._stream = stream
        self._dialect = dialect
        self._delimiter = dialect.delimiter.encode()
        self._limit = limit
        self._data = b""
        self._masked: bytes | None = None
        self._at = 0  # in the data: where the next row starts
        self._line = 1
        self._ended = False
        self._pieces: list[Piece] = []
        self._width = 0
        self._most_at_once = 0  # in bytes; a longer row is still taken whole

    def skip_lines(self, count: int) -> Iterator[object]:
        """Yields while it waits, as does `skip_to`."""
        for _ in range(count):
            yield from self._drop_line(bytearray())

    def skip_to(self, mark: Mark) -> Iterator[object]:
        if mark.offset > self._mark().offset:
            self._stream.unread(self._data[self._at :])
            self._data, self._at, self._masked, self._line, self._ended = b"", 0, None, mark.line, False
            yield from self._stream.skip_to(mark.offset)

    def single_rows(self) -> Iterator[Piece | None]:
        """One row at a time, and None while it waits."""
        while not self._is_done():
            yield from (None for _ in self._step())
            if self._pieces:
                yield self._pieces.pop()

    def blocks(self, names: Sequence[str]) -> Iterator[RowBlock]:
        """The rest of the table, whose first row holds `names`."""
        self._width = len(names)
        # Every record repeats the names, so a huge header means fewer rows in each block.
        self._most_at_once = min(_MOST_REPEATED // (len("".join(names)) + 8 * len(names) + 1), _LARGEST_PIECE)
        held = 0
        while not self._is_done():
            held = held if self._pieces else self._mark().offset
            yield from self._step()
            if self._pieces and self._mark().offset - held > self._most_at_once // 2:
                yield self._flush(self._mark())
        yield self._flush(self._mark())

    def _mark(self) -> Mark:
        return Mark(self._stream.offset - len(self._data) + self._at, self._line)

    def _is_done(self) -> bool:
        return self._ended and self._at == len(self._data)

    def _step(self) -> Iterator[RowBlock]:
        stop = self._whole_lines(self._at + self._limit + 1)
        has_quotes = self._has_quotes(self._at, stop)
        if has_quotes and (fault := self._text_after_quote(stop)):
            spans_lines = self._mask().find(b"\n", self._at, fault) >= 0
            cause = "a quote is not closed" if spans_lines else "text follows a closing quote"
            yield from self._take_bad_row(f'{cause}; inside quotes, a quote is written ""', spans_lines)
        elif (valid := self._valid_rows() or self._valid_row(stop)) is not None:
            self._pieces.append(Piece(self._data[self._at : valid], self._line))
            self._advance(valid)
        elif self._complete_end() - self._at > self._limit:
            size = format_size(self._limit)
            cause = f"the row is over {size} (--max-record-size), or a quote in it is not closed"
            yield from self._take_bad_row(cause, may_span_lines=True)
        elif self._ended:
            yield from self._take_bad_row("a quote is not closed", may_span_lines=True)
        else:
            yield from self._read_more(self._mark())

    def _text_after_quote(self, stop: int) -> int | None:
        """Where the next row has text right after a closing quote, if it has any."""
        masked, at = self._mask(), self._at
        while (line_end := masked.find(b"\n", at, stop)) > at:
            if (at := match_end(_VALID_CELLS, masked, at, line_end + 1)) == line_end:
                break
            while masked.startswith(b'"', at):  # a regular expression is slow to find a distant quote
                if not (at := masked.find(b'"', at + 1, stop) + 1):
                    return None
            if masked[at] not in b"\r\n":
                return at
        return None

    def _flush(self, end: Mark | None) -> RowBlock:
        pieces, self._pieces = self._pieces, []
        return RowBlock(pieces, end)

    def _read_more(self, end: Mark | None) -> Iterator[RowBlock]:
        yield self._flush(end)  # first, because the next read may fail the file
        while (block := self._stream.read()) is None:
            yield RowBlock([], None)
        self._data, self._at, self._masked = self._data[self._at :] + block, 0, None
        self._ended = not block

    def _advance(self, stop: int) -> None:
        passed = self._data[self._at : stop]
        self._line += count_of(b"\n", passed)
        if b"\r" in passed:
            self._line += count_of(b"\r", passed) - passed.count(b"\r\n")
        self._at = stop

    def _complete_end(self) -> int:
        """The end of the data, less a CR that an LF may still follow."""
        return len(self._data) - (not self._ended and self._data.endswith(b"\r"))

    def _whole_lines(self, bound: int) -> int:
        """The offset after the last line end before `bound`. The end of the file counts as a line end."""
        if self._ended and len(self._data) < bound:
            return len(self._data) + 1
        bound = min(bound, self._complete_end())
        last = max(self._data.rfind(b"\n", self._at, bound), self._at - 1)
        return max(self._data.rfind(b"\r", last + 1, bound), last) + 1

    def _valid_rows(self) -> int | None:
        """Where the next run of valid rows ends; None if the next row is not valid or not complete."""
        stop = self._whole_lines(self._at + min(self._most_at_once, self._limit + 1))
        if self._has_quotes(self._at, stop):
            masked = self._mask()
            start = max(self._at, masked.rfind(b"\n", self._at, masked.find(b'"', self._at)) + 1)
            if start > self._at and self._pieces and self._pieces[-1].error:
                stop = start  # this quote is probably bad too, and the next step checks it anyway
            elif (bad_quote := match_end(_UP_TO_BAD_QUOTE, masked, start, stop)) < stop:
                stop = match_end(_WHOLE_ROWS, masked, start, bad_quote)
        return self._row_end(stop)

    def _valid_row(self, stop: int) -> int | None:
        return self._row_end(match_end(_ONE_ROW, self._mask(), self._at, stop)) if stop > self._at else None

    def _row_end(self, stop: int) -> int | None:
        if stop == self._at:
            return None
        return min(stop + (self._data[stop - 1 : stop + 1] == b"\r\n"), len(self._data))

    def _has_quotes(self, start: int, stop: int) -> bool:
        return self._dialect.has_quoting and self._data.find(b'"', start, stop) >= 0

    def _mask(self) -> bytes:
        if self._masked is None:
            masked = self._data.replace(b"\r", b"\n")
            for character in self._dialect.escapable if self._dialect.escape else ():
                pair = (self._dialect.escape + character).encode()
                masked = masked.replace(pair, b"x" * len(pair))
            if not self._dialect.has_quoting:
                masked = masked.replace(b'"', b"'")
            else:
                masked = masked.replace(self._delimiter, b"\r" * len(self._delimiter))
            if self._dialect.padded:
                masked = _PADDING.sub(lambda spaces: b"\r" * len(spaces[0]), masked)
            self._masked = masked + b"\n"
        return self._masked

    def _take_bad_row(self, cause: str, may_span_lines: bool) -> Iterator[RowBlock]:
        """Drop one line. If it leaves a quote open and no row follows, drop lines until the quote closes."""
        line, kept = self._line, bytearray()
        quotes = yield from self._drop_line(kept)
        if quotes % 2 and may_span_lines and not (yield from self._row_follows()):
            while quotes % 2 and not self._is_done():
                quotes += yield from self._drop_line(kept, to_quote=True)
        if self._line > line + 1:
            cause += f" (it runs to line {self._line - 1})"
        if b'\\"' in kept[: self._limit] and not self._dialect.escape:
            cause += "; if this file writes a quote as \\\", give --escape '\\'"
        is_whole = len(kept) <= self._limit + len(b"\r\n")
        self._pieces.append(Piece(bytes(kept).rstrip(b"\r\n") if is_whole else b"", line, cause))

    def _drop_line(self, kept: bytearray, *, to_quote: bool = False) -> Generator[RowBlock, None, int]:
        """Pass the next line end, or the next after a lone quote. Returns a count of the quotes passed."""
        quotes = 0
        while True:
            start, complete_end = self._at, self._complete_end()
            if to_quote and not quotes:
                start = match_end(_PAIRED_QUOTES, self._data, start, complete_end)
            ends_here = self._data.find(b"\n", start) >= 0 or self._data.find(b"\r", start) >= 0  # quicker
            end = _LINE_END.search(self._data, start, complete_end) if ends_here else None
            stop = end.end() if end else complete_end
            if self._has_quotes(start, stop):
                quotes += self._data.count(b'"', start, stop)
            if len(kept) <= self._limit + len(b"\r\n"):
                kept += self._data[self._at : stop]
            self._advance(stop)
            if end or self._ended:
                return quotes
            yield from self._read_more(None)

    def _row_follows(self) -> Generator[RowBlock, None, bool]:
        """Whether the next line that is not empty is a whole row by itself."""
        while True:
            bound = self._at + _LOOK_AHEAD
            end = match_end(_NEXT_LINE, self._data, self._at, bound)
            if end < len(self._data) or self._ended or end == bound:
                bare = _QUOTED_CELL.sub(b"", self._data[self._at : end].lstrip(b"\r\n"))
                return b'"' not in bare and bare.count(self._delimiter) + 1 == self._width
            yield from self._read_more(None)
