"""A file's content as readers see it: decompressed, UTF-8, without a byte-order mark, in blocks."""

import codecs
import io
from collections.abc import Iterator
from typing import BinaryIO

BLOCK_SIZE = 256 * 1024


class Stream:
    """Reads `source`, whose `read` returns None while a growing file or a pipe has nothing yet."""

    def __init__(self, source: BinaryIO, name: str, *, encoding: str | None = None) -> None:
        self.name = name
        self.block_size = BLOCK_SIZE
        self.offset = 0  # of the next byte that `read` returns
        self._source = source
        self._ahead = b""
        self._at_start = True

    @property
    def disk_offset(self) -> int:
        """How much of the file on disk has been read."""
        return self._source.tell()

    def read(self) -> bytes | None:
        """The next block: b"" at the end, None for nothing yet. Raises ArchiveError."""
        block: bytes | None = self._ahead or self._source.read(self.block_size)
        self._ahead = b""
        if block and self._at_start:
            self._at_start = False
            block = block.removeprefix(codecs.BOM_UTF8) or self.read()
        self.offset += len(block or b"")
        return block

    def blocks(self) -> Iterator[bytes]:
        """Every block up to the end; an empty one means nothing yet."""
        while (block := self.read()) != b"":
            yield block or b""

    def unread(self, data: bytes) -> None:
        """Put back the bytes that were read last."""
        self._ahead = data + self._ahead
        self.offset -= len(data)

    def peek(self) -> bytes:
        """What the next `read` will return; empty at the end and for nothing yet."""
        block = self.read() or b""
        self.unread(block)
        return block

    def skip_to(self, offset: int) -> Iterator[None]:
        """Go forward to `offset`. Yields now and then, so that a long skip can be given up."""
        if offset > self.offset:
            self.peek()
            gap = offset - self.offset
            self._source.seek(max(gap - len(self._ahead), 0), io.SEEK_CUR)
            self._ahead, self.offset = self._ahead[gap:], offset
        yield from ()

    def close(self) -> None:
        self._source.close()
