"""CSV and TSV: each row is a JSON object keyed by the header, or an array where there is none."""

import re
from collections.abc import Generator, Iterator
from functools import partial
from typing import ClassVar

import msgspec
from msgspec.structs import replace

from replay_console.core.archive.encoding import not_utf8, refuse_wide_text
from replay_console.core.archive.stream import Stream
from replay_console.core.cursor import Mark
from replay_console.core.errors import ArchiveError, JobError
from replay_console.core.job.destinations import names_nats
from replay_console.core.job.model import Job
from replay_console.core.readers.base import Deferred, Reader, Records
from replay_console.core.readers.table.columns import ColumnPlanner
from replay_console.core.readers.table.cutter import Piece, RowBlock, RowCutter
from replay_console.core.readers.table.detection import DELIMITERS, Detector
from replay_console.core.readers.table.dialect import FIELDS_LINE, WHOLE_LINE, Dialect
from replay_console.core.readers.table.footer import Footer
from replay_console.core.readers.table.header_checks import header_notes
from replay_console.core.readers.table.records import Table, table_records

_SAMPLE_BYTES = 64 * 1024
_FIELDS_LINE = re.compile(b"(?m)^" + FIELDS_LINE.pattern.encode(), re.IGNORECASE)
_MOST_COLUMNS = 100_000
_SPELLED_DELIMITERS = {"tab": "\t", r"\t": "\t", "space": " ", r"\n": WHOLE_LINE}


class CsvReader(Reader):
    extensions: ClassVar[tuple[str, ...]] = (".csv",)
    delimiter = ","

    def __init__(self, job: Job) -> None:
        super().__init__(job)
        self.refuse("select", "record_start", reading="a table")
        if job.addax and job.addax.writer and not (job.out or job.ports.outputs or names_nats(job)):
            raise JobError(f"its {job.addax.writer} is not supported; give --subject or --out", "out")
        self._planner = ColumnPlanner(job)
        self._has_header = not job.no_header
        if job.escape is not None and not re.fullmatch(r'[^\w\s"\ud800-\udfff]', job.escape):
            raise JobError(f"--escape takes one character, such as \\, not {job.escape!r}", "escape")
        delimiters = (
            [self.delimiter, *DELIMITERS] if job.delimiter is None else [_parse_delimiter(job.delimiter)]
        )
        self._candidates = [
            Dialect(delimiter, escape=job.escape or "", no_quotes=job.no_quotes)
            for delimiter in dict.fromkeys(delimiters)
        ]
        self._guesses = job.addax is None and delimiters != [WHOLE_LINE]

    @property
    def _sends_all_rows(self) -> bool:
        return self.job.all_rows or self.as_first_release or not self._guesses

    def read(self, stream: Stream, start: Mark) -> Iterator[Records | Deferred]:
        if start.state is not None:
            dialect = msgspec.convert(start.state, Dialect)
        elif self._guesses:
            dialect = yield from self._find_dialect(stream, with_notes=not start.offset)
        else:
            refuse_wide_text(stream.peek())
            dialect = replace(self._candidates[0], top=(self.job.header_line or 1) - 1)
        footer = Footer(dialect, stream.head(_SAMPLE_BYTES)[0])

        cutter = RowCutter(stream, dialect, self.max_record_size)
        for _ in cutter.skip_lines(dialect.top):
            yield Records()
        header, prologue = None, b""
        if dialect.fields:
            header, prologue = dialect.field_names, f"{dialect.fields}\n".encode()
        elif self._has_header:
            header, prologue = yield from _read_header(cutter, dialect)
            if not header:
                return
        for _ in cutter.skip_lines(dialect.unit_lines):
            yield Records()
        table = self._table(dialect, header, prologue)

        for _ in cutter.skip_to(start):
            yield Records()
        blocks = cutter.blocks(header or [""] * dialect.width)
        for block in blocks if self._sends_all_rows or header is None else footer.without(blocks):
            while dialect.fields and (change := _next_fields_line(block, table.dialect.fields)):
                before, fields, block = change
                yield partial(table_records, table, before)
                names = replace(dialect, fields=fields).field_names
                dialect = replace(dialect, fields=fields, width=len(names))
                table = self._table(dialect, names, f"{fields}\n".encode())
            end = block.end and replace(block.end, state=msgspec.to_builtins(dialect))
            yield partial(table_records, table, block._replace(end=end)) if block.pieces else Records(end=end)
        if footer.note:
            yield Records(notes=[footer.note])

    def _table(self, dialect: Dialect, header: list[str] | None, prologue: bytes) -> Table:
        columns = self._planner.columns(header if self._has_header else None)
        return Table(dialect, columns, prologue, self._sends_all_rows)

    def _find_dialect(self, stream: Stream, *, with_notes: bool) -> Generator[Records, None, Dialect]:
        """Waits until a file that is still being written has a row."""
        detector = Detector(self._candidates, self.job, as_first_release=self.as_first_release)
        while True:
            head, is_waiting = stream.head(_SAMPLE_BYTES)
            refuse_wide_text(head)
            lines = _whole_lines(head, is_all=not is_waiting and len(head) < _SAMPLE_BYTES)
            if not is_waiting or detector.has_enough(lines):
                break
            yield Records()
        dialect = detector.dialect(lines)
        if with_notes:
            yield Records(
                notes=header_notes(dialect, lines, self.job, checks_header=not self._sends_all_rows)
            )
        return dialect


class TsvReader(CsvReader):
    extensions = (".tsv", ".tab")
    delimiter = "\t"


def _parse_delimiter(text: str) -> str:
    delimiter = _SPELLED_DELIMITERS.get(text.lower(), text)
    if code := re.fullmatch(r"\\(?:u|x)([0-9a-fA-F]{2,4})", delimiter):
        delimiter = chr(int(code[1], 16))
    if delimiter != WHOLE_LINE and not re.fullmatch('[^"\r\n\ud800-\udfff]+', delimiter):
        raise JobError(f"{text!r} cannot separate cells; give text with no quote or line break", "delimiter")
    return delimiter


def _whole_lines(head: bytes, *, is_all: bool) -> list[str]:
    """The first lines, without one that is unfinished."""
    lines = head.splitlines(keepends=True)
    is_one_long_line = len(lines) == 1 and len(head) == _SAMPLE_BYTES
    if lines and not (is_all or is_one_long_line or lines[-1].endswith((b"\n", b"\r"))):
        lines.pop()
    return [line.decode(errors="replace") for line in lines]


def _next_fields_line(block: RowBlock, current: str) -> tuple[RowBlock, str, RowBlock] | None:
    """A server that is set to log other fields writes a new `#Fields:` line. Splits the block there."""
    for index, (data, line, error) in enumerate(block.pieces):
        for match in _FIELDS_LINE.finditer(data) if error is None else ():
            if (fields := match[0].decode(errors="replace")) != current:
                before = data[: match.start()]
                earlier = block.pieces[:index] + [Piece(before, line)] * bool(before)
                rest = Piece(data[match.start() :], line + len(before.splitlines()))
                later = [rest, *block.pieces[index + 1 :]]
                return RowBlock(earlier, None), fields, RowBlock(later, block.end)
    return None


def _read_header(cutter: RowCutter, dialect: Dialect) -> Generator[Records, None, tuple[list[str], bytes]]:
    """The names, and the row that holds them. There are none in a file of empty lines."""
    for piece in cutter.single_rows():
        if piece is None:
            yield Records()
        elif piece.error is not None:
            raise ArchiveError(f"in the header, {piece.error}", piece.line)
        elif piece.data.strip(b"\r\n"):
            if cause := not_utf8(piece.data):
                raise ArchiveError(f"in the header, {cause}", piece.line)
            names = dialect.split(piece.data.decode())[0][0]
            if len(names) > _MOST_COLUMNS:
                raise ArchiveError(f"the header has over {_MOST_COLUMNS:,} columns", piece.line)
            return names + [""] * (len(names) + 1 == dialect.width), piece.data
    return [], b""
