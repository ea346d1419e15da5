"""Avro container files: each record is a JSON value."""

import io
import struct
import zlib
from collections.abc import Iterator
from decimal import MAX_PREC
from typing import IO, Any

from replay_console.core.cursor import Mark
from replay_console.core.errors import ArchiveError
from replay_console.core.job.model import Job
from replay_console.core.readers.base import TEXT_OPTIONS, Records, SeekingReader
from replay_console.core.readers.binary.rows import damage_reported, json_of, numbered_rows
from replay_console.core.system.extras import require_extra

_CRC, _SYNC_MARKER = 4, 16  # bytes
_DURATION = "replay-console-duration"  # a name of our own, so that other users of fastavro see no change


class AvroReader(SeekingReader):
    """A mark is the offset of one of the file's blocks, and its line counts records."""

    extensions = (".avro",)

    def __init__(self, job: Job) -> None:
        super().__init__(job)
        self.refuse("select", *TEXT_OPTIONS, reading="Avro")
        require_extra("avro", "fastavro", "Avro", "format")

    @classmethod
    def recognises(cls, head: bytes) -> bool:
        return head.startswith(b"Obj\x01")

    def read_file(self, file: IO[bytes], start: Mark) -> Iterator[Records]:
        from fastavro import block_reader
        from fastavro.read import LOGICAL_READERS

        LOGICAL_READERS[f"fixed-{_DURATION}"] = _duration
        size = file.seek(0, io.SEEK_END)
        file.seek(0)
        with damage_reported("Avro"):
            blocks = block_reader(file)
            _keep_values_as_stored(blocks.writer_schema)
            end = start if start.offset else Mark(file.tell())
            file.seek(end.offset)
            for block in blocks:
                payloads = _payloads(block, file)
                first, end = end.line, Mark(file.tell(), end.line + len(payloads))
                yield numbered_rows(
                    payloads, range(first, end.line), end, end.offset / size, self.max_record_size
                )
        if end.offset < size:
            raise ArchiveError("the file is cut short", end.line)


def _keep_values_as_stored(schema: Any) -> None:
    """fastavro rounds a decimal, respells or refuses a UUID, and takes a duration's month for 30 days."""
    if isinstance(schema, list):
        for one in schema:
            _keep_values_as_stored(one)
    elif isinstance(schema, dict):
        if schema.get("logicalType") == "decimal":
            schema["precision"] = MAX_PREC
        elif schema.get("logicalType") == "uuid":
            del schema["logicalType"]
        elif schema.get("logicalType") == "duration" and schema.get("size") == 12:
            schema["logicalType"] = _DURATION
        _keep_values_as_stored([schema.get(key) for key in ("type", "fields", "items", "values")])


def _duration(stored: bytes, *_schemas: Any) -> str:
    months, days, milliseconds = struct.unpack("<III", stored)
    return f"P{months}M{days}DT{milliseconds // 1000}.{milliseconds % 1000:03}S"


def _payloads(block: Any, file: IO[bytes]) -> list[bytes]:
    """fastavro checks neither Snappy's CRC nor the block's count. The file is at the block's end."""
    if block.codec == "snappy":
        file.seek(-_CRC - _SYNC_MARKER, io.SEEK_CUR)
        if int.from_bytes(file.read(_CRC + _SYNC_MARKER)[:_CRC]) != zlib.crc32(block.bytes_.getvalue()):
            raise ValueError("a block is damaged: its checksum is wrong")
    try:
        payloads = list(map(json_of, block))
    except OverflowError:
        raise ValueError("a block holds a time outside the years 1 to 9999, or is damaged") from None
    if block.bytes_.read(1):
        raise ValueError("a block is damaged: it holds more than its count of records")
    return payloads
