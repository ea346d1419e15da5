from types import SimpleNamespace

from hypothesis import given
from hypothesis import strategies as st

from replay_console.core.outputs.nats.jetstream.replies import Replies

REPLIES = Replies("_INBOX")
BODIES = {
    "stored": b'{"stream":"S", "seq":%d}',
    "duplicate": b'{"stream":"S", "seq":%d,"duplicate": true}',
    "error": b'{"error":{"code":503},"stream":"S","seq":%d}',
}


@given(st.lists(st.sampled_from(["stored"] * 6 + ["duplicate", "error", "lost", "other chunk"])))
def test_a_run_never_passes_over_anything_but_plain_acknowledgements(fates):
    chunk = SimpleNamespace(number=1, settled=0)
    acks = []
    for index, fate in enumerate(fates):
        body = BODIES.get(fate, BODIES["stored"]) % (100 + index)
        start = REPLIES.start(chunk) + (b"1" if fate == "other chunk" else b"")
        acks.append(
            b"" if fate == "lost" else b"MSG %b.%d js  %d\r\n%b\r\n" % (start, index, len(body), body)
        )
    plain = next((index for index, fate in enumerate(fates) if fate != "stored"), len(fates))
    run = REPLIES.run(chunk, b"".join(acks), 0)
    if run is None:
        assert plain < 2 or fates[plain] == "lost"
    else:
        assert run == (plain - 1, 99 + plain, len(b"".join(acks[:plain])))
