"""The variables that tell jq about a record, beyond its value."""

import re
from collections.abc import Callable, Iterable, Sequence

from msgspec import json

from replay_console.core.batch import Batch
from replay_console.core.system.storing import encodable

# For each name, its value in every row of a batch.
_VARIABLES: dict[str, Callable[[Batch], Iterable[object]]] = {
    "text": lambda batch: (payload.decode(errors="replace") for payload in batch.payloads),
    "seq": Batch.seqs,
    "pass": lambda batch: [batch.pass_index + 1] * len(batch),
    "subject": lambda batch: (
        subject and subject.decode(errors="replace") for subject in batch.subjects or [None] * len(batch)
    ),
    "headers": lambda batch: (_headers(batch, row) for row in range(len(batch))),
}


def named_variables(expression: str) -> tuple[str, ...]:
    return tuple(name for name in _VARIABLES if re.search(rf"\${name}\b", expression))


def binding(names: Sequence[str]) -> str:
    """The start of a program whose inputs come from `with_variables`."""
    return f". as [[{', '.join(f'${name}' for name in names)}]] | .[1] | " if names else ""


def with_variables(names: Sequence[str], batch: Batch, values: Sequence[bytes]) -> Sequence[bytes]:
    if not names:
        return values
    rows = zip(*(_VARIABLES[name](batch) for name in names), strict=True)
    return [b"[%b,%b]" % (json.encode(row), value) for row, value in zip(rows, values, strict=True)]


def _headers(batch: Batch, row: int) -> dict[str, str]:
    """A name that comes several times has its first value."""
    headers: dict[str, str] = {}
    for name, value in batch.header_fields(row):
        headers.setdefault(encodable(name), encodable(value))
    return headers
