from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import astuple

from replay_console.core.nats.message_parser import Frames

messages = st.tuples(
    st.sampled_from([b"a", b"a.b", b"MSG", "é".encode()]),
    st.sampled_from([b"", b"_INBOX.1", b"7"]),
    st.sampled_from([b"", b"NATS/1.0\r\nA: 1\r\n\r\n"]),
    st.lists(st.sampled_from([b"x", b"\r\n", b"PING", b"MSG a 0 1", b"\xff"]), max_size=5).map(b"".join),
)


def frame(item):
    if isinstance(item, bytes):
        return item + b"\r\n"
    subject, reply, headers, payload = item
    sizes = [len(headers)] * bool(headers) + [len(headers + payload)]
    words = [b"HMSG" if headers else b"MSG", subject, b"0", reply, *(b"%d" % size for size in sizes)]
    return b" ".join(filter(None, words)) + b"\r\n" + headers + payload + b"\r\n"


@given(st.lists(messages | st.sampled_from([b"PING", b"-ERR 'x y'"])), st.lists(st.integers(0, 300)))
def test_messages_do_not_depend_on_where_the_bytes_are_cut(items, cuts):
    data, frames = b"".join(map(frame, items)), Frames()
    found, others = [], []
    for start, stop in pairwise([0, *sorted(cuts), None]):
        some, lines = frames.feed(data[start:stop])
        found += zip(*astuple(some), strict=True)
        others += lines
    assert found == [item for item in items if isinstance(item, tuple)]
    assert others == [item for item in items if isinstance(item, bytes)]
