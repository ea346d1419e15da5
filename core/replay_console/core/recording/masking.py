"""Masks messages as they are recorded."""

from replay_console.core.batch.fields import map_or
from replay_console.core.batch.raw_json import check
from replay_console.core.nats.protocol import Messages
from replay_console.core.stages.masking.mask import Mask


def masked(mask: Mask, messages: Messages) -> tuple[Messages, dict[int, str]]:
    """The messages, and by row those that could not be masked and must be left out, and why."""
    values = zip(messages.payloads, map_or(check, messages.payloads, None), strict=True)
    cause = "it is not JSON, so it cannot be masked"
    errors = {row: cause for row, (payload, value) in enumerate(values) if payload and value is None}
    payloads, subjects, headers, errors = mask.messages(
        messages.payloads, messages.subjects, messages.headers, errors
    )
    return Messages([one or b"" for one in subjects or ()], messages.replies, headers or [], payloads), errors
