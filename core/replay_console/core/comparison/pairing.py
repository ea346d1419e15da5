"""Pairs the equal items of two arrays of digests, in any order or keeping the order of both.

A pairing is an array with an entry for each item of the first side: its partner's index, or NONE.
"""

from array import array
from bisect import bisect_left
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Digests = NDArray[np.int64]
Pairing = NDArray[np.int32]
Flags = NDArray[np.bool_]
Indexes = NDArray[np.intp]

NONE = -1
_SHARES = 16  # digests are sorted a share at a time, which needs far less memory
_STRETCH = 4096  # the most items of each side that are aligned exactly at once


class Equals(NamedTuple):
    pairing: Pairing
    repeated_first: Flags  # items that the other side has too, and that one side has more than once
    repeated_second: Flags


def pair_in_any_order(first: Digests, second: Digests, so_far: Pairing | None = None) -> Equals:
    """Pairs the nth occurrence of a digest with its nth on the other side. Adds to `so_far`, in place."""
    pairing = np.full(len(first), NONE, np.int32) if so_far is None else so_far
    found = Equals(pairing, np.zeros(len(first), np.bool_), np.zeros(len(second), np.bool_))
    free_first, free_second = pairing == NONE, unpaired(pairing, len(second))
    for share in range(_SHARES):
        rows_first, sorted_first = _sorted_share(first, free_first, share)
        rows_second, sorted_second = _sorted_share(second, free_second, share)
        own_start, own_count = _find(sorted_first, sorted_first)
        start, count = _find(sorted_first, sorted_second)
        occurrence = np.arange(len(rows_first)) - own_start
        has_partner = occurrence < count
        pairing[rows_first[has_partner]] = rows_second[(start + occurrence)[has_partner]]
        is_repeated = own_count * count > 1
        found.repeated_first[rows_first[is_repeated]] = True
        found.repeated_second[rows_second[_find(sorted_second, sorted_first[is_repeated])[1] > 0]] = True
    return found


def pair_in_order(first: Digests, second: Digests) -> Pairing:
    """Pairs as many items as it can without crossing two pairs."""
    pairing, repeated_first, repeated_second = pair_in_any_order(first, second)
    partners = pairing[pairing != NONE]
    if (partners[1:] > partners[:-1]).all():
        return pairing
    is_unique = (pairing != NONE) & ~repeated_first
    if len(partners) > _STRETCH and 2 * np.count_nonzero(is_unique) >= len(partners):
        # Items that occur once are enough to align long inputs, and cut the others into short gaps.
        del partners
        pairing[repeated_first] = NONE
        _keep_longest_rise(pairing)
    else:
        repeated_first |= is_unique
        repeated_second[pairing[is_unique]] = True
        pairing[:] = NONE
    _pair_within_gaps(first, second, pairing, np.flatnonzero(repeated_first), np.flatnonzero(repeated_second))
    return pairing


def unpaired(pairing: Pairing, count: int) -> Flags:
    """Which of the second side's `count` items have no partner."""
    is_free = np.ones(count + 1, np.bool_)
    is_free[pairing] = False  # NONE lands on the spare last entry
    return is_free[:-1]


def gap_numbers(pairing: Pairing, rows_first: Indexes, rows_second: Indexes) -> tuple[Indexes, Indexes]:
    """How many pairs precede each of these unpaired items. The pairs must not cross."""
    is_paired = pairing != NONE
    gaps_first = np.cumsum(is_paired, dtype=np.int32)[rows_first].astype(np.intp)
    return gaps_first, np.searchsorted(pairing[is_paired], rows_second.astype(np.int32))


def _sorted_share(digests: Digests, is_free: Flags, share: int) -> tuple[Indexes, Digests]:
    rows = np.flatnonzero(is_free & (digests.view(np.uint8)[::8] % _SHARES == share))
    rows = rows[np.argsort(digests[rows], kind="stable")]
    return rows, digests[rows]


def _find(wanted: Digests, ascending: Digests) -> tuple[Indexes, Indexes]:
    """Where each wanted digest first stands, and how often."""
    start = np.searchsorted(ascending, wanted)
    return start, np.searchsorted(ascending, wanted, side="right") - start


def _keep_longest_rise(pairing: Pairing) -> None:
    """Undo as few pairs as possible, so that the partners of the rest ascend."""
    lowest_ends, end_rows = array("i"), array("i")  # for each length of a rising run
    previous = array("i", [NONE]) * len(pairing)
    for row, partner in enumerate(memoryview(pairing)):  # type: ignore[arg-type]
        if partner == NONE:
            continue
        length = bisect_left(lowest_ends, partner)
        previous[row] = end_rows[length - 1] if length else NONE
        if length == len(lowest_ends):
            lowest_ends.append(partner)
            end_rows.append(row)
        else:
            lowest_ends[length], end_rows[length] = partner, row
    is_undone, row = np.ones(len(pairing), np.bool_), end_rows[-1]
    while row != NONE:
        is_undone[row], row = False, previous[row]
    pairing[is_undone] = NONE


def _pair_within_gaps(
    first: Digests,
    second: Digests,
    pairing: Pairing,
    rows_first: Indexes,
    rows_second: Indexes,
) -> None:
    gaps_first, gaps_second = gap_numbers(pairing, rows_first, rows_second)
    # With its gap's number added, a digest is equal only to those in the same gap.
    left, right = first[rows_first] + gaps_first, second[rows_second] + gaps_second
    inner = pair_in_any_order(left, right).pairing
    paired = np.flatnonzero(inner != NONE)
    for gap in np.unique(gaps_first[paired[1:][np.diff(inner[paired]) < 0]]):  # where two pairs cross
        start, stop = np.searchsorted(gaps_first, [gap, gap + 1])
        other_start, other_stop = np.searchsorted(gaps_second, [gap, gap + 1])
        aligned = _align(left[start:stop], right[other_start:other_stop])
        inner[start:stop] = np.where(aligned == NONE, NONE, aligned + other_start)
    pairing[rows_first[inner != NONE]] = rows_second[inner[inner != NONE]]


def _align(first: Digests, second: Digests) -> Pairing:
    """A stretch at a time. Half of each is kept, since its last items may have partners beyond it."""
    pairing = np.full(len(first), NONE, np.int32)
    at = other_at = 0
    while at < len(first) and other_at < len(second):
        left, right = first[at : at + _STRETCH].tolist(), second[other_at : other_at + _STRETCH].tolist()
        pairs = _longest_common(left, right)
        if at + _STRETCH < len(first) or other_at + _STRETCH < len(second):
            pairs = pairs[: len(pairs) // 2 + 1]
        for row, other_row in pairs:
            pairing[at + row] = other_at + other_row
        row, other_row = pairs[-1] if pairs else (_STRETCH // 2, _STRETCH // 2)
        at, other_at = at + row + 1, other_at + other_row + 1
    return pairing


def _longest_common(first: list[int], second: list[int]) -> list[tuple[int, int]]:
    """The usual table of common lengths, built from the ends. A row is an integer with a bit for each cell.

    A clear bit marks an item of `second` that makes the common length one greater.
    """
    places: dict[int, int] = {}
    for at, item in enumerate(reversed(second)):
        places[item] = places.get(item, 0) | 1 << at
    rows = [full := (1 << len(second)) - 1]
    for item in reversed(first):
        matches = rows[-1] & places.get(item, 0)
        rows.append(((rows[-1] + matches) | (rows[-1] - matches)) & full)
    pairs, at, other_at = [], 0, 0
    while at < len(first) and other_at < len(second):
        if first[at] == second[other_at]:
            pairs.append((at, other_at))
            at, other_at = at + 1, other_at + 1
        elif rows[len(first) - at] >> (len(second) - other_at - 1) & 1:
            other_at += 1
        else:
            at += 1
    return pairs
