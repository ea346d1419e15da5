"""Columns that put off their work, since most of their values are never looked at."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import accumulate, pairwise, repeat
from operator import concat
from typing import Any, cast, overload

_STRIDE = 64  # lines from one known offset to the next


class Views(Sequence[bytes]):
    """Payloads that still lie in the block that they were read from."""

    def __init__(self, buffers: list[Any], lines: bytes | None = None) -> None:
        self.buffers = buffers
        self.lines = lines  # the block itself, if it holds just these, one on each line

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


class Lines(Sequence[bytes]):
    """Payloads that are still one block, each followed by LF."""

    def __init__(self, data: bytes, sizes: list[int]) -> None:
        self.data = data
        self.sizes = sizes

    def __len__(self) -> int:
        return len(self.sizes)

    @overload
    def __getitem__(self, index: int) -> bytes: ...
    @overload
    def __getitem__(self, index: slice) -> list[bytes]: ...
    def __getitem__(self, index: int | slice) -> bytes | list[bytes]:
        if isinstance(index, slice):
            return self._copies[index]
        start = self._start(range(len(self))[index])
        return self.data[start : start + self.sizes[index]]

    def __iter__(self) -> Iterator[bytes]:
        return iter(self._copies)

    def without(self, gaps: list[int]) -> "Lines":
        whole = memoryview(self.data)
        kept = (whole[self._start(a + 1) : self._start(b)] for a, b in pairwise([-1, *gaps, len(self)]))
        return Lines(b"".join(kept), _deleting(self.sizes[:], gaps))

    def _start(self, index: int) -> int:
        stride, rest = divmod(index, _STRIDE)
        return self._sums[stride] + sum(self.sizes[index - rest : index]) + index

    @cached_property
    def _sums(self) -> list[int]:
        strides = (sum(self.sizes[at : at + _STRIDE]) for at in range(0, len(self), _STRIDE))
        return list(accumulate(strides, initial=0))

    @cached_property
    def _copies(self) -> list[bytes]:
        return self.data.split(b"\n")[:-1]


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
    if isinstance(column, Lines):
        return column.without(gaps)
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
