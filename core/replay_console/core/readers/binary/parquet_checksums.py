"""Checks the CRCs of Parquet's pages, which Arrow's reader passes over."""

import zlib
from collections.abc import Iterator
from typing import IO

from replay_console.core.readers.binary.thrift import Fields, read_struct

# The ids of fields in parquet.thrift.
_COLUMNS, _METADATA = 1, 3
_PATH, _CHUNK_SIZE, _DATA_OFFSET, _DICTIONARY_OFFSET = 3, 7, 9, 11
_PAGE_SIZE, _CRC = 3, 4


def check_pages(file: IO[bytes], group: Fields) -> Iterator[None]:
    """Yields after each page of the row group. Raises ValueError."""
    for column in group[_COLUMNS][1][1]:
        chunk = {field: value for field, (_, value) in column[_METADATA][1].items()}
        at = chunk.get(_DICTIONARY_OFFSET) or chunk[_DATA_OFFSET]
        end = at + chunk[_CHUNK_SIZE]
        while at < end:
            file.seek(at)
            header = read_struct(file)
            size = header[_PAGE_SIZE][1]
            at = file.tell() + size
            if size < 0 or (_CRC in header and zlib.crc32(file.read(size)) != header[_CRC][1] % 2**32):
                name = b".".join(chunk[_PATH][1]).decode(errors="replace")
                raise ValueError(f"a page of the column {name!r} is damaged: its checksum is wrong")
            yield
