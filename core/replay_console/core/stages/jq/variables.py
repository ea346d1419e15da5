"""The variables that tell jq about a record, beyond its value."""

import re
from collections.abc import Callable, Iterable, Sequence

from msgspec import json

from replay_console.core.batch import Batch

# For each name, its value in every row of a batch.
_VARIABLES: dict[str, Callable[[Batch], Iterable[object]]] = {
    "text": lambda batch: (payload.decode(errors="replace") for payload in batch.payloads),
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
