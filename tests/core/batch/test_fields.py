import json

from hypothesis import given
from hypothesis import strategies as st

from replay_console.core.batch.fields import Field

KEYS = st.sampled_from(["a", "b", "0", "a.b", "a.0", "b.a", 'q"'])
VALUES = st.recursive(
    st.none() | st.integers() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=4),
)


def reference(value, path):
    members = {str(at): item for at, item in enumerate(value)} if isinstance(value, list) else value
    if not isinstance(members, dict):
        return b""
    if path in members:
        return json.dumps(members[path]).encode()
    heads = sorted((key for key in members if path.startswith(key + ".")), key=len, reverse=True)
    return next(filter(None, (reference(members[key], path[len(key) + 1 :]) for key in heads)), b"")


@given(st.lists(VALUES, max_size=6), st.lists(KEYS, min_size=1, max_size=2).map(".".join))
def test_agrees_with_a_plain_lookup(values, path):
    payloads = [json.dumps(value).encode() for value in values]
    assert list(Field(path).raw(payloads)) == [reference(value, path) for value in values]


def test_a_key_with_dots_wins_and_odd_records_cost_only_themselves():
    payloads = [b'{"a":{"b":1.10}}', b"oops", b'{"a":{"b":2},"a.b":"x"}', b'{"a":', b'{"a":3}']
    assert list(Field("a.b").raw(payloads)) == [b"1.10", b"", b'"x"', b"", b""]
