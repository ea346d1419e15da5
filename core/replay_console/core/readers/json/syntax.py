"""Checks JSON without building its values, and says in plain words what is wrong."""

import re
from collections import deque
from collections.abc import Sequence
from operator import length_hint

import msgspec

from replay_console.core.batch.raw_json import check
from replay_console.core.batch.views import buffers

REJECTED = (msgspec.DecodeError, RecursionError)
SPACE = b" \t\r\n"

_MALFORMED = re.compile(r"JSON is malformed: (.*) \(byte (\d+)\)")
_SURROGATE = re.compile(rb"\\u[dD][89a-fA-F]")
_NOT_A_NUMBER = re.compile(rb"NaN|-?Infinity")
_WORDS = {
    "trailing characters": "more follows the value",
    "invalid character": "unexpected character",
    "object keys must be strings": "a key in double quotes is expected",
}


def fault_in(value: bytes) -> str | None:
    """Why `value` is not one JSON value, else None. The encoding is not checked."""
    try:
        # JSON allows half a surrogate pair; msgspec does not.
        check(_SURROGATE.sub(lambda _: rb"\u00", value) if b"\\" in value else value)
    except RecursionError:
        return "the JSON is nested too deeply"
    except msgspec.DecodeError as error:
        if (malformed := _MALFORMED.match(str(error))) is None:
            return "not valid JSON: it ends before the value is complete"
        at = int(malformed[2])
        if word := _NOT_A_NUMBER.match(value, max(at - 1, 0)) or _NOT_A_NUMBER.match(value, at):
            return f"not valid JSON: {word[0].decode()} at byte {at} is not a JSON value; write null"
        near = value[max(at - 20, 0) : at + 10].decode(errors="replace")
        return f"not valid JSON: {_WORDS.get(malformed[1], malformed[1])} at byte {at}, near {near!r}"
    return None


def rejected(values: Sequence[bytes]) -> Sequence[int]:
    """By index. One call checks each run of good values, so a bad one costs only itself."""
    indexes: list[int] = []
    unchecked = iter(buffers(values))
    while True:
        try:
            deque(map(check, unchecked), maxlen=0)
            return indexes
        except REJECTED:
            indexes.append(len(values) - length_hint(unchecked) - 1)


def malformed_at(error: Exception) -> int | None:
    """About where the data that raised `error` goes wrong; None if it only ends too soon."""
    malformed = _MALFORMED.match(str(error))
    return int(malformed[2]) if malformed else None
