import pickle

from hypothesis import given
from hypothesis import strategies as st

from replay_console.core.batch import Batch
from replay_console.core.batch.views import Lines, Views, thinned
from replay_console.core.outputs.nats.frames import Framer


@given(st.sets(st.integers(0, 9)), st.sampled_from([range(5, 15), range(1, 31, 3), list(range(10))]))
def test_a_thinned_column_acts_as_the_plain_list(gaps, column):
    expected = [value for index, value in enumerate(column) if index not in gaps]
    rest = thinned(column, sorted(gaps))
    assert [rest[index] for index in range(-len(rest), len(rest))] == expected * 2
    assert (list(rest), rest[1:4]) == (expected, expected[1:4])


def test_views_give_bytes_however_they_are_looked_at():
    views = Views([memoryview(b"abc")[index : index + 1] for index in range(3)])
    looks = [list(views), [views[0], *views[1:]], pickle.loads(pickle.dumps(views))]
    assert looks == [[b"a", b"b", b"c"]] * 3
    assert {type(value) for look in looks for value in look} == {bytes}
    assert list(thinned(views, [1])) == [b"a", b"c"]


@given(
    st.lists(st.sampled_from([b"a", b"%b", b"100%d"]), min_size=1, max_size=5), st.sets(st.integers(0, 199))
)
def test_lines_thin_and_frame_as_the_plain_list_does(some, gaps):
    lines = (some * 200)[:192]
    gaps = sorted(gap for gap in gaps if 0 < gap < len(lines))
    expected = [line for index, line in enumerate(lines) if index not in gaps]
    rest = thinned(Lines(b"\n".join(lines) + b"\n", list(map(len, lines))), gaps)
    assert list(rest) == [rest[index] for index in range(len(rest))] == expected
    frame = Framer(b"100%.s").publish_and_ping
    assert frame(Batch(payloads=rest)) == frame(Batch(payloads=expected))
