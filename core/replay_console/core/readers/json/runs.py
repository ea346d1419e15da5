"""The fast path for JSON documents: guess where a run of many values ends, and decode it in one call.

A wrong guess leaves a string or a bracket open, so a run that decodes was cut in the right place.
"""

import re
from collections.abc import Sequence
from functools import cache
from itertools import compress, count
from operator import itemgetter
from typing import Any, NamedTuple

from replay_console.core.archive.encoding import not_utf8
from replay_console.core.batch.raw_json import elements_of, values_of
from replay_console.core.batch.views import Computed, Views
from replay_console.core.readers.json.scanner import Scanner, damaged_object
from replay_console.core.readers.json.syntax import REJECTED, SPACE, malformed_at

_GUESSES = 3
_LONGEST_RUN = 1 << 20  # bytes in one run
_STRIDE = 8 * 1024  # bytes per call near bad values; small, since what precedes a bad one is decoded twice
_OPENING = re.compile(rb'\{\s*"[^"]{0,30}"|[\[{"]|')


class Run(NamedTuple):
    values: Sequence[bytes]
    lines: Sequence[int]
    maybe_bad: list[int]  # by index: the values that may be bad


class _Separator(NamedTuple):
    """The bytes before one value and its first bytes. Later values probably start the same way."""

    gap: bytes
    opening: bytes
    in_array: bool


class RunCutter:
    def __init__(self, scanner: Scanner, limit: int) -> None:
        self._scanner = scanner
        self._longest = min(limit, _LONGEST_RUN)  # so no value of a run is too long
        self._not_before = 0  # an offset; guesses failed up to there
        self._damaged_until = 0

    def take(self, *, in_array: bool) -> Run | None:
        """The values from here on that have arrived. Outside arrays, only objects."""
        scanner = self._scanner
        data, at, offset = scanner.data, scanner.at, scanner.offset
        if offset < self._not_before or not (separator := _separator_before(data, at, in_array)):
            return None
        stop = min(at + self._longest, len(data))
        if offset >= self._damaged_until:
            values, span, is_before_damage = _valid_values(data, at, stop, separator)
            if not is_before_damage:
                self._not_before = offset if values else offset + stop - at
                return self._run(values, span, []) if values else None
            self._damaged_until = offset + stop - at
        return self._take_damaged(stop, separator)

    def _take_damaged(self, stop: int, separator: _Separator) -> Run | None:
        """Continues past each bad object whose end is easy to find, and leaves the others to the scanner."""
        data, gap, lead = self._scanner.data, separator.gap, separator.gap + separator.opening
        start = end = at = self._scanner.at
        values: list[Any] = []
        maybe_bad, one_per_line = [], gap.count(b"\n") == 1
        while True:
            ahead = data.find(lead, at + _STRIDE, stop)
            valid, span, is_before_damage = _valid_values(
                data, at, stop if ahead < 0 else ahead + len(lead), separator
            )
            if valid:
                values += valid
                one_per_line = one_per_line and gap.join(valid) == span
                end = at + len(span)
                if not data.startswith(gap, end):
                    break
                at = end + len(gap)
                if not is_before_damage:
                    continue
            if not (damaged := damaged_object(data, at, stop)):
                break
            maybe_bad.append(len(values))
            values.append(data[at : damaged[0]].rstrip(SPACE))
            end = at + len(values[-1])
            if damaged[1] is None and not data.startswith(gap, end):
                break
            at = damaged[1] or end + len(gap)
        return self._run(values, data[start:end], maybe_bad, one_per_line) if values else None

    def _run(self, buffers: list[Any], span: bytes, maybe_bad: list[int], one_per_line: bool = False) -> Run:
        """Moves the scanner past `span`, which holds the values."""
        scanner, line, values = self._scanner, self._scanner.line, Views(buffers)
        scanner.advance(scanner.at + len(span))
        if not_utf8(span):
            maybe_bad = sorted({*maybe_bad, *compress(count(), map(not_utf8, values))})
        if one_per_line and scanner.line - line == len(values) - 1:
            return Run(values, range(line, scanner.line + 1), maybe_bad)
        return Run(values, _lines(span, values, line, scanner.line), maybe_bad)


def _separator_before(data: bytes, at: int, in_array: bool) -> _Separator | None:
    before = data[max(at - 80, 0) : at]
    gap = before[len(before.rstrip().removesuffix(b",")) :]
    opening = _OPENING.match(data, at)
    if opening is None or gap.startswith(b",") != in_array or not (in_array or data[at] == ord("{")):
        return None
    return _Separator(gap, opening[0], in_array)


def _valid_values(data: bytes, at: int, stop: int, separator: _Separator) -> tuple[list[Any], bytes, bool]:
    """The valid values from `at` up to `stop`, the bytes that hold them, and whether a bad one is next."""
    gap, opening, in_array = separator
    is_before_damage = False
    for _ in range(_GUESSES):
        cut = data.rfind(gap + opening, at + 1, stop)
        if cut < 0 and (cut := data.rfind(gap + opening[:1], at + 1, stop)) < 0:
            break
        span = data[at:cut].rstrip(SPACE)
        try:
            values = elements_of(b"[%b]" % span) if in_array else values_of(span)
        except REJECTED as error:
            # Only msgspec's message has the offset. Without it, a file with 1% bad values is 24 times slower.
            fault = malformed_at(error) or len(data)
            is_before_damage |= fault < len(span)
            stop = min(cut, at + fault)
            continue
        if in_array or set(map(itemgetter(0), Views(values))) == {ord("{")}:
            return values, span, is_before_damage
        break
    return [], b"", is_before_damage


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

    # They are counted on first use, since mostly only failures need them.
    return Computed(lambda row: counted()[row], range(len(values)))
