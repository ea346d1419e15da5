"""Columns of payloads that are copied out of their block only when they are looked at."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, reduce
from io import BytesIO
from itertools import accumulate, repeat
from operator import concat, iadd, itemgetter
from typing import Any, cast, overload


class Views(Sequence[bytes]):
    def __init__(self, buffers: list[Any]) -> None:
        self.buffers = buffers
        self._copies: list[bytes] | None = None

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
        if self._copies is None:  # `concat` is quicker than bytes()
            self._copies = cast("list[bytes]", list(map(concat, repeat(b""), self.buffers)))
        return iter(self._copies)

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)


class UnparsedLines(Sequence[bytes]):
    """Lines that a reader has only counted, for a search that may never look at them."""

    def __init__(self, lines: bytes, count: int) -> None:
        self.lines = lines  # each is followed by LF
        self.matching: Sequence[int] = ()  # the search sets it; only these rows get their exact times
        self._count = count
        self._offsets = {count - 1: len(lines) - 1}

    def note_offsets(self, offsets: dict[int, int]) -> None:
        """By index, any offset in that line. It can then be looked at without splitting the block."""
        self._offsets |= offsets

    def pick(self, indexes: Sequence[int]) -> list[bytes]:
        lines, offsets = self.lines, list(map(self._offsets.get, indexes))
        if None in offsets or len(offsets) > self._count // 3:
            return list(map(self._split.__getitem__, indexes))
        return [lines[lines.rfind(b"\n", 0, at) + 1 : lines.find(b"\n", at)] for at in offsets]

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, index: Any) -> Any:
        return self._split[index] if isinstance(index, slice) else self.pick([index])[0]

    def __iter__(self) -> Iterator[bytes]:
        return iter(self._split)

    @cached_property
    def _split(self) -> list[bytes]:
        return list(map(bytes.removesuffix, BytesIO(self.lines), repeat(b"\n")))


def picked(column: Sequence[Any], rows: Sequence[int]) -> list[Any]:
    if isinstance(column, UnparsedLines):
        return column.pick(rows)
    if isinstance(column, Joined):
        column = column.whole
    return list(itemgetter(*rows)(column)) if len(rows) > 1 else [column[row] for row in rows]


def without_rows(column: Sequence[Any], indexes: list[int]) -> Sequence[Any]:
    """`indexes` are ascending."""
    rest = list(buffers(column))
    for index in reversed(indexes):
        del rest[index]
    return Views(rest) if isinstance(column, Views) else rest


class Computed(Sequence[Any]):
    """The value of a function for each key, computed whenever it is asked for."""

    def __init__(self, function: Callable[[int], Any], keys: Sequence[int]) -> None:
        self._function = function
        self._keys = keys

    def __len__(self) -> int:
        return len(self._keys)

    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            return Computed(self._function, self._keys[index])
        return self._function(self._keys[index])

    def __iter__(self) -> Iterator[Any]:
        return map(self._function, self._keys)

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)


class Picked(Computed):
    """These rows of a column, which are looked up only when they are asked for."""

    def __init__(self, column: Sequence[Any], rows: Sequence[int]) -> None:
        super().__init__(column.__getitem__, rows)
        self._column = column

    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            return Picked(self._column, self._keys[index])
        return self._column[self._keys[index]]

    def __iter__(self) -> Iterator[Any]:
        return iter(picked(self._column, self._keys))


class Joined(Sequence[Any]):
    """Columns end to end. They are copied only if many rows are asked for."""

    def __init__(self, columns: Iterable[Sequence[Any]]) -> None:
        self._columns = list(columns)
        self._starts = list(accumulate(map(len, self._columns), initial=0))

    def __len__(self) -> int:
        return self._starts[-1]

    def __getitem__(self, index: Any) -> Any:
        at = bisect_right(self._starts, index) - 1
        return self._columns[at][index - self._starts[at]]

    @cached_property
    def whole(self) -> list[Any]:
        return reduce(iadd, self._columns, [])


def buffers(payloads: Sequence[bytes]) -> Sequence[bytes]:
    """The payloads with no copy made. They are good for joining and decoding, and for nothing else."""
    return payloads.buffers if isinstance(payloads, Views) else payloads
