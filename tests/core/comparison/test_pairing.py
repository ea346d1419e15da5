import random
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from replay_console.core.comparison import pairing
from replay_console.core.comparison.pairing import NONE, pair_in_any_order, pair_in_order

items = st.lists(st.integers(0, 6), max_size=25)


def digests(values):
    return np.array([hash((value, 1)) for value in values], np.int64)


def pairs_of(found, first, second):
    pairs = [(row, partner) for row, partner in enumerate(found.tolist()) if partner != NONE]
    assert all(first[row] == second[partner] for row, partner in pairs)
    assert len({partner for _, partner in pairs}) == len(pairs)
    return pairs


def in_order(first, second):
    pairs = pairs_of(pair_in_order(digests(first), digests(second)), first, second)
    assert pairs == sorted(pairs, key=lambda pair: pair[1])
    return len(pairs)


def longest_common(first, second):
    row = [0] * (len(second) + 1)
    for item in first:
        above, row = row, [0]
        for at, other in enumerate(second):
            row.append(above[at] + 1 if item == other else max(above[at + 1], row[at]))
    return row[-1]


@given(items, items)
def test_in_any_order_every_shared_item_is_paired(first, second):
    found = pair_in_any_order(digests(first), digests(second)).pairing
    assert len(pairs_of(found, first, second)) == (Counter(first) & Counter(second)).total()


@given(items, items)
def test_in_order_the_pairs_are_as_many_as_can_be(first, second):
    assert in_order(first, second) == longest_common(first, second)


@given(items, items)
def test_pairs_never_cross_however_short_the_stretches(first, second):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(pairing, "_STRETCH", 4)
        assert in_order(first, second) <= longest_common(first, second)


def test_a_long_missing_run_among_heartbeats_shifts_nothing():
    whole = [n if n % 4 else -2 - n % 3 for n in range(60_000)]
    assert in_order(whole, kept := whole[:1000] + whole[41_001:]) == len(kept)


def test_scattered_losses_among_few_kinds_of_message_shift_nothing():
    draw = random.Random(1)
    whole = [draw.randrange(3) for _ in range(30_000)]
    assert in_order(whole, kept := [one for one in whole if draw.random() > 0.01]) == len(kept)


def test_one_item_that_moved_far_is_the_only_one_left_out():
    whole = list(range(20_000))
    assert in_order(whole, whole[1:] + whole[:1]) == len(whole) - 1
