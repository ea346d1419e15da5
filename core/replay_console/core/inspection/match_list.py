"""A search's matches, kept in a file so that memory stays flat and another process can read them."""

import os
import struct
from array import array
from bisect import bisect_left
from collections.abc import Sequence
from functools import partial
from io import BytesIO
from typing import BinaryIO

from replay_console.core.batch import Batch
from replay_console.core.cursor import NO_TIME

_ENTRY = struct.Struct("=qq")  # the record's number from 1, and its time
_LATEST = 2**63 - 1


def entries(batch: Batch, rows: Sequence[int]) -> bytes:
    """What to append to the file for these rows."""
    numbers, times = batch.numbers or (), batch.times
    found = [NO_TIME] * (2 * len(rows))
    found[::2] = [numbers[row] + 1 for row in rows]
    if times is not None:
        found[1::2] = [times[row] for row in rows]
    try:
        return array("q", found).tobytes()
    except OverflowError:
        return array("q", [min(max(value, NO_TIME), _LATEST) for value in found]).tobytes()


class MatchList:
    """The numbers of the matching records, from 1. The file may still be growing, or not yet exist."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._path = path

    def __len__(self) -> int:
        try:
            return os.stat(self._path).st_size // _ENTRY.size
        except FileNotFoundError:
            return 0

    def _open(self) -> BinaryIO:
        try:
            return open(self._path, "rb")
        except FileNotFoundError:
            return BytesIO()

    def __getitem__(self, places: slice) -> list[int]:
        start, stop, step = places.indices(len(self))
        with self._open() as file:
            return [number for number, _ in _read(file, start, stop)][::step]

    def rank(self, n: int) -> int:
        """How many matches come before record `n`."""
        with self._open() as file:
            return bisect_left(range(file.seek(0, os.SEEK_END) // _ENTRY.size), n, key=partial(_number, file))

    def after(self, n: int) -> int | None:
        place = self.rank(n + 1)
        return next(iter(self[place : place + 1]), None)

    def before(self, n: int) -> int | None:
        place = self.rank(n)
        return self[place - 1 : place][0] if place else None

    def marks(self, first: int, last: int, most: int) -> list[tuple[int, int | None]]:
        """The number and time of the first match in each of `most` equal stretches of these records."""
        marks: list[tuple[int, int | None]] = []
        place, end, step = self.rank(first), self.rank(last + 1), max(-((first - last - 1) // most), 1)
        with self._open() as file:
            while place < end:
                number, time = _read(file, place, place + 1)[0]
                marks.append((number, None if time == NO_TIME else time))
                beyond = number + step - (number - first) % step
                stop = min(place + step, end)
                place = bisect_left(range(end), beyond, place + 1, stop, key=partial(_number, file))
        return marks


def _read(file: BinaryIO, start: int, stop: int) -> list[tuple[int, int]]:
    file.seek(start * _ENTRY.size)
    return list(_ENTRY.iter_unpack(file.read(max(stop - start, 0) * _ENTRY.size)))


def _number(file: BinaryIO, place: int) -> int:
    return _read(file, place, place + 1)[0][0]
