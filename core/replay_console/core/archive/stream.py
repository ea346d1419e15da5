"""A file's content as readers see it: decompressed, UTF-8, without a byte-order mark, in blocks."""

import io
from codecs import BOM_UTF8
from collections.abc import Callable, Iterator
from typing import IO

from replay_console.core.archive.compression import UNDECIDED, CutShort, DamagedData, Inflater, compression_of
from replay_console.core.archive.encoding import Transcoder, needs_transcoding
from replay_console.core.archive.raw import RawFile, Read
from replay_console.core.archive.rotation import is_compressed_name
from replay_console.core.batch.views import UnparsedLines
from replay_console.core.errors import ArchiveError

BLOCK_SIZE = 256 * 1024

_UNDECIDED = UNDECIDED | {BOM_UTF8[:1], BOM_UTF8[:2]}


class Stream:
    """Reads `raw`, whose `read` returns None while a growing file or a pipe has nothing yet.

    With no `encoding` the bytes pass unchecked; readers check them with `encoding.not_utf8`.
    """

    def __init__(
        self,
        raw: RawFile,
        name: str,
        *,
        encoding: str | None = None,
        damage: DamagedData | None = None,
    ) -> None:
        self.name = name
        self.block_size = BLOCK_SIZE
        self.skips_parsing: Callable[[UnparsedLines], bool] | None = None  # see sources.base.ReadOptions
        self.offset = 0  # of the next byte that `read` returns
        self._raw = raw
        self._is_growing = getattr(raw, "is_growing", False)  # a followed file, which is already decompressed
        self._read: Read = raw.read
        self._inflater: Inflater | None = None
        self._encoding = encoding
        self._damage = damage
        self._ahead = b""
        self._had_bom = False  # a UTF-8 byte-order mark overrides --encoding
        self._is_decoded = False
        self._seekable: IO[bytes] | None = None
        self._error: ArchiveError | None = None
        # What is still to do with the first bytes, last step first.
        self._opening = [self._drop_bom, self._start_decoding, self._start_inflating]

    @property
    def disk_offset(self) -> int:
        """How much of the file on disk has been read."""
        return self._raw.tell()

    def starts_compressed(self) -> bool:
        """Looks at the first bytes. If they cannot be read, the next `read` raises that error."""
        try:
            self._open(steps_left=2)
        except ArchiveError:
            return False
        return self._inflater is not None

    def read(self) -> bytes | None:
        """The next block: b"" at the end, None for nothing yet. Raises ArchiveError."""
        if self._opening and not self._open():
            return None
        block: bytes | None = self._ahead or self._read_on()
        self._ahead = b""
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

    def head(self, size: int) -> tuple[bytes, bool]:
        """Peek at `size` bytes, or all that has arrived; and whether more has to be waited for."""
        data = b""
        block: bytes | None = b""
        try:
            while len(data) < size and (block := self.read()):
                data += block
        except ArchiveError:
            if not data:  # else it is raised again once these bytes are read
                raise
        self.unread(data)
        return data[:size], block is None

    def skip_to(self, offset: int) -> Iterator[None]:
        """Go forward to `offset`. Yields now and then, so that the caller can stop a long skip."""
        while (gap := offset - self.offset) > 0:
            if not self._opening and not self._ahead and self._seek(gap):
                self.offset = offset
            elif (block := self.read()) == b"":
                raise ArchiveError("the file ends sooner than expected")
            elif block and len(block) >= gap:
                self.unread(block[gap:])
            else:
                yield

    def decode_as(self, encoding: str) -> None:
        """Before anything is consumed: go on as if --encoding had been given. Raises JobError."""
        self._encoding = encoding
        if self._start_decoding not in self._opening and not self._had_bom:
            self._opening = [self._drop_bom, self._start_decoding]

    def keep_bytes(self) -> None:
        """Before anything is consumed: the content is not text, so do not decode it."""
        if self._is_decoded:
            raise ArchiveError("it is not text, so --encoding does not apply")
        self._opening = [step for step in self._opening if step == self._start_inflating]
        if self._had_bom:
            self._ahead, self._had_bom = BOM_UTF8 + self._ahead, False

    def seekable_file(self) -> Iterator[IO[bytes] | None]:
        """Before anything is consumed: yields None while it works, and last a file that `close` closes.

        Content that is compressed, piped or inside a zip or tar file is copied first.
        """
        if self._is_growing:
            raise ArchiveError("this format cannot be followed; play it without --follow")
        while self._opening and not self._open():
            yield None
        if self._inflater is None and isinstance(self._raw, io.RawIOBase | io.BytesIO):
            self._seekable = io.BufferedReader(self._raw)
        else:
            from replay_console.core.archive.scratch import scratch_file

            self._seekable = scratch_file()
            for block in self.blocks():
                self._seekable.write(block)
                yield None
        self._seekable.seek(0)
        yield self._seekable

    def close(self) -> None:
        if self._seekable is not None:
            self._seekable.close()
        if self._inflater is not None:
            self._inflater.close()
        self._raw.close()

    def _read_on(self) -> bytes | None:
        if self._error is None:
            try:
                return self._read(self.block_size)
            except ArchiveError as error:
                self._error = error
            except OSError as error:
                self._error = ArchiveError(error.strerror or str(error))
        raise self._error

    def _seek(self, gap: int) -> bool:
        seek = getattr(self._raw, "seek", None)
        if seek is None or self._read != self._raw.read:
            return False
        seek(gap, io.SEEK_CUR)
        return True

    def _open(self, steps_left: int = 0) -> bool:
        """Take each opening step once enough has arrived to tell whether it applies."""
        while len(self._opening) > steps_left:
            while len(self._ahead) < 16 and self._ahead in _UNDECIDED and (more := self._read_on()) != b"":
                if more is None:
                    return False
                self._ahead += more
            self._opening.pop()()
        return True

    def _start_inflating(self) -> None:
        if compression := compression_of(self._ahead):
            self._inflater = Inflater(
                self._read, self._ahead, compression, getattr(self._raw, "seek", None), self._damage
            )
            self._read, self._ahead = self._inflater.read, b""
        elif self._ahead[:16] in UNDECIDED and is_compressed_name(self.name) and not self._is_growing:
            self._error, self._ahead = CutShort("the compressed file is empty or cut short"), b""

    def _start_decoding(self) -> None:
        if self._encoding and needs_transcoding(self._encoding) and not self._ahead.startswith(BOM_UTF8):
            self._is_decoded = True
            self._read, self._ahead = Transcoder(self._read, self._ahead, self._encoding).read, b""

    def _drop_bom(self) -> None:
        self._had_bom = self._ahead.startswith(BOM_UTF8)
        self._ahead = self._ahead.removeprefix(BOM_UTF8)
