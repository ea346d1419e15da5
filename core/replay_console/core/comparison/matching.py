"""Finds the partner of each message, once the two sides have begun to differ."""

from collections.abc import Callable, Iterator

import numpy as np

from replay_console.core.batch import Batch
from replay_console.core.comparison.pairing import (
    NONE,
    Flags,
    Indexes,
    Pairing,
    gap_numbers,
    pair_in_any_order,
    pair_in_order,
    unpaired,
)
from replay_console.core.comparison.rules import Rules
from replay_console.core.comparison.stored import MessageFile

_MOST_TRIED = 50_000  # pairs that are tried for likeness; after them, changed messages pair by position
_LOOK_AHEAD = 200  # messages that are tried as the partner of one


class Matching:
    """`pairing` gives each expected message's partner. Pairs are the same unless marked otherwise."""

    def __init__(self, expected: MessageFile, actual: MessageFile, rules: Rules, unordered: bool) -> None:
        self._expected, self._actual, self._rules = expected, actual, rules
        self._tried = 0
        self.pairing, self.reordered = self._pair_equal(unordered)
        self.changed = self.pairing == NONE
        if rules.key is not None:
            self._pair_by_key()
        elif not unordered:
            self._pair_by_position()
        self.changed &= self.pairing != NONE

    def original_of(self, row: int) -> int | None:
        """An actual message that has a partner, and that this extra one repeats."""
        message = self._actual[row]
        digests = [*self._rules.byte_digests(message), *self._rules.value_digests(message)]
        alike = (self._actual.digests == digests[0]) | (self._actual.digests == digests[1])
        rows = np.flatnonzero(alike & ~unpaired(self.pairing, len(self._actual)))
        return int(rows[0]) if len(rows) else None

    def _pair_equal(self, unordered: bool) -> tuple[Pairing, Flags]:
        """The pairing, and which of its pairs are out of order. Decodes only where the bytes leave doubt."""
        expected, actual, by_value = self._expected, self._actual, self._rules.value_digests
        pairing = pair_in_any_order(expected.digests, actual.digests).pairing
        unequal = pairing == NONE, unpaired(pairing, len(actual))
        expected.digest_again(unequal[0], by_value)
        actual.digest_again(unequal[1], by_value)
        if unordered:
            pair_in_any_order(expected.digests, actual.digests, pairing)
            return pairing, np.zeros(len(expected), np.bool_)
        del pairing
        pairing, reordered = self._pair_equal_in_order()
        if reordered.any() and (self._rules.ignores_fields or unequal[0].any() or unequal[1].any()):
            # Equal messages with two kinds of digest may only seem out of order.
            del pairing
            expected.digest_again(~unequal[0], by_value)
            actual.digest_again(~unequal[1], by_value)
            return self._pair_equal_in_order()
        return pairing, reordered

    def _pair_equal_in_order(self) -> tuple[Pairing, Flags]:
        pairing = pair_in_order(self._expected.digests, self._actual.digests)
        left_out = pairing == NONE
        pair_in_any_order(self._expected.digests, self._actual.digests, pairing)
        return pairing, left_out & (pairing != NONE)

    def _pair_by_key(self) -> None:
        def by_key(batch: Batch) -> Iterator[int]:
            return map(hash, self._rules.keys(batch))

        self._expected.digest_again(self.pairing == NONE, by_key)
        self._actual.digest_again(unpaired(self.pairing, len(self._actual)), by_key)
        pair_in_any_order(self._expected.digests, self._actual.digests, self.pairing)

    def _pair_by_position(self) -> None:
        """Unequal messages that lie between the same two equal ones are taken to be changed."""
        rows = np.flatnonzero(self.pairing == NONE)
        other_rows = np.flatnonzero(unpaired(self.pairing, len(self._actual)))
        gaps, other_gaps = gap_numbers(np.where(self.reordered, NONE, self.pairing), rows, other_rows)
        for gap in np.intersect1d(gaps, other_gaps):
            expected = rows[slice(*np.searchsorted(gaps, [gap, gap + 1]))]
            actual = other_rows[slice(*np.searchsorted(other_gaps, [gap, gap + 1]))]
            if len(expected) > len(actual):
                expected = self._likest(actual, expected, lambda row, other: self._distance(other, row))
            elif len(expected) < len(actual):
                actual = self._likest(expected, actual, self._distance)
            self.pairing[expected] = actual

    def _likest(self, few: Indexes, many: Indexes, distance: Callable[[int, int], int]) -> Indexes:
        """One of `many` for each of `few`, in order, so that a missing message does not shift the rest."""
        skips = np.zeros(len(few), np.intp)
        spare = len(many) - len(few)
        for at, row in enumerate(few):
            if not spare or self._tried > _MOST_TRIED:
                break
            start = len(many) - len(few) - spare + at
            distances = [distance(row, other) for other in many[start : start + min(spare, _LOOK_AHEAD) + 1]]
            skips[at] = distances.index(min(distances))
            spare -= int(skips[at])
        return many[np.arange(len(few)) + np.cumsum(skips)]

    def _distance(self, row: int, other_row: int) -> int:
        self._tried += 1
        return len(self._rules.differences(self._expected[row], self._actual[other_row]))
