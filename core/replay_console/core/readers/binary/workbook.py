"""Spreadsheets: each row of one sheet is a JSON object, keyed by its header."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import IO, Any

from msgspec.structs import replace

from replay_console.core.cursor import Mark
from replay_console.core.errors import JobError
from replay_console.core.job.model import Job
from replay_console.core.readers.base import TEXT_OPTIONS, Records, SeekingReader
from replay_console.core.readers.binary.rows import damage_reported, json_of, numbered_rows
from replay_console.core.readers.table.columns import distinct_keys
from replay_console.core.readers.table.cutter import Piece, RowBlock
from replay_console.core.readers.table.detection import Detector
from replay_console.core.readers.table.dialect import Dialect
from replay_console.core.readers.table.footer import Footer
from replay_console.core.readers.table.header_checks import header_notes
from replay_console.core.readers.table.rows import SKIPPED_COMMENTS, SKIPPED_HEADERS, is_remark
from replay_console.core.system.extras import require_extra

_BATCH_ROWS = 1024
_SAMPLE_ROWS, _FOOTER_ROWS = 1000, 12
_EXACT_INTEGERS = 2**53
_SIGNATURE = re.compile(rb"PK\x03\x04.*?(?:xl/|opendocument\.spreadsheet)", re.DOTALL)

Row = list[Any]


class WorkbookReader(SeekingReader):
    """A mark's offset counts the sheet's rows. The library holds the whole sheet in memory."""

    extensions = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")

    def __init__(self, job: Job) -> None:
        super().__init__(job)
        self.refuse(
            *sorted(set(TEXT_OPTIONS) - {"no_header", "header_line", "all_rows"}), reading="a workbook"
        )
        require_extra("xlsx", "python_calamine", "a workbook", "format")

    @classmethod
    def recognises(cls, head: bytes) -> bool:
        return _SIGNATURE.match(head) is not None

    def read_file(self, file: IO[bytes], start: Mark) -> Iterator[Records]:
        notes: list[str] = []
        with damage_reported("a workbook"):
            _check_zip(file)
            sheet = self._sheet(file, notes)
        if sheet is None:
            return
        height = sheet.end[0] + 1
        header, top, stop = None, (self.job.header_line or 1) - 1, height
        if not self.job.no_header:
            header, top, stop = self._layout(sheet, height, notes)
        keys = None if header is None else _keys(header)
        yield Records(notes=notes * (not start.offset), share_read=0)
        first = max(top, start.offset)
        rows = enumerate(_rows(sheet, first, stop), first + 1)
        while some := list(islice(rows, _BATCH_ROWS)):
            filled = {line: row for line, row in some if any(cell not in (None, "") for cell in row)}
            skipped = {} if self.job.all_rows else _other_rows(filled, header)
            filled = {line: row for line, row in filled.items() if line not in skipped}
            if skipped:
                yield Records(notes=sorted(set(skipped.values())))
            payloads = [json_of(row if keys is None else _keyed(keys, row)) for row in filled.values()]
            end = Mark(some[-1][0], some[-1][0] + 1)
            yield numbered_rows(payloads, list(filled), end, end.offset / height, self.max_record_size)

    def _sheet(self, file: IO[bytes], notes: list[str]) -> Any:
        """The selected one, else the first visible table, else the first visible sheet that is not empty."""
        from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

        workbook, wanted = CalamineWorkbook.from_filelike(file), self.job.select
        sheets = [sheet for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        if wanted is None:
            names = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
        elif not (names := [sheet.name for sheet in sheets if sheet.name.casefold() == wanted.casefold()]):
            known = ", ".join(repr(sheet.name) for sheet in sheets)
            raise JobError(f"it has no sheet {wanted!r}, only {known}", "select")
        loaded = (workbook.get_sheet_by_name(name, load_merged_cells=False) for name in names)
        found = None
        for sheet in loaded:
            found = sheet if sheet.end and (found is None or _is_table(sheet)) else found
            if found and _is_table(found):
                break
        others = [sheet.name for sheet in sheets if found and sheet.name != found.name]
        if found and others and wanted is None:
            choices = " or ".join(map(repr, others))
            notes.append(f"playing the sheet {found.name!r}; --select chooses {choices}")
        return found

    def _layout(self, sheet: Any, height: int, notes: list[str]) -> tuple[Row, int, int]:
        """The header and the range of data rows, found as in CSV."""
        head = list(_rows(sheet, 0, _SAMPLE_ROWS))
        lines = _as_csv(head)
        dialect = Detector([Dialect(",")], self.job).dialect(lines)
        dialect = replace(dialect, fields="")  # in a sheet, a `#Fields:` line is only a comment
        notes += header_notes(dialect, lines, self.job, checks_header=not self.job.all_rows)
        header = list(chain(*head[dialect.top : dialect.top + 1]))
        top = dialect.top + 1 + dialect.unit_lines
        if self.job.all_rows:
            return header, top, height
        last = max(top, height - _FOOTER_ROWS)
        footer = Footer(dialect, "".join(lines).encode())
        tail = Piece("".join(_as_csv(_rows(sheet, last, height))).encode(), last + 1)
        kept = [
            piece.data for block in footer.without(iter([RowBlock([tail], None)])) for piece in block.pieces
        ]
        notes += filter(None, [footer.note])
        return header, top, last + b"".join(kept).count(b"\n")


def _check_zip(file: IO[bytes]) -> None:
    """The library stops at a sheet's last cell, and so never reaches its checksum."""
    from zipfile import ZipFile

    if file.read(2) == b"PK" and (member := ZipFile(file).testzip()):
        raise ValueError(f"its part {member} is damaged: its checksum is wrong")
    file.seek(0)


def _is_table(sheet: Any) -> bool:
    """A cover sheet has only one row or column."""
    return bool(sheet.height > 1 and sheet.width > 1)


def _rows(sheet: Any, start: int, stop: int) -> Iterator[Row]:
    return (
        list(map(_value, row))
        for row in islice(sheet.iter_rows(preserve_errors=True, empty_as_none=True), start, stop)
    )


def _value(cell: Any) -> Any:
    """A sheet keeps every number as a float, and an error such as #DIV/0! as an object."""
    if type(cell) is float:
        return int(cell) if cell.is_integer() and abs(cell) <= _EXACT_INTEGERS else cell
    return getattr(cell, "value", cell)


def _other_rows(rows: dict[int, Row], header: Row | None) -> dict[int, str]:
    """The note for each row that is no record. In a lone column, any row may be data."""
    return {
        line: SKIPPED_HEADERS if row == header else SKIPPED_COMMENTS
        for line, row in rows.items()
        if len(row) > 1 and (row == header or is_remark(row))
    }


def _keys(header: Row) -> dict[str, bool]:
    """Each key, and whether the header names it."""
    names = ["" if cell is None else str(cell) for cell in header]
    return dict(zip(distinct_keys(names), map(bool, names), strict=True))


def _keyed(keys: dict[str, bool], row: Row) -> dict[str, Any]:
    """A column with no name is left out where it is empty."""
    cells = zip(keys.items(), row, strict=True)
    return {key: cell for (key, is_named), cell in cells if is_named or cell is not None}


def _as_csv(rows: Iterable[Row]) -> list[str]:
    """One line for each row."""
    text = io.StringIO()
    csv.writer(text).writerows(map(_as_text, row) for row in rows)
    return text.getvalue().splitlines(keepends=True)


def _as_text(cell: Any) -> str:
    """A float is rounded, since a computed total differs from the exact sum in its last digits."""
    if isinstance(cell, float):
        return f"{cell:.6f}".rstrip("0").removesuffix(".")
    return "" if cell is None else " ".join(str(cell).split())
