"""Records as JSON values: a text record is a string."""

from msgspec import json

from replay_console.core.batch import Batch


def json_values(batch: Batch) -> tuple[Batch, list[bytes]]:
    """The batch with its binary records failed, and the JSON of those that remain."""
    if batch.plain is None:
        return batch, list(batch.payloads)
    values, errors = [], {}
    for index, (payload, is_plain) in enumerate(zip(batch.payloads, batch.plain, strict=True)):
        try:
            values.append(json.encode(payload.decode()) if is_plain else payload)
        except UnicodeDecodeError:
            errors[index] = "the record is binary, and only JSON and text can be shaped"
    return batch.without(errors), values
