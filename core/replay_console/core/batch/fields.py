"""Picks one field out of many JSON records, and parses nothing else of them."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from operator import attrgetter
from typing import Any

from msgspec import Raw, defstruct, json

from replay_console.core.batch.raw_json import elements_of, members_of, needs_escape
from replay_console.core.batch.views import Views, buffers

_ABSENT = Raw(b"")
_INDEX = re.compile(r"[0-9]{1,9}")
_FIRST = attrgetter("key0")


class Field:
    """A key or a dotted path. A key that really holds dots wins, and a number also indexes an array."""

    def __init__(self, name: str) -> None:
        self.name = name
        self._is_one_key = "." not in name and not needs_escape(name)

    def raw(self, payloads: Sequence[bytes]) -> Sequence[bytes]:
        """The field as each record spells it, quotes included; empty where it is missing."""
        if isinstance(payloads, Views) and payloads.lines and self._is_one_key:
            with suppress(ValueError, RecursionError):  # not every record is an object
                return Views(list(map(_FIRST, _picker((self.name,)).decode_lines(payloads.lines))))
        return Views(_find(self.name, buffers(payloads)))

    def joined(self, payloads: Sequence[bytes]) -> bytes:
        """The same with NUL between the values, since JSON never holds one."""
        return b"\0".join(buffers(self.raw(payloads)))


def _find(path: str, documents: Sequence[Any]) -> list[Raw]:
    keys = (path, *(path[:at] for at in reversed(range(len(path))) if path[at] == "."))
    found: list[Raw] | None = None
    for key, values in zip(keys, _children(keys, documents), strict=True):
        if len(keys) > 1 and not any(values):
            continue
        if key != path:
            values = _find(path[len(key) + 1 :], [value or b"{}" for value in values])
        found = values if found is None else [old or new for old, new in zip(found, values, strict=True)]
    return found or [_ABSENT] * len(documents)


def _children(keys: tuple[str, ...], documents: Sequence[Any]) -> list[list[Raw]]:
    """A column for each key."""
    index = int(keys[-1]) if _INDEX.fullmatch(keys[-1]) else None
    if index is not None and documents and bytes(documents[0]).startswith(b"["):
        arrays = _decoded(elements_of, documents, [])
        if all(arrays):
            elements = [array[index] if index < len(array) else _ABSENT for array in arrays]
            return [*([_ABSENT] * len(arrays) for _ in keys[1:]), elements]
    if needs_escape(keys[0]):  # msgspec cannot name a struct's field so
        objects = _decoded(members_of, documents, {})
        columns = [[members.get(key, _ABSENT) for members in objects] for key in keys]
    else:
        decode = _picker(keys).decode
        picked = _decoded(decode, documents, decode(b"{}"))
        columns = [list(map(attrgetter(f"key{at}"), picked)) for at in range(len(keys))]
    if index is not None and not all(columns[-1]):
        rows = zip(_decoded(elements_of, documents, []), columns[-1], strict=True)
        columns[-1] = [array[index] if index < len(array) else member for array, member in rows]
    return columns


@cache
def _picker(keys: tuple[str, ...]) -> json.Decoder[Any]:
    names = {f"key{at}": key for at, key in enumerate(keys)}
    struct = defstruct("Picked", [(name, Raw, _ABSENT) for name in names], rename=names, gc=False)
    return json.Decoder(struct)


def _decoded(decode: Callable[[Any], Any], documents: Sequence[Any], blank: Any) -> list[Any]:
    """`extend` keeps what came before an error, so an odd record costs only itself."""
    results: list[Any] = []
    rest = map(decode, documents)
    while len(results) < len(documents):
        try:
            results.extend(rest)
        except (ValueError, RecursionError):
            results.append(blank)
    return results
