"""Columns of times that are in order, as those of most archives are, and that no step need check again."""

from array import array
from collections.abc import Sequence
from functools import reduce
from itertools import accumulate
from operator import iadd
from typing import Any, cast

from replay_console.core.batch.views import picked


class Ascending(array):  # type: ignore[type-arg]  # Python 3.11 cannot subscript it
    """64-bit times, none earlier than the one before it."""

    def __getitem__(self, index: Any) -> Any:
        found = super().__getitem__(index)
        return Ascending("q", found) if isinstance(index, slice) and (index.step or 1) > 0 else found


def latest_so_far(times: Sequence[int], before: int) -> Sequence[int]:
    """For each time, the latest up to it, counting from `before`."""
    if not times or (times[0] >= before and (isinstance(times, Ascending) or times == sorted(times))):
        return times
    return list(accumulate(times, max, initial=before))[1:]


def in_order(runs: Sequence[Sequence[int]]) -> tuple[list[int], Sequence[int]]:
    """For runs of times that stand end to end: their places from the earliest on, and the times there."""
    if set(map(type, runs)) != {Ascending}:  # other times may not fit in 64 bits
        times: list[int] = reduce(iadd, runs, [])
        order = sorted(range(len(times)), key=times.__getitem__)
        return order, picked(times, order)
    import numpy as np

    joined = np.frombuffer(b"".join(cast("Sequence[Ascending]", runs)), np.int64)
    places = joined.argsort(kind="stable")
    return places.tolist(), Ascending("q", joined[places].tobytes())
