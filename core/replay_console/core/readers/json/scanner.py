"""Finds where JSON values end in a stream, even invalid ones, holding no more than the record limit."""

import re
from collections.abc import Generator
from typing import NamedTuple, TypeVar

from replay_console.core.archive.encoding import refuse_wide_text
from replay_console.core.archive.stream import Stream
from replay_console.core.batch.raw_json import check
from replay_console.core.readers.base import BEGINNING, count_of, match_end
from replay_console.core.readers.json.syntax import REJECTED, SPACE, malformed_at

T = TypeVar("T")
Reading = Generator[None, None, T]
"""A generator that yields before each read from the stream, and returns its result."""

_BLANK = re.compile(rb"[ \t\r\n]*")
_NULS = re.compile(rb"\0*")
# A line end closes a string, so that a missing quote damages only one line.
_STRING_BODY = rb'[^"\\\n]*+(?>\\[^\n][^"\\\n]*+)*+'
_IN_STRING = re.compile(_STRING_BODY)
_UP_TO_BRACKETS = re.compile(rb'(?>[^"\[\]{}]++|"%b")*+(?:([\[{]+)|([\]}]+)|("))?' % _STRING_BODY)
_IN_WORD = re.compile(rb"[^,\]}\n]*")
_SCALAR = re.compile(rb"(?:-?[0-9][-+.0-9eE]*|true|false|null)(?=[ \t\r])")
_LOOK_BACK = 256  # bytes kept before the current position, to see how its line is indented


class Value(NamedTuple):
    data: bytes  # only the beginning, if it is not whole
    is_whole: bool = True
    is_cut: bool = False  # by the end of the file


class Scanner:
    def __init__(self, stream: Stream, line: int, limit: int) -> None:
        self.data = b""
        self.at = 0
        self.line = line
        self._stream = stream
        self._limit = limit
        self._ended = False
        self._skips_nuls = False  # truncation by a log rotator leaves them at the start of a file

    @property
    def offset(self) -> int:
        return self._stream.offset - len(self.data) + self.at

    def advance(self, to: int) -> None:
        self.line += count_of(b"\n", self.data[self.at : to])
        self.at = to

    def next_byte(self) -> Reading[bytes]:
        """Skip white space and return the next byte, which is empty at the end."""
        while True:
            if not self.offset or self._skips_nuls:
                self._skips_nuls = True
                self.advance(match_end(_NULS, self.data, self.at, len(self.data)))
                self._skips_nuls = self.at == len(self.data)
            self.advance(match_end(_BLANK, self.data, self.at, len(self.data)))
            if self.at < len(self.data) or self._ended:
                return self.data[self.at : self.at + 1]
            yield from self._read_more()

    def value(self) -> Reading[Value]:
        """Take the value that starts here, even if it is not valid JSON."""
        first = self.data[self.at]
        extent = _Extent(first)
        scanned, stride, beginning = 0, 256, None
        next_record = _record_start(self.data, self.at) if first in b"{" else None
        while True:
            stop = min(self.at + scanned + stride, len(self.data))
            scanned = extent.scan(self.data, self.at + scanned, stop) - self.at
            is_last = self._ended and stop == len(self.data)
            if next_record and (
                cut := self._next_record_after_damage(next_record, scanned, is_last and not extent.is_closed)
            ):
                if cut > 0:
                    return self._take(cut)
                next_record = None
            if extent.is_closed or is_last:
                break
            stride = min(2 * stride, 1 << 18)
            if stop == len(self.data):
                if beginning is not None or len(self.data[self.at : stop].rstrip()) > self._limit:
                    beginning, next_record = beginning or self.data[self.at : self.at + BEGINNING], None
                    self.advance(self.at + scanned)
                    scanned = 0
                yield from self._read_more()
        end = self.at + scanned if extent.is_closed else len(self.data)
        if beginning is None and (scalar := _SCALAR.match(self.data, self.at, end)):
            return self._take(scalar.end())
        value = self._take(end)._replace(is_cut=not extent.is_closed)
        return value if beginning is None else value._replace(data=beginning, is_whole=False)

    def _take(self, end: int) -> Value:
        data = self.data[self.at : end].rstrip(SPACE)
        self.advance(self.at + len(data))
        return Value(data) if len(data) <= self._limit else Value(data[:BEGINNING], is_whole=False)

    def _next_record_after_damage(self, next_record: bytes, scanned: int, is_last: bool) -> int:
        """Where an object that lacks its end stops: 0 if that is not known yet, -1 if it is not damaged.

        Valid JSON may contain one line that looks like the next record, so this waits for two.
        """
        end = self.at + min(scanned, self._limit)
        if (first := self.data.find(next_record, self.at, end)) < 0:
            return 0
        if (second := self.data.find(next_record, first + 1, end)) < 0:
            return first if is_last else 0
        is_broken = _is_broken_before(self.data[self.at : first], self.data[first:second], next_record)
        return first if is_broken else -1

    def _read_more(self) -> Reading[None]:
        yield
        is_first = not self._stream.offset
        block = self._stream.read()
        self._ended = block == b""
        if block:
            if is_first:
                refuse_wide_text(block)
            dropped = max(self.at - _LOOK_BACK, 0)
            self.data, self.at = self.data[dropped:] + block, self.at - dropped


def damaged_object(data: bytes, at: int, stop: int) -> tuple[int, int | None] | None:
    """Quickly finds where `Scanner.value` would end the object at `at`; None if not clearly before `stop`.

    For an object that lacks its end, the second number is where the next object starts.
    """
    if not data.startswith(b"{", at):
        return None
    next_record = _record_start(data, at)
    first = data.find(next_record, at, stop) if next_record else -1
    until = stop if first < 0 else first
    if data.find(b"}", at, until) >= 0 or data.find(b"]", at, until) >= 0:
        extent = _Extent(data[at])
        end = extent.scan(data, at, until)
        if extent.is_closed:
            return end, None
    if first < 0 or not next_record or (second := data.find(next_record, first + 1, stop)) < 0:
        return None
    following = data[first:second]
    try:
        check(following.rstrip(SPACE).removesuffix(b","))  # so it closes no bracket but its own
    except REJECTED:
        return None
    is_broken = _is_broken_before(data[at:first], following, next_record)
    return (first, first + len(next_record) - 1) if is_broken else None


def _record_start(data: bytes, at: int) -> bytes | None:
    """If the object at `at` starts a line: how the line of the next one would start."""
    indentation = data[max(at - _LOOK_BACK, 0) : at].rpartition(b"\n")[2]
    return None if indentation.strip() else b"\n%b{" % indentation


def _is_broken_before(unclosed: bytes, following: bytes, next_record: bytes) -> bool:
    """Whether what looks like the next two records cannot be part of an object that is not closed."""
    if unclosed.rstrip().endswith(b"[") and following.rstrip().endswith(b","):
        return False
    try:
        check(unclosed + following + next_record)
    except REJECTED as error:
        return malformed_at(error) is not None
    return False


class _Extent:
    """Finds the end of one value by its brackets and quotes. The value may arrive in pieces."""

    def __init__(self, first: int) -> None:
        self.is_closed = False
        self._is_word = first not in b'[{"'
        self._word = _IN_WORD if first else _NULS
        self._is_begun = False
        self._in_string = False
        self._depth = 0

    def scan(self, data: bytes, at: int, stop: int) -> int:
        """Returns how far it got: to the value's end if that is closed."""
        if self._is_word:  # a stray bracket is a word too, so that reading always moves on
            at = match_end(self._word, data, at + (not self._is_begun and data[at] != ord(",")), stop)
            self._is_begun, self.is_closed = True, at < stop
            return at
        if not self._is_begun and data[at] == ord('"'):
            self._in_string, at = True, at + 1
        self._is_begun = True
        while at < stop and not self.is_closed:
            if self._in_string:
                is_plain = all(data.find(byte, at, stop) < 0 for byte in b'"\\\n')  # beats the regex
                at = stop if is_plain else match_end(_IN_STRING, data, at, stop)
                if data[at : min(at + 2, stop)] in (b"", b"\\"):  # an escape may lack its second half
                    break
                self._in_string, self.is_closed, at = False, not self._depth, at + 1
            else:
                at = self._past_brackets(data, at, stop)
        return at

    def _past_brackets(self, data: bytes, at: int, stop: int) -> int:
        found = _UP_TO_BRACKETS.match(data, at, stop)
        assert found is not None
        opening, closing, quote = found.groups(b"")
        self._in_string = bool(quote)
        self._depth += len(opening) - len(closing)
        self.is_closed = self._depth <= 0
        return found.end() + min(self._depth, 0)
