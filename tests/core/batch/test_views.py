import pickle

from replay_console.core.batch.views import Views, without_rows


def test_views_give_bytes_however_they_are_looked_at():
    views = Views([memoryview(b"abc")[index : index + 1] for index in range(3)])
    looks = [list(views), [views[0], *views[1:]], pickle.loads(pickle.dumps(views))]
    assert looks == [[b"a", b"b", b"c"]] * 3
    assert {type(value) for look in looks for value in look} == {bytes}
    assert list(without_rows(views, [1])) == [b"a", b"c"]
