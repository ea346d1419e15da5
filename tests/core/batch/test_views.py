import pickle

from hypothesis import given
from hypothesis import strategies as st

from replay_console.core.batch.views import Joined, Picked, Views, without_rows


def test_views_give_bytes_however_they_are_looked_at():
    views = Views([memoryview(b"abc")[index : index + 1] for index in range(3)])
    looks = [list(views), [views[0], *views[1:]], pickle.loads(pickle.dumps(views))]
    assert looks == [[b"a", b"b", b"c"]] * 3
    assert {type(value) for look in looks for value in look} == {bytes}
    assert list(without_rows(views, [1])) == [b"a", b"c"]


@given(st.lists(st.lists(st.integers(), max_size=4), max_size=4), st.randoms(use_true_random=False))
def test_rows_picked_from_joined_columns_are_those_of_a_plain_list(columns, random):
    whole = [value for column in columns for value in column]
    rows = random.sample(range(len(whole)), len(whole))
    column, expected = Picked(Joined(columns), rows), [whole[row] for row in rows]
    assert [column[row] for row in range(-len(rows), len(rows))] == expected * 2
    assert (list(column), list(column[1:3])) == (expected, expected[1:3])
