from hypothesis import given
from hypothesis import strategies as st

from replay_console.core.batch import Batch
from replay_console.core.outputs.nats.frames import Framer

ROWS = st.tuples(
    st.binary(max_size=30), st.sampled_from([b"a", b"b.%d"]), st.sampled_from([b"", b"K: v\r\n"])
)


def frame(payload, subject, lines):
    if not lines:
        return b"PUB " + subject + f" {len(payload)}\r\n".encode() + payload + b"\r\n"
    block = b"NATS/1.0\r\n" + lines + b"\r\n"
    return (
        b"HPUB " + subject + f" {len(block)} {len(block + payload)}\r\n".encode() + block + payload + b"\r\n"
    )


@given(st.lists(ROWS, min_size=1), st.booleans(), st.booleans(), st.integers(1, 5))
def test_bulk_framing_equals_framing_one_by_one(rows, has_subjects, has_headers, every):
    payloads, subjects, headers = map(list, zip(*rows, strict=True))
    batch = Batch(
        payloads, subjects=subjects if has_subjects else None, headers=headers if has_headers else None
    )
    expected = [
        frame(payload, subject if has_subjects else b"100%s", lines if has_headers else b"")
        for payload, subject, lines in rows
    ]
    groups = (b"".join(expected[at : at + every]) + b"PING\r\n" for at in range(0, len(rows), every))
    assert Framer(b"100%s").publish_and_ping(batch, every) == b"".join(groups)
