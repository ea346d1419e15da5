import json

from hypothesis import given
from hypothesis import strategies as st

from replay_console.core.batch.fields import Field
from replay_console.core.observing.pairing import keys_of


def keys(*documents):
    return keys_of(Field("id"), list(documents))


def test_spelling_does_not_change_a_key():
    assert set(keys(b'{"id":17}', b'{"id":"17"}', b'{"id":17.0}', b'{"id":"\\u00317"}')) == {b"17"}
    assert len(set(keys(b'{"id":{"a":1,"b":2}}', b'{"id": {"b": 2, "a": 1}}'))) == 1
    assert keys(b'{"id":null}', b"{}", b"not JSON", b'{"id":1}') == [b"", b"", b"", b"1"]


@given(st.lists(st.text() | st.integers(-(2**70), 2**70), min_size=1), st.booleans())
def test_a_key_does_not_depend_on_the_messages_around_it(values, is_ascii):
    documents = [json.dumps({"id": value}, ensure_ascii=is_ascii).encode() for value in values]
    assert keys(*documents) == [str(value).encode() for value in values]
