"""Drives a serializer as an output does."""

from replay_console.core.batch import Batch


def serialized(serializer, payloads, *, plain=False):
    """The whole file, and by index why records were left out of it."""
    writer = serializer(can_revise=True)
    errors = dict(writer.screen(Batch(payloads=payloads, plain=[plain] * len(payloads))))
    kept = [payload for index, payload in enumerate(payloads) if index not in errors]
    body = writer.encode(Batch(payloads=kept, plain=[plain] * len(kept))) if kept else b""
    return writer.head + body + writer.foot, errors
