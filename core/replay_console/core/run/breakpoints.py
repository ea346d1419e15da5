"""Finds the messages before which a run pauses by itself. Record numbers count from 0 here."""

from bisect import bisect_right
from collections.abc import Iterable

from replay_console.core.batch import Batch


class Breakpoints:
    """If a marked record makes no message of its own, the run pauses before the next message."""

    def __init__(self) -> None:
        self._marked: list[int] = []
        self._once: int | None = None  # from "play to here"
        self._reached: int | None = None  # the record last sent or paused before; None after a jump
        self._found: tuple[Batch, int] | None = None  # the answer of `next_row`, while it holds

    def mark(self, numbers: Iterable[int]) -> None:
        self._marked, self._found = sorted(numbers), None

    def mark_once(self, number: int) -> None:
        self._once, self._found = number, None

    def jumped(self) -> None:
        self._reached = self._found = None

    def reached(self, number: int) -> None:
        self._reached = number

    def paused_before(self, number: int) -> None:
        self._reached, self._once, self._found = number, None, None

    def next_row(self, batch: Batch, start: int) -> int:
        """The first row from `start` on to pause before; the batch's length if there is none."""
        if self._found is None or self._found[0] is not batch or self._found[1] < start:
            self._found = batch, self._search(batch, start)
        return self._found[1]

    def _search(self, batch: Batch, start: int) -> int:
        previous = batch.number(start) - 1 if self._reached is None else self._reached
        at = bisect_right(self._marked, previous)
        ahead = self._marked[at : at + 1] + ([] if self._once is None else [self._once])
        if ahead or batch.pauses:
            nearest = min(ahead, default=float("inf"))
            for row in range(start, len(batch)):
                number = batch.number(row)
                if number >= nearest or (batch.pauses and batch.pauses[row] and number != previous):
                    return row
                previous = number
        return len(batch)
