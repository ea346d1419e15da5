"""Thrift's compact encoding, in which Parquet writes its footer and its page headers."""

from typing import IO, Any

TRUE, FALSE, BYTE, I16, I32, I64, DOUBLE, BINARY, LIST, SET, MAP, STRUCT, UUID = range(1, 14)
_WIDTHS = {TRUE: 1, FALSE: 1, BYTE: 1, DOUBLE: 8, UUID: 16}

Fields = dict[int, tuple[int, Any]]
"""A struct: each field's type and value, by its id. A list's value is its items' type and its items."""


def read_struct(file: IO[bytes]) -> Fields:
    """Raises ValueError."""
    fields: Fields = {}
    field = 0
    while head := _read(file, 1)[0]:
        field, kind = field + (head >> 4) if head >> 4 else _read_value(file, I16), head & 15
        fields[field] = kind, None if kind in (TRUE, FALSE) else _read_value(file, kind)
    return fields


def struct_bytes(fields: Fields) -> bytes:
    parts = (
        bytes([kind]) + _value_bytes(I16, field) + (b"" if value is None else _value_bytes(kind, value))
        for field, (kind, value) in sorted(fields.items())
    )
    return b"".join(parts) + b"\0"


def _read_value(file: IO[bytes], kind: int) -> Any:
    if kind in (I16, I32, I64):
        number = _read_varint(file)
        return number >> 1 ^ -(number & 1)
    if kind == BINARY:
        return _read(file, _read_varint(file))
    if kind == STRUCT:
        return read_struct(file)
    if kind in (LIST, SET):
        count, kind = divmod(_read(file, 1)[0], 16)
        return kind, [_read_value(file, kind) for _ in range(_read_varint(file) if count == 15 else count)]
    if kind not in _WIDTHS:
        raise ValueError("its metadata is damaged")
    return _read(file, _WIDTHS[kind])


def _value_bytes(kind: int, value: Any) -> bytes:
    if kind in (I16, I32, I64):
        return _varint_bytes(value << 1 ^ value >> 63)
    if kind == BINARY:
        return _varint_bytes(len(value)) + bytes(value)
    if kind == STRUCT:
        return struct_bytes(value)
    if kind in (LIST, SET):
        kind, items = value
        return b"".join(
            [bytes([0xF0 | kind]), _varint_bytes(len(items)), *(_value_bytes(kind, one) for one in items)]
        )
    return bytes(value)


def _read_varint(file: IO[bytes]) -> int:
    number = 0
    for shift in range(0, 70, 7):
        byte = _read(file, 1)[0]
        number |= (byte & 127) << shift
        if byte < 128 and number < 2**64:
            return number
    raise ValueError("its metadata is damaged")


def _varint_bytes(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint_bytes(number >> 7)


def _read(file: IO[bytes], size: int) -> bytes:
    if len(data := file.read(size)) < size:
        raise ValueError("its metadata is cut short")
    return data
