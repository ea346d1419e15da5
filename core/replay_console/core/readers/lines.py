"""Cuts a stream into blocks of whole lines."""

from collections.abc import Callable, Generator, Iterator, Sequence
from io import BytesIO
from itertools import accumulate, compress, repeat

from msgspec import Struct

from replay_console.core.archive.encoding import not_utf8, refuse_wide_text
from replay_console.core.archive.stream import Stream
from replay_console.core.cursor import Mark
from replay_console.core.readers.base import BEGINNING, LOST_DATA, NUL_RUN, Records, too_long

QuickCut = Callable[[bytes], Sequence[bytes] | None]
"""A format's faster way to split a block that has no blank line. None if it does not apply."""

_CR_SEARCH = 256 * 1024  # if this many bytes hold no LF, CR ends the lines


class LineBlock(Struct):
    """With no lines, it means "nothing yet" or "still inside a long line"."""

    data: bytes = b""  # the lines with their ends
    lines: Sequence[bytes] = ()  # blank ones too
    first_line: int = 1
    end: Mark | None = None
    overlong: dict[int, bytes] = {}  # by index: the start of a too long line, which is empty in `lines`

    def records(self, limit: int, fault: Callable[[bytes], str | None] = not_utf8) -> Records:
        """A record for each line that is not empty. Overlong lines, and those with a `fault`, are errors."""
        errors = {index: too_long(beginning, limit) for index, beginning in self.overlong.items()}
        if fault(self.data):
            errors |= {index: cause for index, cause in enumerate(map(fault, self.lines)) if cause}
        numbers = range(self.first_line, self.first_line + len(self.lines))
        records = Records(payloads=self.lines, lines=numbers, errors=errors, end=self.end)
        if not isinstance(self.lines, list) or all(self.lines):
            return records
        first = not self.lines[0]
        if not errors and all(self.lines[first::2]) and not any(self.lines[1 - first :: 2]):  # double-spaced
            return Records(payloads=self.lines[first::2], lines=numbers[first::2], end=self.end)
        return without_blanks(records)


def text_fault(text: bytes, encoding: str | None) -> str | None:
    """Text goes out byte for byte, even if it is not UTF-8, unless --encoding has failed to decode it."""
    if b"\0" in text and NUL_RUN in text:
        return LOST_DATA
    return None if encoding is None else not_utf8(text)


def without_blanks(records: Records) -> Records:
    """Drop the records that hold nothing but white space, unless they have an error."""
    kept: list[object] = list(map(bytes.strip, records.payloads))
    for index in records.errors:
        kept[index] = True
    places = list(accumulate(map(bool, kept), initial=0)) if records.errors else []
    return Records(
        payloads=list(compress(records.payloads, kept)),
        lines=list(compress(records.lines, kept)),
        errors={places[index]: cause for index, cause in records.errors.items()},
        end=records.end,
    )


def line_blocks(
    stream: Stream, start: Mark, limit: int, quick: QuickCut | None = None, *, reports_nuls: bool = True
) -> Iterator[LineBlock]:
    """NULs at the start of a file are dropped, since truncation by a log rotator leaves them there.

    Before a later line they replace lost data, so they are reported like a line that is too long.
    """
    ends_in_cr = yield from _ends_lines_in_cr(stream, may_wait=not start.offset)
    for _ in stream.skip_to(start.offset):
        yield LineBlock()
    line, begun = start.line, bytearray()  # a line whose end has not been read yet
    is_overlong, is_first, in_nuls = False, not start.offset, not start.offset
    for block in stream.blocks():
        if is_first and block:
            refuse_wide_text(block)
            is_first = False
        unchanged = block
        if ends_in_cr:
            block = block.replace(b"\r", b"\n")
        if not begun and block:
            if block[0] == 0 and reports_nuls and not in_nuls:
                yield LineBlock(b"", [b""], line, None, {0: NUL_RUN})
            block = block.lstrip(b"\0")
            in_nuls = not block
        if is_overlong:
            if cut := block.find(b"\n") + 1:
                stream.unread(block[cut:])
                yield LineBlock(b"", [b""], line, Mark(stream.offset, line + 1), {0: bytes(begun)})
                line, begun, is_overlong = line + 1, bytearray(), False
                continue
        elif cut := block.rfind(b"\n") + 1:
            if b"\0" in block and (before_nuls := block.find(b"\n\0") + 1):
                stream.unread(unchanged[len(unchanged) - len(block) + before_nuls :])
                block, cut = block[:before_nuls], before_nuls
            data, begun = b"".join((begun, memoryview(block)[:cut])), bytearray(block[cut:])
            end = stream.offset - len(block) + cut
            if quick is not None and len(data) <= limit and (lines := quick(data)):
                whole = LineBlock(data, lines, line, Mark(end, line + len(lines)))
            else:
                whole = _cut(data, line, end, limit)
            line += len(whole.lines)
            yield whole
            continue
        else:
            begun += block
            if is_overlong := len(begun) > limit + len(b"\r"):
                del begun[BEGINNING:]
        yield LineBlock()
    if is_overlong:
        yield LineBlock(b"", [b""], line, Mark(stream.offset, line + 1), {0: bytes(begun)})
    elif begun:
        yield _cut(bytes(begun), line, stream.offset, limit)


def _ends_lines_in_cr(stream: Stream, *, may_wait: bool) -> Generator[LineBlock, None, bool]:
    """True only for a file with no LF. In any other, a CR inside a line is data."""
    while b"\n" not in stream.peek()[:_CR_SEARCH]:
        head, is_waiting = stream.head(_CR_SEARCH)
        if not (is_waiting and may_wait):
            return b"\r" in head[:-1] and b"\n" not in head
        if b"\n" not in head:
            yield LineBlock()
    return False


def _cut(data: bytes, first_line: int, end_offset: int, limit: int) -> LineBlock:
    # BytesIO finds line ends with memchr, which bytes.split does not.
    pieces = map(bytes.removesuffix, BytesIO(data), repeat(b"\n"))
    if b"\r" in data:
        pieces = map(bytes.removesuffix, pieces, repeat(b"\r"))
    lines = list(pieces)
    overlong = {}
    if len(data) > limit:
        overlong = {index: line[:BEGINNING] for index, line in enumerate(lines) if len(line) > limit}
        for index in overlong:
            lines[index] = b""
    return LineBlock(data, lines, first_line, Mark(end_offset, first_line + len(lines)), overlong)
