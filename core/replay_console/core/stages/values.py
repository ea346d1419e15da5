"""Records as JSON values: a text record is a string."""

from collections.abc import Sequence

from msgspec import json

from replay_console.core.batch import Batch

TABLES = ("csv", "tsv", "xlsx", "parquet")  # the formats whose keys are the names of columns


def json_values(batch: Batch) -> tuple[Batch, Sequence[bytes]]:
    """The batch with its binary records failed, and the JSON of those that remain."""
    if batch.plain is None or batch.fields is not None:
        return batch, batch.documents
    values, errors = [], {}
    for index, (payload, is_plain) in enumerate(zip(batch.payloads, batch.plain, strict=True)):
        try:
            values.append(json.encode(payload.decode()) if is_plain else payload)
        except UnicodeDecodeError:
            errors[index] = "the record is binary, and only JSON and text can be shaped"
    return batch.without(errors), values
