import pickle

from hypothesis import given
from hypothesis import strategies as st

from replay_console.core.batch import Batch
from replay_console.core.batch.views import Joined, Picked, SizedLines, Views, without_rows
from replay_console.core.outputs.nats.frames import Framer


def test_views_give_bytes_however_they_are_looked_at():
    views = Views([memoryview(b"abc")[index : index + 1] for index in range(3)])
    looks = [list(views), [views[0], *views[1:]], pickle.loads(pickle.dumps(views))]
    assert looks == [[b"a", b"b", b"c"]] * 3
    assert {type(value) for look in looks for value in look} == {bytes}
    assert list(without_rows(views, [1])) == [b"a", b"c"]


@given(
    st.lists(st.sampled_from([b"a", b"%b", b"100%d"]), min_size=1, max_size=5), st.sets(st.integers(1, 191))
)
def test_sized_lines_lose_rows_and_are_framed_as_a_plain_list_is(some, dropped):
    lines = (some * 200)[:192]
    expected = [line for index, line in enumerate(lines) if index not in dropped]
    rest = without_rows(SizedLines(b"\n".join(lines) + b"\n", list(map(len, lines))), sorted(dropped))
    assert list(rest) == [rest[index] for index in range(len(rest))] == expected
    frame = Framer(b"100%.s").publish_and_ping
    assert frame(Batch(payloads=rest)) == frame(Batch(payloads=expected))


@given(st.lists(st.lists(st.integers(), max_size=4), max_size=4), st.randoms(use_true_random=False))
def test_rows_picked_from_joined_columns_are_those_of_a_plain_list(columns, random):
    whole = [value for column in columns for value in column]
    rows = random.sample(range(len(whole)), len(whole))
    column, expected = Picked(Joined(columns), rows), [whole[row] for row in rows]
    assert [column[row] for row in range(-len(rows), len(rows))] == expected * 2
    assert (list(column), list(column[1:3])) == (expected, expected[1:3])
