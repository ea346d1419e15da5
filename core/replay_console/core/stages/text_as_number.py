"""Fails a record whose text is compared with a number.

Cells, XML values and parsed fields are text. jq ranks any text above any number, so `.price > 100` would
silently keep every record.
"""

import re

from replay_console.core.batch import Batch, Origin
from replay_console.core.batch.fields import Field
from replay_console.core.stages.jq.syntax import NAME, PATH, steps_of, tokens_of

_TEXT_FORMATS = ("csv", "tsv", "xml")
_COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")
_BOUNDS = ("", "(", ")", "[", "]", "}", ",", ":", "|", "and", "or", "if", "elif", "then")


def compared_with_numbers(expression: str) -> list[str]:
    """The paths from the record's top that stand alone on one side of a comparison with a number."""
    tokens = ["", *tokens_of(expression), ""]
    tokens = [token for at, token in enumerate(tokens) if token != "-" or tokens[at - 1] not in _COMPARISONS]
    paths, sees_record = [], [True]  # for each open bracket: whether `.` is still the record
    for at, token in enumerate(tokens):
        if token in ("(", "[", "{"):
            is_call = re.fullmatch(NAME, name := tokens[at - 1]) and name not in ("select", *_BOUNDS)
            sees_record.append(sees_record[-1] and not is_call)
        elif token in (")", "]", "}"):
            sees_record = sees_record[:-1] or [False]
        elif token == "|":
            sees_record[-1] = False
        elif token in _COMPARISONS and sees_record[-1] and 1 < at < len(tokens) - 2:
            path, number = sorted((tokens[at - 1], tokens[at + 1]))
            is_alone = tokens[at - 2] in _BOUNDS and tokens[at + 2] in _BOUNDS
            if is_alone and re.fullmatch(PATH, path) and number[0].isdigit() and "\\" not in path:
                paths.append(path)
    return paths


def without_compared_text(batch: Batch, paths: list[str]) -> Batch:
    if not batch or (batch.origins.count(first := batch.origins[0]) == len(batch) and not _holds_text(first)):
        return batch
    errors: dict[int, str] = {}
    for path in paths:
        cause = f"{path} is text, so comparing it with a number tells nothing; write ({path} | tonumber)"
        values = Field(".".join(map(str, steps_of(path)))).joined(batch.documents)
        if b'"' in values:
            rows = zip(values.split(b"\0"), batch.origins, strict=True)
            errors |= {
                at: cause for at, (value, one) in enumerate(rows) if value[:1] == b'"' and _holds_text(one)
            }
    return batch.without(errors) if errors else batch


def _holds_text(origin: Origin) -> bool:
    return origin.format in _TEXT_FORMATS or bool(origin.decoder and not origin.decoder.encodes_mapped)
