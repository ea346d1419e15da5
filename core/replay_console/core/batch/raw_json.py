"""JSON as it is spelled: these take it apart without decoding a number or a string."""

import re

from msgspec import Raw, json

_raw = json.Decoder(Raw)
check, values_of = _raw.decode, _raw.decode_lines
members_of = json.Decoder(dict[str, Raw]).decode
elements_of = json.Decoder(list[Raw]).decode

STRING = rb'\s*"(?:[^"\\]|\\.)*"\s*'
needs_escape = re.compile(r'["\\\x00-\x1f]').search


def longest_line_holding(size: int) -> int:
    """For an object with `size` bytes in one string: an escape takes up to six, and other members some."""
    return 6 * size + 64 * 1024
