"""Gives each text a pseudonym of the same shape, which no other text gets.

A hash would make short values collide, so each character is shifted within its class instead, in the rounds
of a Feistel network on HMAC-SHA256. That can be undone only with the key, and it never leaves a text as it
was.
"""

import re
from bisect import bisect_right
from collections.abc import Sequence
from functools import cache
from hashlib import sha256
from itertools import compress, filterfalse, pairwise
from typing import Any

import numpy as np
import stringzilla
from msgspec import json

_KEPT = [(0, 0xBF), (0xD7, 0xD7), (0xF7, 0xF7), (0x2000, 0x206F), (0x3000, 0x303F)]  # punctuation and spaces
_CLASSES = "09 AZ az ÀÖ ØÞ ßö øÿ ΑΡ ΣΩ αω АЯ ая את ぁゖ ァヺ 一龥 가힣"  # first and last; else a block of 64
_NONZERO_DIGIT = ord("1"), 9
_HEXADECIMAL = re.compile(r"[0-9a-fA-F-]{16,}").fullmatch
_NUMBER = re.compile(r"(-?\d+(?:\.\d*[1-9])?)(.*)")  # the rest is trailing zeros and the exponent
_INTEGER_LIMITS = (-(2**63), -(2**31), 2**31, 2**32, 2**63, 2**64)
_NEAR_A_LIMIT = re.compile(r"-?[0-9]{10}|-?[0-9]{19}|[0-9]{20}").fullmatch
_FIRST, _ODD, _EVEN = range(3)  # the groups of a text's characters
_QUOTE = ord('"')
_ENCODER = json.Encoder()
_TEXT_END = 0xFFFFFFFF  # no character has this code
_MOST_CACHED_BYTES = 32 * 1024 * 1024
_ENTRY_BYTES = 150


class Pseudonyms:
    def __init__(self, key: str) -> None:
        secret = key.encode(errors="surrogateescape")
        self._round_keys = [sha256(b"mask %d %b" % (number, secret)).digest() for number in range(4)]
        self._known: dict[bytes, bytes] = {}
        self._known_bytes = 0

    def of_values(self, values: Sequence[bytes]) -> list[bytes]:
        """For JSON strings, numbers and literals. Raises ValueError for a string that is not text."""
        if self._known_bytes > _MOST_CACHED_BYTES:
            self._known, self._known_bytes = {}, 0
        known = self._known
        if new := list(filterfalse(known.__contains__, dict.fromkeys(values))):
            known.update(self._of_new_values(new))
            self._known_bytes += 2 * sum(map(len, new)) + _ENTRY_BYTES * len(new)
        return list(map(known.__getitem__, values))

    def _of_new_values(self, values: list[bytes]) -> dict[bytes, bytes]:
        strings = [value for value in values if value[0] == _QUOTE]
        texts = json.decode(b"[%b]" % b",".join(strings), type=list[str])
        found = dict(zip(strings, _ENCODER.encode_lines(self.of_texts(texts)).splitlines(), strict=True))
        integers = list(filter(bytes.isdigit, values))
        masked = map(str.encode, self.of_texts(list(map(bytes.decode, integers))))
        found.update(zip(integers, masked, strict=True))
        others = filterfalse(found.__contains__, values)
        numbers = {one: parts for one in others if (parts := _NUMBER.fullmatch(one.decode()))}
        all_digits = self.of_texts([parts[1] for parts in numbers.values()])
        for (number, parts), digits in zip(numbers.items(), all_digits, strict=True):
            found[number] = (digits + parts[2]).encode()
        # With only two values, any exchange of them would still tell which is which.
        return found | {b"true": b"false", b"false": b"false", b"null": b"null"}

    def of_texts(self, texts: list[str]) -> list[str]:
        """An integer that fits in 32 or 64 bits still does, and only hexadecimal text becomes hexadecimal."""
        if not texts:
            return []
        lengths = set(map(len, texts))
        is_hex = list(map(bool, map(_HEXADECIMAL, texts))) if max(lengths) >= 16 else [False] * len(texts)
        masked = self._shifted(texts, is_hex)

        def shift_again(rows: list[int]) -> None:
            again = self._shifted([masked[row] for row in rows], [is_hex[row] for row in rows])
            for row, text in zip(rows, again, strict=True):
                masked[row] = text

        if not lengths.isdisjoint((10, 11, 19, 20)):
            rows = list(compress(range(len(texts)), map(_NEAR_A_LIMIT, texts)))
            while rows := [row for row in rows if _range_of(texts[row]) != _range_of(masked[row])]:
                shift_again(rows)
        if max(lengths) >= 16 and not all(is_hex):
            rows = list(compress(range(len(texts)), map(_HEXADECIMAL, masked)))
            while rows := [row for row in rows if not is_hex[row] and _HEXADECIMAL(masked[row])]:
                shift_again(rows)
        return masked

    def _shifted(self, texts: list[str], is_hex: list[bool]) -> list[str]:
        codes = np.frombuffer("\0".join([*texts, ""]).encode("utf-32-le"), "<u4").copy()
        lengths = np.fromiter(map(len, texts), np.intp, len(texts)) + 1
        ends = np.concatenate([[0], np.cumsum(lengths)])
        owners = np.repeat(np.arange(len(texts)), lengths)
        starts, sizes, groups = _classes_of(is_hex, codes, ends, owners)
        members = [np.flatnonzero(groups == group) for group in (_FIRST, _ODD, _EVEN)]
        columns = [(at, starts.take(at), sizes.take(at), *_draws(at, owners, ends)) for at in members]
        codes[ends[1:] - 1] = _TEXT_END
        for round_key, group in zip(self._round_keys, (_ODD, _EVEN, _ODD, _FIRST), strict=True):
            (places, start, size, words, salts), least = columns[group], int(group == _FIRST)
            old = codes.take(places) - start
            codes[places] = start  # the shifts may depend on all but the characters that they change
            numbers = _mixed(_digests(round_key, codes).take(words) + salts)
            new = old + least + numbers % (size - least)
            codes[places] = start + np.minimum(new, new - size)  # as % size, since a negative one wraps
        codes[ends[1:] - 1] = 0
        whole = codes.tobytes().decode("utf-32-le")
        if len(masked := whole[:-1].split("\0")) == len(texts):  # unless a text holds NUL
            return masked
        return [whole[start : end - 1] for start, end in pairwise(ends.tolist())]


def _range_of(integer: str) -> int:
    return bisect_right(_INTEGER_LIMITS, int(integer))


def _classes_of(is_hex: list[bool], codes: Any, ends: Any, owners: Any) -> tuple[Any, Any, Any]:
    """For each character: where its class starts, how large that is, and its group, or -1 if it is kept."""
    all_starts, all_sizes = _class_tables()
    starts, sizes = all_starts.take(codes), all_sizes.take(codes)
    if any(is_hex):
        sizes -= (np.array(is_hex).take(owners) & (sizes == 26)) * np.uint16(26 - 6)

    # A leading digit stays zero or not zero, so that a number stays a number with as many digits.
    firsts = _firsts(np.flatnonzero(sizes > 1), ends)
    leading = firsts[(starts[firsts] == ord("0")) & (starts[firsts + 1] == ord("0"))]
    is_zero = codes[leading] == ord("0")
    sizes[leading[is_zero]] = 1
    starts[leading[~is_zero]], sizes[leading[~is_zero]] = _NONZERO_DIGIT

    changing = np.flatnonzero(sizes > 1)
    ranks = np.arange(len(changing)) - np.searchsorted(changing, ends).take(owners.take(changing))
    groups = np.full(len(codes), -1, np.int8)
    groups[changing] = _EVEN - (ranks & 1)
    groups[_firsts(changing, ends)] = _FIRST
    return starts, sizes, groups


def _firsts(places: Any, ends: Any) -> Any:
    """The first of these places in each text that has one."""
    bounds = np.searchsorted(places, ends)
    return places[bounds[:-1][bounds[:-1] < bounds[1:]]]


@cache
def _class_tables() -> tuple[Any, Any]:
    edges = np.zeros(0x110001, bool)
    edges[::64] = True
    for first, last in _KEPT:
        edges[first : last + 2] = True
    for first, last in (map(ord, pair) for pair in _CLASSES.split()):
        edges[first : last + 2] = [True, *[False] * (last - first), True]
    starts = np.flatnonzero(edges).astype(np.uint32)
    sizes = np.diff(starts)
    return np.repeat(starts[:-1], sizes), np.repeat(sizes.astype(np.uint16), sizes)


def _digests(key: bytes, codes: Any) -> Any:
    """Four words for each text. One call for all the texts is seven times as fast as one for each."""
    texts = stringzilla.split(codes[:-1].tobytes(), _TEXT_END.to_bytes(4))
    digests = bytearray(32 * len(texts))
    stringzilla.hmac_sha256(key, texts, out=digests)
    return np.frombuffer(digests, "<u8")


def _draws(places: Any, owners: Any, ends: Any) -> tuple[Any, Any]:
    """For each of these characters: which word of the digests it draws on, and what it adds to that."""
    owner = owners.take(places)
    offsets = places - ends.take(owner)
    return 4 * owner + (offsets >> 1 & 3), offsets.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)


def _mixed(words: Any) -> Any:
    """A random number from each word, as in SplitMix64."""
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        words ^= words >> np.uint64(shift)
        words *= np.uint64(factor)
    return (words >> np.uint64(32)).astype(np.uint32)
