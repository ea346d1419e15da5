"""A search's matches, kept in a file so that memory stays flat and another process can read them."""

import os
import struct
from array import array
from bisect import bisect_left
from collections.abc import Sequence
from contextlib import suppress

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

    def __getitem__(self, places: slice) -> list[int]:
        start, stop, step = places.indices(len(self))
        with _Entries(self._path) as found:
            return [number for number, _ in found.read(start, stop)][::step]

    def rank(self, n: int) -> int:
        """How many matches come before record `n`."""
        with _Entries(self._path) as found:
            return bisect_left(range(len(self)), n, key=found.number)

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
        with _Entries(self._path) as found:
            while place < end:
                number, time = found.read(place, place + 1)[0]
                marks.append((number, None if time == NO_TIME else time))
                beyond = number + step - (number - first) % step
                place = bisect_left(range(end), beyond, place + 1, min(place + step, end), key=found.number)
        return marks


class _Entries:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._file = None
        with suppress(FileNotFoundError):
            self._file = open(path, "rb")  # noqa: SIM115

    def __enter__(self) -> "_Entries":
        return self

    def __exit__(self, *_: object) -> None:
        if self._file is not None:
            self._file.close()

    def read(self, start: int, stop: int) -> list[tuple[int, int]]:
        if self._file is None or stop <= start:
            return []
        self._file.seek(start * _ENTRY.size)
        return list(_ENTRY.iter_unpack(self._file.read((stop - start) * _ENTRY.size)))

    def number(self, place: int) -> int:
        return self.read(place, place + 1)[0][0]
