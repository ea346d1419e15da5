"""Turns a stream's messages into records."""

from replay_console.core.batch.raw_json import is_not_json
from replay_console.core.cursor import Mark
from replay_console.core.nats.consumer import StoredMessages
from replay_console.core.readers.base import Records, too_long


def records_of(stored: StoredMessages, errors: dict[int, str], size_limit: int, start: int) -> Records:
    """A gap becomes a failed record, so that it is counted, checkpointed, and makes the exit code 1.

    `start` is that of the time slice, which must not leave the gap out.
    """
    subjects: list[bytes | None] = list(stored.messages.subjects)
    payloads, sequences, times = stored.messages.payloads, stored.sequences, stored.times
    headers = [block[block.find(b"\n") + 1 : -2] for block in stored.messages.headers]
    if max(map(len, payloads), default=0) > size_limit:
        errors |= {
            row: too_long(one, size_limit) for row, one in enumerate(payloads) if len(one) > size_limit
        }
    for row in errors:  # so that its dead letter cannot be played as if it were the message
        payloads[row] = b""
    if stored.gap is not None:
        errors = {0: stored.gap} | {row + 1: error for row, error in errors.items()}
        subjects, headers, payloads = [None, *subjects], [b"", *headers], [b"", *payloads]
        sequences, times = [stored.gap_at, *sequences], [times[0] if times else start, *times]
    return Records(
        payloads=payloads,
        lines=sequences,
        errors=errors,
        end=Mark(sequences[-1] + 1),
        plain=list(map(is_not_json, payloads)),
        times=times,
        subjects=subjects,
        headers=headers if any(headers) else None,
    )
