"""Turns --encoding into UTF-8, and says so when bytes are not text."""

import codecs
import re

from replay_console.core.archive.raw import Read
from replay_console.core.errors import ArchiveError, JobError

_WIDE_STARTS = {  # a byte-order mark, ASCII text, or the < that starts XML
    "utf-32": rb"\xff\xfe\0\0|\0\0\xfe\xff",
    "utf-16": rb"\xff\xfe|\xfe\xff",
    "utf-32-le": rb"<\0\0\0",
    "utf-32-be": rb"\0\0\0<",
    "utf-16-le": rb"(?:[^\0]\0){3}|<\0",
    "utf-16-be": rb"(?:\0[^\0]){3}|\0<",
}
_WIDE = re.compile(b"|".join(b"(%b)" % start for start in _WIDE_STARTS.values()))


def _keep_undecodable(error: UnicodeError) -> tuple[str, int]:
    """Bad bytes become lone surrogates, which fail their own record's UTF-8 check and no other."""
    assert isinstance(error, UnicodeDecodeError)
    return "".join(chr(0xDC00 + byte) for byte in error.object[error.start : error.end]), error.end


codecs.register_error("replay-console", _keep_undecodable)


def needs_transcoding(encoding: str) -> bool:
    """Raises JobError for a name that is no text encoding."""
    try:
        "a".encode(encoding)
    except (LookupError, ValueError):
        raise JobError(
            f"--encoding {encoding!r} is not known; try utf-16, latin-1, cp1252 or gbk", "encoding"
        ) from None
    return codecs.lookup(encoding).name not in ("utf-8", "utf-8-sig")


def not_utf8(data: bytes) -> str | None:
    """What is wrong with bytes from a stream that are not text, else None."""
    try:
        if not data.isascii():
            data.decode()
    except UnicodeDecodeError as error:
        before = data[: error.start][-30:].decode(errors="ignore")
        place = f"after {before!r}" if before else "at the start"
        return f"bytes {place} cannot be decoded; give the file's encoding with --encoding (default: UTF-8)"
    return None


def wide_encoding(head: bytes) -> str | None:
    """Which UTF-16 or UTF-32 a file that starts with `head` is in, if any."""
    wide = _WIDE.match(head)
    return wide and list(_WIDE_STARTS)[(wide.lastindex or 1) - 1]


def refuse_wide_text(head: bytes) -> None:
    """Fail a UTF-16 or UTF-32 file as a whole, where every one of its lines would fail or be garbled."""
    if name := wide_encoding(head):
        raise ArchiveError(f"the file looks like {name.upper()}; read it with --encoding {name}")


class Transcoder:
    """Reads `head`, then the rest, as UTF-8."""

    def __init__(self, read: Read, head: bytes, encoding: str) -> None:
        self._read = read
        self._head = head
        self._encoding = encoding
        self._decoder = codecs.getincrementaldecoder(encoding)("replay-console")

    def read(self, size: int) -> bytes | None:
        while (block := self._head or self._read(size)) is not None:
            self._head = b""
            try:
                text = self._decoder.decode(block, final=not block)
            except UnicodeError as error:
                raise ArchiveError(f"--encoding {self._encoding} does not fit the file: {error}") from error
            if text or not block:
                return text.encode(errors="surrogatepass")
        return None
