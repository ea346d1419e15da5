"""Takes many values of a document in one call: cut where one seems to end, and let the decoder judge.

A wrong cut leaves a string or a bracket open, so a run that decodes was cut rightly.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import compress, count
from operator import itemgetter
from typing import Any, NamedTuple

from replay_console.core.archive.encoding import not_utf8
from replay_console.core.batch.raw_json import elements_of, values_of
from replay_console.core.batch.views import Views
from replay_console.core.readers.json.scanner import Scanner, damaged_object
from replay_console.core.readers.json.syntax import REJECTED, SPACE, malformed_at

_GUESSES = 3
_FURTHEST = 1 << 20  # bytes in one run
_STRIDE = 8 * 1024  # bytes in one call among bad values, since what precedes each of them is decoded twice
_OPENING = re.compile(rb'\{\s*"[^"]{0,30}"|[\[{"]|')


class Run(NamedTuple):
    values: Sequence[bytes]
    lines: Sequence[int]
    suspects: list[int]  # by index: the values that may be bad


class _Joint(NamedTuple):
    """What led up to one value, and how that opens: a guess at what leads to the others."""

    gap: bytes
    opening: bytes
    in_array: bool


class RunCutter:
    def __init__(self, scanner: Scanner, limit: int) -> None:
        self._scanner = scanner
        self._reach = min(limit, _FURTHEST)  # so no value of a run is too long
        self._not_before = 0  # an offset; guesses failed up to there
        self._damaged_until = 0

    def take(self, *, in_array: bool) -> Run | None:
        """The values from here on that have arrived. Outside arrays, only objects."""
        scanner = self._scanner
        data, at, offset = scanner.data, scanner.at, scanner.offset
        if offset < self._not_before or not (joint := _joint(data, at, in_array)):
            return None
        stop = min(at + self._reach, len(data))
        if offset >= self._damaged_until:
            values, span, is_before_damage = _sound_values(data, at, stop, joint)
            if not is_before_damage:
                self._not_before = offset if values else offset + stop - at
                return self._run(values, span, []) if values else None
            self._damaged_until = offset + stop - at
        return self._take_damaged(stop, joint)

    def _take_damaged(self, stop: int, joint: _Joint) -> Run | None:
        """Goes on past each bad object whose end is plain. The others are left to the scanner."""
        data, gap, lead = self._scanner.data, joint.gap, joint.gap + joint.opening
        start = end = at = self._scanner.at
        values: list[Any] = []
        suspects, is_even = [], gap.count(b"\n") == 1
        while True:
            ahead = data.find(lead, at + _STRIDE, stop)
            sound, span, is_before_damage = _sound_values(
                data, at, stop if ahead < 0 else ahead + len(lead), joint
            )
            if sound:
                values += sound
                is_even = is_even and gap.join(sound) == span
                end = at + len(span)
                if not data.startswith(gap, end):
                    break
                at = end + len(gap)
                if not is_before_damage:
                    continue
            if not (damaged := damaged_object(data, at, stop)):
                break
            suspects.append(len(values))
            values.append(data[at : damaged[0]].rstrip(SPACE))
            end = at + len(values[-1])
            if damaged[1] is None and not data.startswith(gap, end):
                break
            at = damaged[1] or end + len(gap)
        return self._run(values, data[start:end], suspects, is_even) if values else None

    def _run(self, buffers: list[Any], span: bytes, suspects: list[int], is_even: bool = False) -> Run:
        """`is_even`: a line ends between each two values."""
        scanner, line, values = self._scanner, self._scanner.line, Views(buffers)
        scanner.advance(scanner.at + len(span))
        if not_utf8(span):
            suspects = sorted({*suspects, *compress(count(), map(not_utf8, values))})
        if is_even and scanner.line - line == len(values) - 1:
            return Run(values, range(line, scanner.line + 1), suspects)
        return Run(values, _lines(span, values, line, scanner.line), suspects)


def _joint(data: bytes, at: int, in_array: bool) -> _Joint | None:
    before = data[max(at - 80, 0) : at]
    gap = before[len(before.rstrip().removesuffix(b",")) :]
    opening = _OPENING.match(data, at)
    if opening is None or gap.startswith(b",") != in_array or not (in_array or data[at] == ord("{")):
        return None
    return _Joint(gap, opening[0], in_array)


def _sound_values(data: bytes, at: int, stop: int, joint: _Joint) -> tuple[list[Any], bytes, bool]:
    """Those from `at` on that a joint follows before `stop`; their span; and whether damage cut it short."""
    gap, opening, in_array = joint
    is_before_damage = False
    for _ in range(_GUESSES):
        cut = data.rfind(gap + opening, at + 1, stop)
        if cut < 0 and (cut := data.rfind(gap + opening[:1], at + 1, stop)) < 0:
            break
        span = data[at:cut].rstrip(SPACE)
        try:
            values = elements_of(b"[%b]" % span) if in_array else values_of(span)
        except REJECTED as error:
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
