"""Masks messages as they are recorded."""

from collections.abc import Sequence

from replay_console.core.batch.fields import map_or
from replay_console.core.batch.raw_json import check
from replay_console.core.nats.protocol import Messages
from replay_console.core.stages.masking.mask import Mask


def masked(mask: Mask, messages: Messages, times: Sequence[int]) -> tuple[Messages, list[int], list[str]]:
    """The messages that could be masked, their times, and why each of the others could not."""
    values = zip(messages.payloads, map_or(check, messages.payloads, None), strict=True)
    cause = "it is not JSON, so it cannot be masked"
    errors = {row: cause for row, (payload, value) in enumerate(values) if payload and value is None}
    payloads, subjects, headers, errors = mask.messages(
        messages.payloads, messages.subjects, messages.headers, errors
    )
    kept = [row for row in range(len(messages)) if row not in errors]
    changed = Messages(
        [subject or b"" for subject in subjects or ()], messages.replies, headers or [], payloads
    )
    return changed.pick(kept), [times[row] for row in kept], list(errors.values())
