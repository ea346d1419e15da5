"""The fast path for records of one shape, which differ only in their values.

A regular expression takes the values out, and they are put into a JSON template. The template comes from
parsing one such record with a marker (a probe) in place of each value, so no conversion rule is repeated
here. Records of no common shape go to the parser.
"""

import re
from collections import Counter
from functools import lru_cache
from itertools import compress
from operator import methodcaller, not_
from typing import NamedTuple

from replay_console.core.readers.xml.values import converted

_SAMPLE = 16  # records looked at to find a common shape
_COMMON = 3  # of those
_MOST_ROUNDS = 8
_LARGEST = 8 * 1024

_VALUE = re.compile(
    rb"""xmlns[^\s=<>]*=["'][^"'<>]*["']"""  # not a value, since it is left out of the JSON
    rb"""|="([^"<>]*+)"|='([^'<>]*+)'|<!\[CDATA\[([^<>\]]*+)]]|>(\s*+[^<>\s][^<>]*+)(?=<)"""
)
_PROBE = re.compile("\ue000([0-9]+).*?\ue001".encode())
_NOT_PREDEFINED = re.compile(rb"&(?!(?:amp|lt|gt|quot|apos);)")

# A format spells its own quotes and backslashes with bytes that XML cannot hold, so that
# the values of many records can be respelled for JSON at once.
_HIDE, _SHOW = bytes.maketrans(b'"\\', b"\1\2"), bytes.maketrans(b"\1\2", b'"\\')
_ESCAPES = ((b"\\", rb"\\"), (b'"', rb"\""), (b"\n", rb"\n"), (b"\t", rb"\t"))
_ENTITIES = ((b"&lt;", b"<"), (b"&gt;", b">"), (b"&quot;", rb"\""), (b"&apos;", b"'"), (b"&amp;", b"&"))


class _Slot(NamedTuple):
    refused: bytes  # beyond <, > and what XML cannot hold
    probe: str  # checks that the parser turns these characters into `in_json`
    in_json: str
    is_text: bool


# By the character before the value.
_SLOTS = {
    b'"': _Slot(rb'"\t\r\n', "&amp;'", "&'", False),
    b"'": _Slot(rb"'\t\r\n", '&amp;"', r"&\"", False),
    b"[": _Slot(rb"&\]", "'\"\n", r"'\"\n", True),
    b">": _Slot(b"", "&amp;'\"\n", r"&'\"\n", True),
}


class _Shape(NamedTuple):
    pattern: re.Pattern[bytes]
    format: bytes
    order: tuple[int, ...] | None  # of the groups in the format, unless it is their own


def by_shape(opening: bytes, records: list[bytes]) -> list[bytes | None]:
    """Each record's JSON, or None for one that is left to the parser."""
    payloads: list[bytes | None] = [None] * len(records)
    joined = b"".join(records)
    if not _is_xml_text(joined):
        return payloads
    if b"\r" in joined:
        records = [record.replace(b"\r\n", b"\n").replace(b"\r", b"\n") for record in records]
    left = list(range(len(records)))
    if _NOT_PREDEFINED.search(joined):
        left = [index for index in left if not _NOT_PREDEFINED.search(records[index])]
    tried = set()
    for _ in range(_MOST_ROUNDS):
        sample = (records[index] for index in left[:: len(left) // _SAMPLE + 1])
        counts = Counter(_around_values(record) for record in sample if 0 < len(record) < _LARGEST)
        common = [parts for parts, count in counts.items() if count >= _COMMON and parts not in tried]
        if not common:
            break
        tried.update(common)
        for shape in filter(None, (_shape(opening, parts) for parts in common)):
            left = _fill(shape, records, left, payloads)
    return payloads


def _fill(shape: _Shape, records: list[bytes], left: list[int], payloads: list[bytes | None]) -> list[int]:
    """Returns the indexes of the records that have another shape."""
    pattern, format, order = shape
    matches = list(map(pattern.fullmatch, map(records.__getitem__, left)))
    values = map(methodcaller("group", *order) if order else re.Match.groups, filter(None, matches))
    written = _respelled(b"\0".join(map(format.__mod__, values))).split(b"\0")
    for index, payload in zip(compress(left, matches), written, strict=False):
        payloads[index] = payload
    return list(compress(left, map(not_, matches)))


def _respelled(text: bytes) -> bytes:
    for old, new in (*_ESCAPES, *_ENTITIES):
        if old[:1] in text:
            text = text.replace(old, new)
    return text.translate(_SHOW)


def _is_xml_text(markup: bytes) -> bool:
    try:
        text = "" if markup.isascii() else markup.decode()
    except UnicodeDecodeError:
        return False
    return not any(character in text for character in "\ue000\ufffe\uffff")


def _around_values(record: bytes) -> tuple[bytes, ...]:
    """The markup before, between and after the record's values."""
    parts, at = [], 0
    for match in _VALUE.finditer(record):
        if match.lastindex:
            parts.append(record[at : match.start(match.lastindex)])
            at = match.end(match.lastindex)
    return (*parts, record[at:])


@lru_cache(maxsize=256)
def _shape(opening: bytes, parts: tuple[bytes, ...]) -> _Shape | None:
    slots = [_SLOTS[part[-1:]] for part in parts[:-1]]
    probes = [f"\ue000{number}{slot.probe}\ue001".encode() for number, slot in enumerate(slots, 1)]
    [model] = converted(opening, [_between(parts, probes)])
    if isinstance(model, str) or b"&" in b"".join(parts):
        return None
    read = [f"\ue000{number}{slot.in_json}\ue001".encode() for number, slot in enumerate(slots, 1)]
    if sorted(probe[0] for probe in _PROBE.finditer(model)) != sorted(read):
        return None
    # Text beside attributes or children is dropped where it is blank, so there it must not be.
    filled = rb"(?!\s*+[<\]])" if b'"#text"' in model else b""
    groups = [
        rb"%b([^<>\x00-\x08\x0b\x0c\x0e-\x1f%b]*+)" % (filled * slot.is_text, slot.refused) for slot in slots
    ]
    order = tuple(map(int, _PROBE.findall(model)))
    return _Shape(
        re.compile(_between(tuple(map(re.escape, parts)), groups)),
        _PROBE.sub(b"%b", model.replace(b"%", b"%%")).translate(_HIDE),
        None if list(order) == sorted(order) else order,
    )


def _between(parts: tuple[bytes, ...], values: list[bytes]) -> bytes:
    return b"".join(part + value for part, value in zip(parts, [*values, b""], strict=True))
