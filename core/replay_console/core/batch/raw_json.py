"""Takes JSON apart without decoding its numbers and strings, so that they keep their spelling."""

import re

from msgspec import Raw, json

_raw = json.Decoder(Raw)
check, values_of = _raw.decode, _raw.decode_lines
members_of = json.Decoder(dict[str, Raw]).decode
elements_of = json.Decoder(list[Raw]).decode

STRING = rb'\s*"(?:[^"\\]|\\.)*"\s*'
needs_escape = re.compile(r'["\\\x00-\x1f]').search


def longest_line_holding(size: int) -> int:
    """The longest JSON line with a string of `size` bytes: six bytes for each escape, and other members."""
    return 6 * size + 64 * 1024


def is_not_json(payload: bytes) -> bool:
    try:
        check(payload)
        payload.decode()  # `check` does not look inside strings
    except (ValueError, RecursionError):
        return True
    return False
