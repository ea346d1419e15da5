"""A Parquet file's footer. Arrow's reader takes no options, so it is steered by the footer that it is shown.

The numbers are the ids of fields and the values of enums in parquet.thrift.
"""

import io
from collections.abc import Iterator
from typing import IO, Any

from replay_console.core.readers.binary.parquet_values import INTERVAL, OLD_TIME, UUID
from replay_console.core.readers.binary.thrift import (
    BINARY,
    I32,
    I64,
    LIST,
    STRUCT,
    Fields,
    read_struct,
    struct_bytes,
)

_MAGIC = b"PAR1"
_SCHEMA, _ROWS, _ROW_GROUPS, _KEY_VALUES = 2, 3, 4, 5  # of the footer; a row group's rows have the same id
_TYPE, _LENGTH, _REPETITION, _NAME, _CHILDREN, _CONVERTED, _LOGICAL = 1, 2, 3, 4, 5, 6, 10  # of a schema node
_INT96, _FIXED_BYTES, _REQUIRED, _REPEATED = 3, 7, 0, 2
_UTF8, _MAP, _MAP_KEY_VALUE, _LIST, _JSON, _INTERVAL = 0, 1, 2, 3, 19, 21  # converted types
_LOGICAL_STRING, _LOGICAL_MAP, _LOGICAL_UUID = 1, 2, 14


class FileMetadata:
    """Raises ValueError or KeyError for a damaged file."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self.file_size = file.seek(0, io.SEEK_END)
        file.seek(max(self.file_size - 8, 0))
        length = int.from_bytes(file.read(4), "little")
        if (magic := file.read(4)) != _MAGIC or length > self.file_size - 12:
            raise ValueError("it is encrypted" if magic == b"PARE" else "its footer is missing or cut short")
        file.seek(self.file_size - 8 - length)
        fields = read_struct(io.BytesIO(file.read(length)))
        self.row_groups: list[Fields] = fields[_ROW_GROUPS][1][1]
        nodes = fields[_SCHEMA][1][1]
        self.raw_kinds = set(filter(None, map(_raw_kind, nodes)))
        listed, pairs = _with_maps_as_lists(nodes), fields[_KEY_VALUES][1][1] if _KEY_VALUES in fields else []
        # With the schema that its own writer stores, Arrow reads INT96 in the unit that the times had.
        has_arrow_schema = any(pair[1][1] == b"ARROW:schema" for pair in pairs)
        if has_arrow_schema and listed == nodes and self.raw_kinds <= {OLD_TIME}:
            self.raw_kinds = set()
        else:
            fields[_SCHEMA] = LIST, (STRUCT, list(_with_raw_values(listed)))
            fields.pop(_KEY_VALUES, None)
        self._for_json = fields

    def file_of(self, group: Fields) -> Any:
        """The file with only this row group, and with a schema that Arrow can write as JSON."""
        fields = self._for_json | {_ROWS: (I64, rows_in(group)), _ROW_GROUPS: (LIST, (STRUCT, [group]))}
        footer = struct_bytes(fields)
        return _Extended(self._file, self.file_size, footer + len(footer).to_bytes(4, "little") + _MAGIC)


def rows_in(group: Fields) -> int:
    return int(group[_ROWS][1])


def _value(node: Fields, field: int) -> Any:
    return node[field][1] if field in node else None


def _is(node: Fields, logical_type: int) -> bool:
    return logical_type in (_value(node, _LOGICAL) or ())


def _with_maps_as_lists(nodes: list[Fields]) -> list[Fields]:
    """Only a map with keys of text can be a JSON object. The key is the second node after its map."""
    nodes = list(nodes)
    for at, (node, entries, key) in enumerate(zip(nodes, nodes[1:], nodes[2:], strict=False)):
        is_map = _value(node, _CONVERTED) in (_MAP, _MAP_KEY_VALUE) or _is(node, _LOGICAL_MAP)
        is_text = _value(key, _CONVERTED) in (_UTF8, _JSON) or _is(key, _LOGICAL_STRING)
        if is_map and _value(entries, _REPETITION) == _REPEATED and not is_text:
            nodes[at], nodes[at + 1] = _bare(node) | {_CONVERTED: (I32, _LIST)}, _bare(entries)
    return nodes


def _bare(node: Fields) -> Fields:
    return {field: node[field] for field in (_REPETITION, _NAME, _CHILDREN) if field in node}


def _raw_kind(node: Fields) -> bytes | None:
    if _value(node, _TYPE) == _INT96:
        return OLD_TIME
    if _value(node, _CONVERTED) == _INTERVAL:
        return INTERVAL
    return UUID if _is(node, _LOGICAL_UUID) else None


def _with_raw_values(nodes: list[Fields]) -> Iterator[Fields]:
    """Each value that Arrow gets wrong becomes a struct, with its bytes under the name of its kind."""
    for parent, node in zip([{}, *nodes], nodes, strict=False):
        if (kind := _raw_kind(node)) is None:
            yield node
            continue
        struct = _bare(node) | {_CHILDREN: (I32, 1)}
        if _value(parent, _CONVERTED) == _LIST:  # in a list of the old kind, only this name keeps it a struct
            struct[_NAME] = BINARY, b"array"
        yield struct
        yield {
            _TYPE: (I32, _FIXED_BYTES),
            _LENGTH: (I32, 16 if kind == UUID else 12),
            _REPETITION: (I32, _REQUIRED),
            _NAME: (BINARY, kind),
        }


class _Extended:
    """A file with more bytes after its end."""

    def __init__(self, file: IO[bytes], size: int, more: bytes) -> None:
        self._file, self._size, self._more = file, size, more
        self._offset = 0

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._offset = offset + (0, self._offset, self._size + len(self._more))[whence]
        return self._offset

    def tell(self) -> int:
        return self._offset

    def read(self, size: int) -> bytes:
        if (past := self._offset - self._size) >= 0:
            data = self._more[past : past + size]
        else:
            self._file.seek(self._offset)
            data = self._file.read(min(size, -past))
        self._offset += len(data)
        return data
