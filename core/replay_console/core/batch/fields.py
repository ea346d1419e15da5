"""Picks fields out of many JSON records, and parses nothing else of them."""

import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import lru_cache
from operator import attrgetter
from typing import Any

from msgspec import Raw, defstruct, json

from replay_console.core.batch.json_lines import UNREADABLE, CheckedLines
from replay_console.core.batch.raw_json import elements_of, members_of, needs_escape
from replay_console.core.batch.views import Views, buffers

_ABSENT = Raw(b"")
_INDEX = re.compile(r"[0-9]{1,9}")


class Field:
    """A key or a dotted path. A key that really holds dots wins, and a number also indexes an array.

    A key also matches in another letter case, as table headers need, if only one key does.
    """

    def __init__(self, name: str) -> None:
        self.name = name

    def raw(self, documents: Sequence[bytes]) -> Sequence[bytes]:
        """The field as each record spells it, quotes included; empty where it is missing."""
        return Views(self._values(documents))

    def joined(self, documents: Sequence[bytes]) -> bytes:
        """The same with NUL between the values, since JSON never holds one."""
        return b"\0".join(self._values(documents))

    def _values(self, documents: Sequence[bytes]) -> list[Raw]:
        values = _find(self.name, documents)
        missing: Sequence[int] = range(len(values))
        while not all(values) and (missing := [at for at in missing if not values[at]]):
            if (name := spelled_in(documents[missing[0]], self.name)) == self.name:
                break
            for at, value in zip(missing, _find(name, [documents[at] for at in missing]), strict=True):
                values[at] = value
        return values


def spelled_in(document: bytes, name: str) -> str:
    """The record's one key that differs from `name` only in letter case; else `name` itself."""
    keys = map_or(members_of, [document], {})[0]
    similar = [key for key in keys if key.casefold() == name.casefold()]
    return similar[0] if len(similar) == 1 else name


def picker(
    keys: Sequence[str], kind: Any, missing: Any, float_hook: Callable[[str], Any] | None = None
) -> json.Decoder[Any]:
    """Decodes only these members of an object, into attributes named `key0`, `key1` and so on."""
    names = {f"key{at}": key for at, key in enumerate(keys)}
    struct = defstruct("Picked", [(name, kind, missing) for name in names], rename=names, gc=False)
    return json.Decoder(struct, float_hook=float_hook)


def decode_all(decoder: json.Decoder[Any], documents: Sequence[bytes], fallback: Any) -> list[Any]:
    """A value for each document, and `fallback` for those that the decoder rejects."""
    if isinstance(documents, CheckedLines):
        with suppress(*UNREADABLE):
            return documents.decoded_by(decoder)
    return map_or(decoder.decode, buffers(documents), fallback)


def map_or(
    function: Callable[[Any], Any],
    items: Iterable[Any],
    fallback: Any,
    errors: tuple[type[Exception], ...] = UNREADABLE,
) -> list[Any]:
    """Like `map`, with `fallback` for each item that raises. It costs nothing while none does."""
    results: list[Any] = []
    rest = map(function, items)
    while True:
        try:
            results.extend(rest)  # keeps what came before an error
            return results
        except errors:
            results.append(fallback)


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
        arrays = map_or(elements_of, buffers(documents), [])
        if all(arrays):
            elements = [array[index] if index < len(array) else _ABSENT for array in arrays]
            return [*([_ABSENT] * len(arrays) for _ in keys[1:]), elements]
    if needs_escape(keys[0]):  # msgspec refuses such a key in a struct
        objects = map_or(members_of, buffers(documents), {})
        columns = [[members.get(key, _ABSENT) for members in objects] for key in keys]
    else:
        decoder = _raw_decoder(keys)
        picked = decode_all(decoder, documents, decoder.type())
        columns = [[record.key0 for record in picked]]  # twice as quick as attrgetter
        columns += (list(map(attrgetter(f"key{at}"), picked)) for at in range(1, len(keys)))
    if index is not None and not all(columns[-1]):
        rows = zip(map_or(elements_of, buffers(documents), []), columns[-1], strict=True)
        columns[-1] = [array[index] if index < len(array) else member for array, member in rows]
    return columns


@lru_cache(maxsize=256)
def _raw_decoder(keys: tuple[str, ...]) -> json.Decoder[Any]:
    return picker(keys, Raw, _ABSENT)
