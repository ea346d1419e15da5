"""Columns that put off their work, since most of their values are never looked at."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import repeat
from operator import concat
from typing import Any, cast, overload


class Views(Sequence[bytes]):
    """Payloads that still lie in the block that they were read from."""

    def __init__(self, buffers: list[Any]) -> None:
        self.buffers = buffers

    def __len__(self) -> int:
        return len(self.buffers)

    @overload
    def __getitem__(self, index: int) -> bytes: ...
    @overload
    def __getitem__(self, index: slice) -> "Views": ...
    def __getitem__(self, index: int | slice) -> "bytes | Views":
        if isinstance(index, slice):
            return Views(self.buffers[index])
        return bytes(self.buffers[index])

    def __iter__(self) -> Iterator[bytes]:
        return iter(self._copies)

    @cached_property
    def _copies(self) -> list[bytes]:
        return cast("list[bytes]", list(map(concat, repeat(b""), self.buffers)))  # quicker than bytes()

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)


class Gapped(Sequence[int]):
    """A range with a few of its places, `gaps`, left out."""

    def __init__(self, whole: range, gaps: list[int]) -> None:
        self._whole = whole
        self._gaps = gaps
        self._kept_before = [gap - count for count, gap in enumerate(gaps)]

    def __len__(self) -> int:
        return len(self._whole) - len(self._gaps)

    @overload
    def __getitem__(self, index: int) -> int: ...
    @overload
    def __getitem__(self, index: slice) -> list[int]: ...
    def __getitem__(self, index: int | slice) -> int | list[int]:
        if isinstance(index, slice):
            return self._values[index]
        index = range(len(self))[index]
        return self._whole[index + bisect_right(self._kept_before, index)]

    def __iter__(self) -> Iterator[int]:
        return iter(self._values)

    @cached_property
    def _values(self) -> list[int]:
        return _deleting(list(self._whole), self._gaps)


def thinned(column: Sequence[Any], gaps: list[int]) -> Sequence[Any]:
    """Without the rows at these ascending indexes."""
    if isinstance(column, range):
        return Gapped(column, gaps)
    if isinstance(column, Views):
        return Views(_deleting(column.buffers[:], gaps))
    return _deleting(list(column), gaps)


def _deleting(values: list[Any], gaps: list[int]) -> list[Any]:
    for index in reversed(gaps):
        del values[index]
    return values


def buffers(payloads: Sequence[bytes]) -> Sequence[bytes]:
    """The payloads with no copy made. They are good for joining and decoding, and for nothing else."""
    return payloads.buffers if isinstance(payloads, Views) else payloads
