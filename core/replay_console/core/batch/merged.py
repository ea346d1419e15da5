"""A column of a merged batch. Most columns are hardly looked at, so their values are gathered on demand."""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from functools import cache, cached_property
from itertools import accumulate, chain
from operator import itemgetter
from typing import Any


class MergedColumn(Sequence[Any]):
    """The values of `pieces`, put end to end and then taken in `order`."""

    def __init__(self, pieces: list[Sequence[Any]], order: Sequence[int]) -> None:
        self._pieces = pieces
        self._order = order
        self._starts = list(accumulate(map(len, pieces), initial=0))
        self._joined: Callable[[], list[Any]] = cache(lambda: list(chain.from_iterable(pieces)))

    def __len__(self) -> int:
        return len(self._order)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            part = object.__new__(MergedColumn)
            part._pieces, part._starts, part._joined = self._pieces, self._starts, self._joined
            part._order = self._order[index]
            return part
        place = self._order[index]
        piece = bisect_right(self._starts, place) - 1
        return self._pieces[piece][place - self._starts[piece]]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.values)

    def count(self, value: Any) -> int:
        return self.values.count(value)

    @cached_property
    def values(self) -> list[Any]:
        return list(itemgetter(*self._order)(self._joined())) if len(self) > 1 else [self[0]] if self else []

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (self.values,)
