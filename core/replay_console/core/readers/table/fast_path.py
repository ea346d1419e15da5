"""The fast path for rows of plain strings: their bytes are put into a JSON template without decoding.

The result equals that of `records.parsed`, which gets every row that is in any way unusual.
"""

from collections.abc import Sequence
from functools import lru_cache
from io import BytesIO
from itertools import compress, repeat
from operator import not_
from typing import NamedTuple

import msgspec

from replay_console.core.readers.table.columns import Columns
from replay_console.core.readers.table.cutter import Piece
from replay_console.core.readers.table.dialect import Dialect
from replay_console.core.readers.table.rows import where

_QUOTED_DELIMITER = b"\xff"  # UTF-8 never holds it
_LARGEST = 1024 * 1024  # a larger piece holds one huge row, which would take too much memory here
_UNUSUAL_DELIMITERS = ("\n", "\\", " ")


class Converted(NamedTuple):
    payloads: list[bytes]
    lines: Sequence[int]
    left: list[Piece]


def convert_plain_rows(piece: Piece, dialect: Dialect, columns: Columns) -> Converted:
    if not _is_eligible(piece, dialect, columns):
        return Converted([], (), [piece])
    delimiter = dialect.delimiter.encode()
    width = len(columns.keys) if columns.keys else piece.data.partition(b"\n")[0].count(delimiter) + 1
    if width < 2 or (data := _as_json_text(piece.data, delimiter, dialect)) is None:
        return Converted([], (), [piece])

    # A row is usual if it has the right count of delimiters, and nothing else that JSON must escape.
    separators, usual = data.translate(None, _ordinary_bytes(delimiter)), delimiter * (width - 1)
    lines: Sequence[int] = range(piece.line, piece.line + separators.count(b"\n"))
    left = []
    if separators != (usual + b"\n") * len(lines):
        is_usual = list(map(usual.__eq__, separators.split(b"\n")[:-1]))
        rows = BytesIO(data).readlines()  # far quicker than splitlines
        originals = rows if data is piece.data else piece.data.splitlines(keepends=True)
        left = [Piece(originals[at], lines[at]) for at in where(map(not_, is_usual))]
        data = b"".join(compress(rows, is_usual))
        lines = list(compress(lines, is_usual))

    format = _format(columns.keys, width)
    cells = iter(data.replace(b"\n", delimiter).split(delimiter))
    payloads = list(map(format.__mod__, zip(*[cells] * width, strict=False)))
    if _QUOTED_DELIMITER in data:
        spelled = msgspec.json.encode(dialect.delimiter)[1:-1]
        payloads = list(map(bytes.replace, payloads, repeat(_QUOTED_DELIMITER), repeat(spelled)))
    if not columns.as_addax and (blank := format % ((b"",) * width)) in payloads:
        is_filled = list(map(blank.__ne__, payloads))
        payloads, lines = list(compress(payloads, is_filled)), list(compress(lines, is_filled))
    return Converted(payloads, lines, left)


def _is_eligible(piece: Piece, dialect: Dialect, columns: Columns) -> bool:
    if piece.error or columns.typed or columns.picked or dialect.padded or len(piece.data) > _LARGEST:
        return False
    if len(dialect.delimiter.encode()) > 1 or dialect.delimiter in _UNUSUAL_DELIMITERS:
        return False
    if dialect.escape and dialect.escape.encode() in piece.data:
        return False
    try:
        text = "" if columns.null is None and piece.data.isascii() else piece.data.decode()
    except UnicodeDecodeError:
        return False
    return columns.null is None or (columns.null not in text and '"' not in columns.null)


def _as_json_text(data: bytes, delimiter: bytes, dialect: Dialect) -> bytes | None:
    """Each row on one line, and each cell spelled as between JSON's quotes. None where that is not simple."""
    if b"\r" in data:
        data = b"\n".join(data.splitlines()) + b"\n"
    elif not data.endswith(b"\n"):
        data += b"\n"
    data = data.replace(b"\\", b"\\\\")
    if b'"' not in data:
        return data
    return data.replace(b'"', b'\\"') if dialect.no_quotes else _unquoted(data, delimiter)


def _unquoted(data: bytes, delimiter: bytes) -> bytes | None:
    marks = data.translate(None, _ordinary_bytes(delimiter + b'"'))
    if b'"' not in marks.replace(b'""', b""):
        opened = data.startswith(b'"') + data.count(delimiter + b'"') + data.count(b'\n"')
        if opened * 2 == marks.count(b'"'):  # the quotes only wrap cells that do not need them
            return data.translate(None, b'"')
    parts = data.split(b'"')
    outside, inside = parts[::2], b'"'.join(parts[1::2])
    all_open_cells = all(map(bytes.endswith, filter(None, outside[:-1]), repeat((delimiter, b"\n"))))
    if b"\n" in inside or not all_open_cells:
        return None
    if delimiter in inside:
        parts[1::2] = inside.replace(delimiter, _QUOTED_DELIMITER).split(b'"')
    if not all(outside[1:]):  # nothing between two quoted parts is a doubled quote
        parts[2::2] = [part or b'\\"' for part in outside[1:]]
    return b"".join(parts)


@lru_cache
def _ordinary_bytes(special: bytes) -> bytes:
    return bytes(range(0x20, 0x100)).translate(None, special)


@lru_cache(maxsize=64)
def _format(keys: tuple[str, ...] | None, width: int) -> bytes:
    if keys is None:
        return b"[%b]" % b",".join([b'"%b"'] * width)
    return msgspec.json.encode({key.replace("%", "%%"): "%b" for key in keys})
