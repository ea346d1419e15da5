"""Takes many values of a document in one call: cut where one seems to end, and let the decoder judge.

A wrong cut leaves a string or a bracket open, so a run that decodes was cut rightly.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from operator import itemgetter
from typing import Any

import msgspec

from replay_console.core.archive.encoding import not_utf8
from replay_console.core.readers.json.scanner import Scanner
from replay_console.core.readers.json.sieve import Stretch, sift
from replay_console.core.readers.json.syntax import REJECTED, malformed_at
from replay_console.core.views import Views

_GUESSES = 3
_NEAREST, _FURTHEST = 4096, 1 << 20  # bytes; runs are short after a failure, since they are decoded twice
_UNSIFTED = 16 << 20  # bytes that pass before a sieve that did not fit is tried again
_OPENING = re.compile(rb'\{\s*"[^"]{0,30}"|[\[{"]|')
_elements = msgspec.json.Decoder(list[msgspec.Raw]).decode
_values = msgspec.json.Decoder(msgspec.Raw).decode_lines

Run = tuple[Sequence[bytes], Sequence[int]]


class RunCutter:
    def __init__(self, scanner: Scanner, limit: int) -> None:
        self._scanner = scanner
        self._limit = limit
        self._reach = _FURTHEST
        self._not_before = 0  # an offset; guesses failed up to there
        self._sifted: dict[int, Stretch] = {}
        self._sifted_gap = b""
        self._sifted_until = 0

    def take(self, *, in_array: bool) -> Run | None:
        """The sound values from here on that have arrived, and their lines. Outside arrays, only objects."""
        scanner = self._scanner
        if scanner.offset in self._sifted and in_array == self._sifted_gap.startswith(b","):
            return self._take_sifted()
        data, at = scanner.data, scanner.at
        if scanner.offset < self._not_before or not (joint := _joint(data, at, in_array)):
            return None
        gap, opening = joint
        stop = min(at + self._reach, len(data))
        self._reach = min(2 * self._reach, _FURTHEST)
        for _ in range(_GUESSES):
            cuts = (data.rfind(gap + start, at, stop) for start in (opening, opening[:1]))
            if (cut := next((cut for cut in cuts if cut >= 0), None)) is None:
                break
            span = data[at:cut].rstrip(b" \t\r\n")
            try:
                raws: list[Any] = _elements(b"[%b]" % span) if in_array else _values(span)
            except REJECTED as error:
                fault = malformed_at(error) or len(data)
                if fault < len(span) and self._sift(span, gap, opening):
                    return self._take_sifted()
                self._reach, stop = _NEAREST, min(cut, at + fault)
                continue
            values = Views(raws)
            if values and self._is_sound(span, values, in_array):
                line = scanner.line
                scanner.advance(at + len(span))
                return values, _lines(span, values, line, scanner.line)
            if values and self._sift(span, gap, opening):
                return self._take_sifted()
            break
        self._not_before = scanner.offset + stop - at
        return None

    def _sift(self, span: bytes, gap: bytes, opening: bytes) -> bool:
        offset = self._scanner.offset
        if not opening or offset < self._sifted_until:
            return False
        sifted = sift(span, offset, gap, opening, self._limit)
        self._sifted, self._sifted_gap = sifted or {}, gap
        self._sifted_until = offset + (len(span) if sifted else _UNSIFTED)
        return bool(sifted)

    def _take_sifted(self) -> Run | None:
        scanner = self._scanner
        values, length = self._sifted[scanner.offset]
        if not values:
            return None
        at, line, step = scanner.at, scanner.line, self._sifted_gap.count(b"\n")
        scanner.advance(at + length)
        if step and scanner.line - line == step * (len(values) - 1):
            return values, range(line, scanner.line + 1, step)
        return values, _lines(scanner.data[at : at + length], values, line, scanner.line)

    def _is_sound(self, span: bytes, values: Views, in_array: bool) -> bool:
        if not_utf8(span) or (len(span) > self._limit and max(map(len, values.buffers)) > self._limit):
            return False
        return in_array or set(map(itemgetter(0), values)) == {ord("{")}


def _joint(data: bytes, at: int, in_array: bool) -> tuple[bytes, bytes] | None:
    """What led up to the value here, and how that opens: a guess at what leads to the others."""
    before = data[max(at - 80, 0) : at]
    gap = before[len(before.rstrip().removesuffix(b",")) :]
    opening = _OPENING.match(data, at)
    if opening is None or gap.startswith(b",") != in_array or not (in_array or data[at] == ord("{")):
        return None
    return gap, opening[0]


def _lines(span: bytes, values: Sequence[bytes], line: int, last_line: int) -> Sequence[int]:
    if line == last_line:
        return [line] * len(values)

    @cache
    def counted() -> Sequence[int]:
        if last_line - line == len(values) - 1 and span in (b",\n".join(values), b"\n".join(values)):
            return range(line, last_line + 1)
        lines, number, start, end = [], line, 0, 0
        for value in values:
            previous, start = start, span.index(value[0], end)
            number += span.count(b"\n", previous, start)
            lines.append(number)
            end = start + len(value)
        return lines

    return _Later(counted, range(len(values)))


class _Later(Sequence[int]):
    """Line numbers that are counted only if someone asks, which is mostly for a failure."""

    def __init__(self, counted: Callable[[], Sequence[int]], rows: range) -> None:
        self._counted = counted
        self._rows = rows

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, index: Any) -> Any:
        rows = self._rows[index]
        return _Later(self._counted, rows) if isinstance(rows, range) else self._counted()[rows]

    def __iter__(self) -> Iterator[int]:
        return map(self._counted().__getitem__, self._rows)

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)
