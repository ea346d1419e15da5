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
from replay_console.core.readers.table.cutter import RowCutter
from replay_console.core.readers.table.dialect import (
    DELIMITERS,
    WHOLE_LINE,
    Dialect,
    find_dialect,
    shows_dialect,
)
from replay_console.core.readers.table.records import Table, table_records
from replay_console.core.system.units import counted

_SAMPLE_LINES = 50
_SAMPLE_BYTES = 64 * 1024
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
        if job.delimiter is None:
            self._delimiters = list(dict.fromkeys([self.delimiter, *DELIMITERS]))
        else:
            self._delimiters = [_parse_delimiter(job.delimiter)]

    def read(self, stream: Stream, start: Mark) -> Iterator[Records | Deferred]:
        if start.state is not None:
            dialect = msgspec.convert(start.state, Dialect)
        elif self.job.addax is not None or self._delimiters == [WHOLE_LINE]:
            refuse_wide_text(stream.peek())
            dialect = Dialect(self._delimiters[0])
        else:
            dialect = yield from self._find_dialect(stream, with_note=not start.offset)
        state = msgspec.to_builtins(dialect)

        cutter = RowCutter(stream, dialect, self.max_record_size)
        for _ in cutter.skip_lines(dialect.top):
            yield Records()
        header, prologue = None, b""
        if self._has_header:
            header, prologue = yield from _read_header(cutter, dialect)
            if not header:
                return
        table = Table(dialect, self._planner.columns(header), prologue)

        for _ in cutter.skip_to(start):
            yield Records()
        for block in cutter.blocks(header or [""] * dialect.width):
            end = block.end and replace(block.end, state=state)
            yield partial(table_records, table, block._replace(end=end)) if block.pieces else Records(end=end)

    def _find_dialect(self, stream: Stream, *, with_note: bool) -> Generator[Records, None, Dialect]:
        """Waits until a file that is still being written has a row."""
        while True:
            head, is_waiting = stream.head(_SAMPLE_BYTES)
            refuse_wide_text(head)
            lines = _sample(head, is_all=not is_waiting and len(head) < _SAMPLE_BYTES)
            if not is_waiting or shows_dialect(lines, self._delimiters, has_header=self._has_header):
                break
            yield Records()
        dialect = find_dialect(lines, self._delimiters, has_header=self._has_header)
        titles = [line.strip() for line in lines[: dialect.top] if line.strip(f'{dialect.delimiter}" \t\r\n')]
        if titles and with_note:
            note = f"skipped {counted(len(titles), 'title line')} above the header, from {titles[0][:60]!r}"
            yield Records(notes=[note])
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


def _sample(head: bytes, *, is_all: bool) -> list[str]:
    """The first lines, less one that is unfinished."""
    lines = head.splitlines(keepends=True)
    is_one_long_line = len(lines) == 1 and len(head) == _SAMPLE_BYTES
    if lines and not (is_all or is_one_long_line or lines[-1].endswith((b"\n", b"\r"))):
        lines.pop()
    return [line.decode(errors="replace") for line in lines[:_SAMPLE_LINES]]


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
            return names, piece.data
    return [], b""
