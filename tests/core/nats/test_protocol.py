from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from replay_console.core.nats.protocol import Parser, ServerMessage

MESSAGES = st.tuples(
    st.sampled_from([b"1", b"2.0", b"2.1", b"12"]),
    st.builds(
        ServerMessage,
        st.sampled_from([b"a", b"a.b", b"MSG", b"12", "é".encode()]),
        st.sampled_from([b"", b"_INBOX.1", b"7"]),
        st.sampled_from([b"", b"NATS/1.0\r\nA: 1\r\n\r\n", b"NATS/1.0 503\r\n\r\n"]),
        st.lists(st.sampled_from([b"x", b"\r\n", b"PING", b"MSG a 0 1", b"\xff"]), max_size=5).map(b"".join),
    ),
)
LINES = st.sampled_from([b"PING", b"PONG", b"-ERR 'x y'", b"INFO {}"])


def frame(item):
    if isinstance(item, bytes):
        return item + b"\r\n"
    sid, (subject, reply, headers, payload) = item
    sizes = [len(headers)] * bool(headers) + [len(headers + payload)]
    words = [b"HMSG" if headers else b"MSG", subject, sid, reply, *(b"%d" % size for size in sizes)]
    return b" ".join(filter(None, words)) + b"\r\n" + headers + payload + b"\r\n"


@given(st.lists(MESSAGES | LINES), st.lists(st.integers(0, 300)), st.booleans())
def test_operations_keep_their_order_wherever_the_bytes_are_cut(items, cuts, reads_in_bulk):
    data, parser, found = b"".join(map(frame, items)), Parser(), []

    def read_a_pong(data, at):
        if not data.startswith(b"PONG\r\n", at):
            return at
        found.append(b"PONG")
        return at + 6

    parser.read_in_bulk = read_a_pong if reads_in_bulk else None
    for start, stop in pairwise([0, *sorted(cuts), None]):
        for item in parser.feed(data[start:stop]):
            found += [item] if isinstance(item, bytes) else [(item[0], message) for message in item[1]]
    assert found == [item if isinstance(item, bytes) else (item[0].split(b".")[0], item[1]) for item in items]
