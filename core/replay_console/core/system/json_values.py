"""Reads and writes whole JSON values with orjson, and keeps integers of any size exact.

To decode into a type, or to take out only some fields, use msgspec.
"""

import json
import re
from contextlib import suppress
from typing import Any, NoReturn

import msgspec
import orjson

from replay_console.core.system.storing import encodable

_PAST_64_BITS = re.compile(rb"\d{20}|-\d{19}")
_TERMINAL_CODES = re.compile("[\x7f-\x9f]")  # JSON escapes only the control characters below the space


def load_json(text: bytes | str) -> Any:
    """Raises ValueError if it is not JSON."""
    data = text.encode() if isinstance(text, str) else text
    if not _PAST_64_BITS.search(data):
        with suppress(orjson.JSONDecodeError):
            return orjson.loads(data)
    # orjson rounds a longer integer to a float, and refuses half a surrogate pair, which records may hold.
    try:
        return json.loads(data.decode(), parse_constant=_refuse)
    except RecursionError:
        raise ValueError("the JSON is nested too deeply") from None


def dump_json(value: object) -> bytes:
    """On one line. A Struct becomes an object, and bytes become base64."""
    try:
        return orjson.dumps(value, default=msgspec.to_builtins)
    except TypeError:
        return orjson.dumps(_acceptable(msgspec.to_builtins(value, str_keys=True)))


def show_json(value: object) -> str:
    """Indented, and safe to print on a terminal."""
    text = msgspec.json.format(dump_json(value), indent=2).decode()
    return _TERMINAL_CODES.sub(lambda code: f"\\u{ord(code[0]):04x}", text)


def _refuse(constant: str) -> NoReturn:
    raise ValueError(f"{constant} is not JSON")


def _acceptable(value: Any) -> Any:
    """Replaces what orjson refuses: integers past 64 bits, and file names that are not UTF-8."""
    if isinstance(value, dict):
        return {encodable(key): _acceptable(member) for key, member in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_acceptable, value))
    if type(value) is int:
        return orjson.Fragment(str(value))
    return encodable(value) if isinstance(value, str) else value
