"""Tables. The columns are the records' keys, in the order in which they first appear."""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from itertools import chain, islice, repeat
from typing import Any, ClassVar

from replay_console.core.batch import Batch
from replay_console.core.serializers.base import Revision
from replay_console.core.serializers.converting import ConvertingSerializer, with_fields_for_binary
from replay_console.core.serializers.values import Value, as_text, parts

MOST_COLUMNS = 16_384  # what a spreadsheet holds; each column adds a cell to every row
_MOST_CELLS = 1_000_000  # that are encoded at once
_LONE_COLUMN = "value"  # for records that are not objects
_BLANK_ROW = '""'  # an empty line would be read as no row at all

_ordinary = re.compile(rb'"(\w[^\\,;]*)"|([-\d][-+.\w]*|true|false)').fullmatch  # needs no quoting
_is_formula = re.compile(
    r"(?![-+](?:(?:\d[\d.,]*|\.\d+)(?:[eE][-+]?\d+)?%?)?\Z)(?:[\t\r]|\s*[-=+@＝＋－＠])"
).match
# Also the separators that we do not use, since a spreadsheet may, and would start a cell there.
_needs_quotes = re.compile(r'[",;\t\r\n]').search

Cells = dict[str, str] | list[str]


class CsvSerializer(ConvertingSerializer[Cells]):
    """Its state is the columns and the number of rows. A table that starts with an array has no header."""

    extensions: ClassVar[tuple[str, ...]] = (".csv",)
    delimiter: ClassVar[str] = ","

    def __init__(self, state: Any = None, *, can_revise: bool = False) -> None:
        super().__init__(state or {"columns": None, "rows": 0}, can_revise=can_revise)
        self._revision = None if self.state["columns"] is None else self._reshaping(self.state["columns"])

    def convert(self, payload: bytes, is_plain: bool) -> Cells:
        if is_plain:
            return {_LONE_COLUMN: _text(payload.decode())}
        inside = parts(payload)
        if isinstance(inside, dict):
            return dict(zip(inside, map(_value, inside.values()), strict=True))
        return {_LONE_COLUMN: _value(payload)} if inside is None else list(map(_value, inside))

    def screen(self, batch: Batch) -> Mapping[int, str]:
        records, errors = self.converted(batch)
        if not self._has_header(records.values()):
            return errors
        known, errors = set(self.state["columns"] or ()), dict(errors)
        for index, cells in records.items():
            keys = cells.keys() if isinstance(cells, dict) else {_LONE_COLUMN}
            if keys <= known:
                continue
            if self.state["rows"] and not self.can_revise:
                errors[index] = (
                    f"the header is already printed, and has no column for {min(keys - known)!r}; "
                    "write to a file, whose header can grow, or choose the fields with --map"
                )
            elif len(keys | known) > MOST_COLUMNS:
                errors[index] = f"its fields would make more than {MOST_COLUMNS:,} columns"
            else:
                known.update(keys)
        return errors

    def encode(self, batch: Batch) -> bytes:
        return b"".join(self.encode_in_pieces(batch))

    def encode_in_pieces(self, batch: Batch) -> Iterable[bytes]:
        batch = with_fields_for_binary(batch)
        records = self.converted(batch)[0]
        columns, self._revision = None, None
        rows: list[Iterable[str]]
        later: Iterable[bytes] = ()
        if self._has_header(records.values()):
            keyed = [_keyed(cells, batch, index) for index, cells in records.items()]
            columns = self._columns_with(keyed)
            rows = [] if self.state["rows"] else [map(_text, columns)]
            if len(columns) * len(keyed) > _MOST_CELLS:
                later = self._wide_rows(batch, list(records), columns)
            else:
                rows += [map(cells.get, columns, repeat("")) for cells in keyed]
        else:
            rows = [
                cells if isinstance(cells, list) else [_whole(batch, index)]
                for index, cells in records.items()
            ]
        self.state = {"columns": columns, "rows": self.state["rows"] + len(records)}
        return chain([self._joined(rows)], later)

    def _wide_rows(self, batch: Batch, indexes: list[int], columns: list[str]) -> Iterator[bytes]:
        """Few records fill most of these columns, so the rows are far larger than the records."""
        places = {column: place for place, column in enumerate(columns)}
        for index in indexes:
            row = [""] * len(columns)
            cells = self.convert(batch.payloads[index], bool(batch.plain and batch.plain[index]))
            for column, cell in _keyed(cells, batch, index).items():
                row[places[column]] = cell
            yield self._joined([row])

    def revision(self) -> Revision | None:
        return self._revision

    def _has_header(self, records: Iterable[Cells]) -> bool:
        if self.state["rows"]:
            return self.state["columns"] is not None
        return isinstance(next(iter(records), None), dict)

    def _columns_with(self, records: list[dict[str, str]]) -> list[str]:
        before: list[str] = self.state["columns"] or []
        seen = dict.fromkeys(before, "")
        for cells in records:
            seen.update(cells)
        if self.state["rows"] and len(seen) > len(before):
            self._revision = self._reshaping(list(seen))
        return list(seen)

    def _joined(self, rows: Iterable[Iterable[str]]) -> bytes:
        return "\n".join([*(line or _BLANK_ROW for line in map(self.delimiter.join, rows)), ""]).encode()

    def _reshaping(self, columns: list[str]) -> Revision:
        return partial(
            _reshaped, self._joined([map(_text, columns)]), self.state["rows"], self.delimiter.encode()
        )


class TsvSerializer(CsvSerializer):
    extensions = (".tsv",)
    delimiter = "\t"


def _keyed(cells: Cells, batch: Batch, index: int) -> dict[str, str]:
    return cells if isinstance(cells, dict) else {_LONE_COLUMN: _value(batch.payloads[index])}


def _whole(batch: Batch, index: int) -> str:
    payload = batch.payloads[index]
    return _text(payload.decode()) if batch.plain and batch.plain[index] else _value(payload)


def _value(value: Value) -> str:
    if match := _ordinary(value):
        return (match[1] or match[2]).decode()
    return _text(as_text(value) or "")


def _text(text: str) -> str:
    if _is_formula(text):
        text = f"'{text}"
    return '"{}"'.format(text.replace('"', '""')) if _needs_quotes(text) else text


def _reshaped(header: bytes, count: int, delimiter: bytes, lines: Iterable[bytes]) -> Iterator[bytes]:
    """The first `count` rows under `header`, which has more columns than theirs or lacks some empty ones."""
    blank = _BLANK_ROW.encode()
    rows = _rows(lines)
    old, new = next(rows, b""), header[:-1]
    if blank not in (old, new) and not (old.startswith(new) or new.startswith(old)):
        raise ValueError("it has another header")
    gain = _width(new, delimiter) - _width(old, delimiter)
    yield header
    while count:
        if not (some := [b"" if row == blank else row for row in islice(rows, min(count, 256))]):
            raise ValueError("rows are missing")
        count -= len(some)
        changed = [row + delimiter * gain for row in some] if gain >= 0 else [row[:gain] for row in some]
        yield b"\n".join([*(row or blank for row in changed), b""])


def _rows(lines: Iterable[bytes]) -> Iterator[bytes]:
    """Without their line ends. A row goes on while a quote is open."""
    begun: list[bytes] = []
    for line in lines:
        is_odd = line.count(b'"') % 2
        if not begun and not is_odd:
            yield line[:-1]
        elif begun and is_odd:
            yield b"".join([*begun, line[:-1]])
            begun = []
        else:
            begun.append(line)


def _width(row: bytes, delimiter: bytes) -> int:
    return sum(unquoted.count(delimiter) for unquoted in row.split(b'"')[::2]) + 1
