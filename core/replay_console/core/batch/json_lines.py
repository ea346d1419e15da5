"""Checks a block of JSON lines in one call, which also picks the fields that a later step will ask for."""

from typing import Any

import stringzilla
from msgspec import json

from replay_console.core.batch.raw_json import values_of
from replay_console.core.batch.views import Views

UNREADABLE = (ValueError, RecursionError, ArithmeticError)  # the last comes from a `float_hook`

_CLOSING = {b"{": b"}", b"[": b"]"}


class LineChecker:
    """Serves one file. Once fields were picked from a block, later ones are checked by picking them."""

    def __init__(self) -> None:
        self.decoder: json.Decoder[Any] | None = None

    def checked(self, block: bytes) -> "CheckedLines | None":
        """The lines, if each is exactly one object, or each one array. The encoding is not checked."""
        opening, end = block[:1], b"\r\n" if block.endswith(b"\r\n") else b"\n"
        closing, count = _CLOSING.get(opening), stringzilla.count(block, b"\n")
        # `decode_lines` also takes two values on a line, or one over two. But no value holds "}\n{",
        # so if every line ends in that way, and there are as many values, the values are the lines.
        if closing is None or not block.endswith(closing + end):
            return None
        if stringzilla.count(block, closing + end + opening) != count - 1:
            return None
        decoder = self.decoder
        try:
            values = values_of(block) if decoder is None else decoder.decode_lines(block)
        except UNREADABLE:
            self.decoder = None
            return None
        if len(values) != count:
            return None
        if decoder is None:
            return CheckedLines(values, block, self, {})
        return CheckedLines(_split(block, end), block, self, {decoder: values})


class CheckedLines(Views):
    def __init__(
        self, buffers: list[Any], lines: bytes, checker: LineChecker, decoded: dict[object, list[Any]]
    ) -> None:
        super().__init__(buffers)
        self.lines = lines  # the block itself
        self._checker = checker
        self._decoded = decoded

    def decoded_by(self, decoder: json.Decoder[Any]) -> list[Any]:
        """A value for each line. Raises one of UNREADABLE."""
        values = self._decoded.pop(decoder, None) or decoder.decode_lines(self.lines)
        self._checker.decoder = self._checker.decoder or decoder
        return values


def lines_of(block: bytes) -> Views | None:
    """The lines, unchecked and not copied. None if one is empty or has a CR, which takes a slower way."""
    is_odd = block.startswith(b"\n") or b"\r" in block or stringzilla.contains(block, b"\n\n")
    return None if is_odd else Views(_split(block, b"\n"))


def _split(block: bytes, line_end: bytes) -> list[Any]:
    return list(stringzilla.split_iter(block, line_end))[:-1]
