"""Finds every value of the masked fields in JSON records, so that no other byte needs to change.

It errs on the side of finding more: a key in any letter case, each of two equal keys, every element of an
array on the way, and everything below a field, also where a flat record spells that as `user.name`.
"""

import re
from collections.abc import Sequence
from functools import lru_cache

from msgspec import json

from replay_console.core.batch.fields import Field, spelled_in
from replay_console.core.batch.views import buffers

_STRING = rb'"[^"\\]*+(?:\\.[^"\\]*+)*+"'
_SCALAR = rb"%b|[-\w][-+.\w]*" % _STRING
_TOKENS = re.compile(rb"(?:(%b)\s*:\s*)?(?:(%b)|([\[{]))|[\]}\0]" % (_STRING, _SCALAR))
_PLAIN_KEY = re.compile(r"(?a)(?!\d+$)[\w -]+")
_ESCAPED_ASCII = re.compile(rb"\\u00(?:2[0dDeE]|3\d|[4-7](?<!5(?=[cC])))")

_Rest = frozenset[tuple[str, str]]
"""Fields, each with what remains of its path; an empty rest means that the value is masked."""


class Locator:
    def __init__(self, names: Sequence[str]) -> None:
        self._names = names
        self.seen: set[str] = set()

    def split(self, documents: Sequence[bytes], more_names: Sequence[str] = ()) -> list[bytes]:
        """The valid JSON documents, joined by NUL, in pieces. Every second piece is a value to mask."""
        block, names = b"\0".join(buffers(documents)), [*self._names, *more_names]
        return self._by_last_keys(names, documents, block) or self._by_walking(names, block)

    def _by_last_keys(self, names: list[str], documents: Sequence[bytes], block: bytes) -> list[bytes] | None:
        """One search for the fields' last keys does it, if these stand nowhere else in the block."""
        paths = [spelled_in(documents[0], name) for name in names]
        keys = [path.rpartition(".")[2] for path in paths]
        if not all(map(_PLAIN_KEY.fullmatch, keys)) or (b"\\" in block and _ESCAPED_ASCII.search(block)):
            return None
        pieces = _last_keys(tuple(keys)).split(block)
        found_keys, values, lowered = pieces[2::4], pieces[3::4], block.lower()
        for name, path, key in zip(names, paths, map(str.encode, keys), strict=True):
            own = (
                values if len(keys) == 1 else [v for k, v in zip(found_keys, values, strict=True) if k == key]
            )
            expected = list(filter(None, Field(path).joined(documents).split(b"\0")))
            if own != expected or len(_any_spelling(key.lower()).findall(lowered)) != len(own):
                return None
            self.seen.update([name] if own else ())
        joined = [pieces[-1]] * (2 * len(values) + 1)
        joined[:-1:2], joined[1::2] = map(bytes.__add__, pieces[0::4], pieces[1::4]), values
        return joined

    def _by_walking(self, names: list[str], block: bytes) -> list[bytes]:
        top = frozenset((name, name.casefold()) for name in names)
        pieces: list[bytes] = []
        outer: list[tuple[_Rest, int]] = []  # for each open bracket, what to go back to
        rest, index, done = top, -1, 0
        for token in _TOKENS.finditer(block):
            key, value, opening = token.groups()
            if not (value or opening):
                rest, index = outer.pop() if outer else (top, -1)
                continue
            index += 1
            inner, masked = _step(rest, key or index, opening == b"[") if outer and rest else (rest, ())
            self.seen.update(masked)
            if opening:
                outer.append((rest, index))
                rest, index = inner, -1
            elif masked:
                pieces += block[done : token.start(2)], value
                done = token.end()
        return [*pieces, block[done:]]


@lru_cache(maxsize=64)
def _last_keys(keys: tuple[str, ...]) -> re.Pattern[bytes]:
    either = b"|".join(re.escape(key.encode()) for key in keys)
    return re.compile(rb'("(%b)"\s*:\s*)(%b|)' % (either, _SCALAR))


@lru_cache(maxsize=64)
def _any_spelling(key: bytes) -> re.Pattern[bytes]:
    """The key alone, or as one part of a key that holds dots."""
    return re.compile(rb'%b(?<=[".].{%d})(?:\.[^"]*)?"\s*:' % (re.escape(key), len(key)))


@lru_cache(maxsize=4096)
def _step(rest: _Rest, place: bytes | int, is_array: bool) -> tuple[_Rest, tuple[str, ...]]:
    """What remains inside the member or element at `place`, and the fields that mask all of it."""
    key = str(place) if isinstance(place, int) else json.decode(place, type=str).casefold()
    inner = set()
    for name, path in rest:
        head, _, tail = path.partition(".")
        if not path or path == key or key.startswith(f"{path}."):
            inner.add((name, ""))
        elif path.startswith(f"{key}."):
            inner.add((name, path[len(key) + 1 :]))
        elif head == "*":
            inner.add((name, tail))
        elif isinstance(place, int) and not head.isdecimal():
            inner.add((name, path))
    if not is_array:  # XML makes an array only of a repeated element, so a lone value is also its own first
        inner |= {(name, path[2:]) for name, path in inner if path.partition(".")[0] in ("0", "*")}
    return frozenset(inner), tuple(name for name, path in inner if not path)
