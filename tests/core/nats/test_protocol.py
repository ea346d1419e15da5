from hypothesis import given
from hypothesis import strategies as st

from replay_console.core.nats.protocol import Inbound, Message

PAYLOADS = st.binary(max_size=20) | st.sampled_from([b"PONG\r\n", b"\r\n-ERR 'x'\r\n", b"MSG a 1 0\r\n\r\n"])
MESSAGES = st.builds(
    Message,
    st.sampled_from([b"a", b"a.1", b"12"]),
    st.sampled_from([None, b"r.1", b"7"]),
    st.sampled_from([b"", b"NATS/1.0 503\r\n\r\n"]),
    PAYLOADS,
)
LINES = {"pong": b"PONG\r\n", "ping": b"PING\r\n", "No Way": b"-ERR 'No Way'\r\n", None: b"INFO {}\r\n"}


class Listener(Inbound):
    def __init__(self):
        self.heard = []
        self.on_message = self.on_error = self.heard.append

    def on_pong(self):
        self.heard.append("pong")

    def write(self, frames):
        assert frames == b"PONG\r\n"
        self.heard.append("ping")


def spelled(operation):
    if not isinstance(operation, Message):
        return LINES[operation]
    subject, reply, headers, payload = operation
    words = [b"HMSG" if headers else b"MSG", subject, b"1", reply, headers and b"%d" % len(headers)]
    return b" ".join(filter(None, words)) + b" %d\r\n%b\r\n" % (len(headers + payload), headers + payload)


@given(st.lists(MESSAGES | st.sampled_from(list(LINES))), st.integers(1, 50))
def test_operations_are_the_same_wherever_the_bytes_are_cut(operations, step):
    data, listener = b"".join(map(spelled, operations)), Listener()
    for at in range(0, len(data), step):
        listener.feed(data[at : at + step])
    assert listener.heard == [operation for operation in operations if operation is not None]
