"""Turns a block of rows into JSON records. Worker processes run this part."""

import re
from bisect import bisect_left
from codecs import BOM_UTF8
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import chain, repeat, starmap
from operator import ne
from typing import Any

import msgspec
from msgspec import Struct

from replay_console.core.batch.raw_json import needs_escape
from replay_console.core.readers.base import Records
from replay_console.core.readers.table.columns import Column, Columns, distinct_keys
from replay_console.core.readers.table.cutter import Piece, RowBlock
from replay_console.core.readers.table.dialect import Dialect
from replay_console.core.readers.table.fast_path import Converted, convert_plain_rows
from replay_console.core.readers.table.rows import Row, Rows, where
from replay_console.core.system.units import counted

_MOST_STRUCT_FIELDS = 2000
_HASH = ord("#")
_COMMENT = re.compile(rb"#(?<![^\r\n]#) ")
_encode = msgspec.json.Encoder().encode


class Table(Struct, frozen=True):
    """All that a worker must know about a file."""

    dialect: Dialect
    columns: Columns
    prologue: bytes  # the header as the file has it
    sends_all_rows: bool = True  # comments and repeated headers too


def table_records(table: Table, block: RowBlock) -> Records:
    header = convert_plain_rows(Piece(table.prologue or b"\n", 1), table.dialect, table.columns).payloads
    taken = [_converted(piece, table, header) for piece in block.pieces]
    records = parsed(table, [piece for part in taken for piece in part.left])
    if len(taken) == 1 and not records.payloads:
        records.payloads, records.lines = taken[0].payloads, taken[0].lines
    elif any(part.payloads for part in taken):
        records = _merged(taken, records)
    if table.columns.unnamed:
        _drop_empty_unnamed(records, table.columns.unnamed)
    records.end, records.prologue = block.end, table.prologue
    return records


def _converted(piece: Piece, table: Table, header: list[bytes]) -> Converted:
    """The fast path would take comments and repeated headers for rows, so it gets no piece that has one."""
    data = piece.data
    if table.sends_all_rows or piece.error:
        return convert_plain_rows(piece, table.dialect, table.columns)
    has_comment = _HASH in data and (table.dialect.comments or _COMMENT.search(data))
    if not has_comment and not (BOM_UTF8[0] in data and BOM_UTF8 in data):  # one byte is quick to rule out
        rows = convert_plain_rows(piece, table.dialect, table.columns)
        if not header or header[0] not in rows.payloads:
            return rows
    return Converted([], (), [piece])


def _drop_empty_unnamed(records: Records, keys: tuple[str, ...]) -> None:
    """A delimiter at the end of each line adds no column. Cells cannot match: their quotes are escaped."""
    bad = {at: records.payloads[at] for at in records.errors}
    empty = re.compile(rb',"(?:%b)":(?:""|null)' % "|".join(keys).encode())
    records.payloads = list(map(empty.sub, repeat(b""), records.payloads))
    for at, original in bad.items():
        records.payloads[at] = original


def _merged(taken: list[Converted], others: Records) -> Records:
    """The records of both paths, in the order of their lines."""
    payloads = list(chain.from_iterable(part.payloads for part in taken))
    lines = list(chain.from_iterable(part.lines for part in taken))
    errors = {}
    for index, line in enumerate(others.lines):
        at = bisect_left(lines, line)
        lines.insert(at, line)
        payloads.insert(at, others.payloads[index])
        if index in others.errors:
            errors[at] = others.errors[index]
    return Records(payloads=payloads, lines=lines, errors=errors, notes=others.notes)


def parsed(table: Table, pieces: list[Piece]) -> Records:
    """The general path, which reads any row."""
    columns = table.columns
    rows = Rows(pieces, table.dialect)
    rows.drop_blanks(only_empty_lines=columns.as_addax)
    if not table.sends_all_rows:
        rows.drop_comments()
        rows.drop_repeats_of(table.prologue)
    if columns.keys and not (columns.as_addax or table.dialect.ragged):
        rows.fail_if_cut_short(len(columns.keys) - len(columns.unnamed))
    if columns.null is not None:
        rows.mark_nulls(columns.null)
    for column in columns.typed:
        _convert_in_place(rows, column)
    if columns.picked:
        payloads = _picked(rows, columns)
    elif columns.keys is None:
        payloads = _encoded(rows.cells, None)
    else:
        payloads = _keyed(rows, columns.keys, as_addax=columns.as_addax)
    return rows.records(payloads)


def _values(rows: Rows, column: Column) -> list[Any]:
    """The column's value for each row; None where the row is too short."""
    if (index := column.index) is None:
        cells: Iterable[str | None] = repeat(column.constant, len(rows.cells))
    else:
        cells = [row[index] if len(row) > index else None for row in rows.cells]
    wrong_cells: dict[int, str] = {}
    values = column.typed.values(cells, wrong_cells)
    for at, cause in wrong_cells.items():
        rows.fail(at, f"column {column.label}: {cause}")
    return values


def _convert_in_place(rows: Rows, column: Column) -> None:
    index = column.index or 0
    for row, value in zip(rows.cells, _values(rows, column), strict=True):
        if len(row) > index:
            row[index] = value


def _picked(rows: Rows, columns: Columns) -> list[bytes]:
    last = max((column.index for column in columns.picked if column.index is not None), default=-1)
    for at in where(map(last.__ge__, map(len, rows.cells))):
        rows.fail(at, f"the row has {counted(len(rows.cells[at]), 'cell')}, and the job reads index {last}")
    return _encoded(zip(*[_values(rows, column) for column in columns.picked], strict=True), columns.keys)


def _keyed(rows: Rows, keys: tuple[str, ...], *, as_addax: bool) -> list[bytes]:
    width, cells = len(keys), rows.cells
    uneven: dict[int, Row] = {}
    for at in where(map(ne, map(len, cells), repeat(width))):
        row = cells[at]
        if as_addax:
            uneven[at] = row
        elif len(row) > width:
            rows.fail(at, f"the row has {len(row):,} cells, and the header only {width:,}")
        cells[at] = row[:width] + [None] * (width - len(row))
    payloads = _encoded(cells, keys)
    for at, row in uneven.items():
        names = distinct_keys([*keys, *[""] * (len(row) - width)])
        payloads[at] = _encode(dict(zip(names, row, strict=False)))
    return payloads


def _encoded(rows: Iterable[Sequence[Any]], keys: tuple[str, ...] | None) -> list[bytes]:
    if keys is None:
        return list(map(_encode, rows))
    if record := _record_type(keys):
        return list(map(_encode, starmap(record, rows)))
    return list(map(_encode, map(dict, map(zip, repeat(keys), rows))))


@lru_cache(maxsize=64)
def _record_type(keys: tuple[str, ...]) -> type[Struct] | None:
    """A struct is built and encoded far faster than a dict, but it cannot have every set of keys."""
    if len(keys) > _MOST_STRUCT_FIELDS or needs_escape("".join(keys)):
        return None
    names = {f"cell_{index}": key for index, key in enumerate(keys)}
    return msgspec.defstruct("Record", names, rename=names, gc=False)
