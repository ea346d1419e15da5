"""Reads a block of stamps at once, with numpy. The result equals that of reading them one by one."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from replay_console.core.batch.times import Ascending
from replay_console.core.batch.views import buffers
from replay_console.core.stamps.layouts import PLAYABLE, Layout, Numbers
from replay_console.core.stamps.spellings import LONGEST_STAMP, TO_SHAPE, unescaped
from replay_console.core.stamps.zones import HOUR, Zone
from replay_console.core.system.units import SECOND

_ZERO = ord("0")
_LEAST_FOR_A_SHAPE = 16  # stamps, on average; with fewer, arrays cost more than they save
_MISSING = np.iinfo(np.int64).min

Rows = NDArray[np.uint8]  # one text in each


class NeedsOneByOne(Exception):
    """Some of these stamps depend on the one before them, or are ambiguous."""


def read_block(
    layouts_of: Callable[[bytes], list[Layout]], zone: Zone, texts: Sequence[bytes], near: int | None
) -> Sequence[int | None]:
    """The times, with None for those that are not playable. Raises NeedsOneByOne."""
    times = np.full(len(texts), _MISSING)
    period = 0
    for places, digits in _by_shape(texts):
        layouts = layouts_of(digits.shape.rstrip(b"\n"))
        period = min(filter(None, [period, *(layout.period for layout in layouts)]), default=0)
        if period and near is None:
            raise NeedsOneByOne
        for layout in layouts:
            found = _times(zone, layout, digits, near or 0)
            if len(layouts) > 1:
                earlier = times[places]
                if np.any((earlier != _MISSING) & (found != _MISSING) & (earlier != found)):
                    raise NeedsOneByOne
                found = np.maximum(earlier, found)
            times[places] = found
    is_missing = times == _MISSING
    if period and np.ptp(np.append(times[~is_missing], near or 0) // SECOND) >= period // 2 - 1:
        raise NeedsOneByOne
    if not is_missing[0] and (times[1:] >= times[:-1]).all():
        return Ascending("q", times.tobytes())
    result: list[int | None] = times.tolist()
    for index in np.flatnonzero(is_missing).tolist():
        result[index] = None
    return result


def _by_shape(texts: Sequence[bytes]) -> Iterator[tuple[Any, "_Digits"]]:
    """The texts of each shape, and their places among all."""
    joined, width = _as_lines(texts), len(texts[0]) + 1
    if width <= LONGEST_STAMP and len(joined) == width * len(texts):
        digits = _Digits(np.frombuffer(joined, np.uint8).reshape(-1, width))
        if digits.shape.find(b"\n") == width - 1 and not _needs_unescaping(digits.shape):
            yield slice(None), digits
            return
    if _needs_unescaping(shapes := joined.translate(TO_SHAPE)):
        joined = _as_lines(list(map(unescaped, texts)))
        shapes = joined.translate(TO_SHAPE)
    each = shapes.split(b"\n")[:-1]
    kinds = {shape: kind for kind, shape in enumerate(set(each))}
    if len(each) != len(texts) or len(kinds) * _LEAST_FOR_A_SHAPE > len(texts):
        raise NeedsOneByOne
    kind_of_each = np.fromiter(map(kinds.__getitem__, each), np.intp, len(each))
    characters = np.frombuffer(joined, np.uint8)
    ends = np.flatnonzero(characters == ord("\n"))
    for shape, kind in kinds.items():
        if 0 < len(shape) <= LONGEST_STAMP:
            places = np.flatnonzero(kind_of_each == kind)
            yield places, _Digits(characters[ends[places, None] + np.arange(-len(shape), 0)])


def _as_lines(texts: Sequence[bytes]) -> bytes:
    return b"\n".join(buffers(texts)) + b"\n"


def _needs_unescaping(shapes: bytes) -> bool:
    return b"\\" in shapes or any(letter in shapes and b"0" + letter in shapes for letter in (b"e", b"E"))


class _Digits:
    """Reads the number at one place in every row. If all are equal, as dates mostly are, it gives an int."""

    def __init__(self, rows: Rows) -> None:
        self._columns = np.ascontiguousarray(rows.T)
        self._least, self._most = (pick(self._columns, axis=1).tobytes() for pick in (np.min, np.max))
        shape = self._least.translate(TO_SHAPE)
        self.shape = shape if shape == self._most.translate(TO_SHAPE) else b""  # empty if the rows differ

    def __call__(self, place: slice) -> Numbers:
        if self._least[place] == self._most[place]:
            if len(self._least[place]) > 18:
                raise NeedsOneByOne
            return int(self._least[place] or 0)
        if place.stop - place.start > 18:
            raise NeedsOneByOne
        number: Numbers = 0
        for at in range(place.start, place.stop):
            is_same = self._least[at] == self._most[at]
            digit = max(self._least[at] - _ZERO, 0) if is_same else self._columns[at].astype(np.int64) - _ZERO
            number = number * 10 + digit
        return number


def _times(zone: Zone, layout: Layout, digits: _Digits, near: int) -> Numbers:
    whole, nanoseconds, is_valid = layout.read(digits, near // SECOND)
    if layout.period and not np.all(is_valid):  # it may be 29 February of a neighbouring year
        raise NeedsOneByOne
    whole = np.atleast_1d(whole) * is_valid
    if layout.is_local:
        whole = whole - _offsets(layout.zone or zone, whole // HOUR)
    is_valid = is_valid & (whole >= PLAYABLE.start) & (whole < PLAYABLE.stop)
    return np.where(is_valid, whole * SECOND + nanoseconds, _MISSING)


def _offsets(zone: Zone, wall_hours: NDArray[np.int64]) -> Numbers:
    if zone.is_fixed or wall_hours.min() == wall_hours.max():
        hours, places = wall_hours[:1], np.zeros(1, np.intp)
    else:
        hours, places = np.unique(wall_hours, return_inverse=True)
    offsets = list(map(zone.steady_offset, hours.tolist()))
    if None in offsets:
        raise NeedsOneByOne
    return np.array(offsets)[places]
