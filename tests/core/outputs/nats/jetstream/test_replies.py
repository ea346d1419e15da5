from types import SimpleNamespace

from hypothesis import given
from hypothesis import strategies as st

from replay_console.core.outputs.nats.jetstream.replies import Replies

REPLIES = Replies("_INBOX")
BODIES = {
    "stored": b'{"stream":"S", "seq":%d}',
    "duplicate": b'{"stream":"S", "seq":%d,"duplicate": true}',
    "other stream": b'{"stream":"T", "seq":%d}',
    "error": b'{"error":{"code":503},"stream":"S","seq":%d}',
}


@given(st.lists(st.sampled_from(["stored"] * 6 + [*BODIES, "lost", "other chunk"]), max_size=99))
def test_a_run_never_passes_over_anything_but_plain_acknowledgements(fates):
    chunk = SimpleNamespace(number=1, settled=0, streams=["S"], batch=SimpleNamespace(payloads=[b""] * 99))
    acks = []
    for index, fate in enumerate(fates):
        body = BODIES.get(fate, BODIES["stored"]) % (100 + index)
        subject = REPLIES.of_chunk(SimpleNamespace(number=11) if fate == "other chunk" else chunk) % index
        acks.append(b"" if fate == "lost" else b"MSG %b js  %d\r\n%b\r\n" % (subject, len(body), body))
    plain = next((index for index, fate in enumerate(fates) if fate != "stored"), len(fates))
    run = REPLIES.run(chunk, b"".join(acks), 0)
    if run is None:
        assert plain < 2 or fates[plain] == "lost"
    else:
        assert run == (plain - 1, 100, 99 + plain, len(b"".join(acks[:plain])))
