"""Cuts a stream into blocks of whole lines."""

from collections.abc import Iterator
from io import BytesIO
from itertools import repeat

from msgspec import Struct

from replay_console.core.archive.stream import Stream
from replay_console.core.cursor import Mark


class LineBlock(Struct):
    data: bytes = b""  # the lines with their ends
    lines: list[bytes] = []
    first_line: int = 1
    end: Mark | None = None


def line_blocks(stream: Stream, start: Mark, limit: int) -> Iterator[LineBlock]:
    for _ in stream.skip_to(start.offset):
        yield LineBlock()
    line, rest = start.line, b""
    for block in stream.blocks():
        data = rest + block
        cut = data.rfind(b"\n") + 1
        data, rest = data[:cut], data[cut:]
        lines = _split(data)
        yield LineBlock(data, lines, line, Mark(stream.offset - len(rest), line + len(lines)))
        line += len(lines)
    if rest:
        yield LineBlock(rest, _split(rest), line, Mark(stream.offset, line + 1))


def _split(data: bytes) -> list[bytes]:
    # BytesIO finds line ends with memchr, which bytes.split does not.
    lines = map(bytes.removesuffix, BytesIO(data), repeat(b"\n"))
    return list(map(bytes.removesuffix, lines, repeat(b"\r")) if b"\r" in data else lines)
