import pickle
import random
from functools import partial
from itertools import accumulate

import pytest

from replay_console.core.batch.times import Ascending, in_order, latest_so_far
from replay_console.core.cursor import NO_TIME


@pytest.mark.parametrize("column", [list, partial(Ascending, "q")])
@pytest.mark.parametrize("size", [0, 1, 300])
def test_runs_are_ordered_as_by_a_stable_sort(size, column):
    rng = random.Random(size)
    runs = [sorted(2**62 - rng.randrange(50) for _ in range(size)) for _ in range(3)] + [[NO_TIME] * size]
    whole = [time for run in runs for time in run]
    order, times = in_order([Ascending("q", runs[0]), *map(column, runs[1:])])
    assert order == sorted(range(len(whole)), key=whole.__getitem__)
    assert list(times) == sorted(whole)


@pytest.mark.parametrize("rows", [slice(None), slice(1, None, 2), slice(None, None, -1), slice(0)])
@pytest.mark.parametrize("before", [0, 4])
def test_any_part_of_ascending_times_gives_the_right_latest(rows, before):
    times = pickle.loads(pickle.dumps(Ascending("q", [1, 3, 3, 5, 8])))[rows]
    expected = list(accumulate([1, 3, 3, 5, 8][rows], max, initial=before))[1:]
    assert list(latest_so_far(times, before)) == expected
