"""Gives each text a pseudonym of the same shape, which no other text gets.

A hash would make short values collide, so each character is shifted within its class instead, in the rounds
of a Feistel network. That can be undone only with the key, and it never leaves a text as it was.
"""

import re
from collections.abc import Sequence
from functools import cache
from hashlib import blake2b, sha256
from itertools import filterfalse, pairwise
from typing import Any

import numpy as np
from msgspec import json

_KEPT = [(0, 0xBF), (0xD7, 0xD7), (0xF7, 0xF7), (0x2000, 0x206F), (0x3000, 0x303F)]  # punctuation and spaces
_CLASSES = "09 AZ az ÀÖ ØÞ ßö øÿ ΑΡ ΣΩ αω АЯ ая את ぁゖ ァヺ 一龥 가힣"  # first and last; else a block of 64
_NONZERO_DIGIT = ord("1"), 9
_HEXADECIMAL = re.compile(r"[0-9a-fA-F-]{16,}").fullmatch
_NUMBER = re.compile(r"(-?\d+(?:\.\d*[1-9])?)(.*)")  # the rest is trailing zeros and the exponent
_INTEGER_LIMITS = {10: 2**31, 19: 2**63}  # by number of digits
_FIRST, _ODD, _EVEN = range(3)  # the groups of a text's characters
_MOST_CACHED_BYTES = 32 * 1024 * 1024
_ENTRY_BYTES = 150


class Pseudonyms:
    def __init__(self, key: str) -> None:
        secret = key.encode(errors="surrogateescape")
        self._round_keys = [sha256(b"mask %d %b" % (number, secret)).digest()[:16] for number in range(4)]
        self._known: dict[bytes, bytes] = {}
        self._known_bytes = 0

    def of_values(self, values: Sequence[bytes]) -> list[bytes]:
        """For JSON strings, numbers and literals. Raises ValueError for a string that is not text."""
        if self._known_bytes > _MOST_CACHED_BYTES:
            self._known, self._known_bytes = {}, 0
        known = self._known
        if new := [value for value in dict.fromkeys(values) if value not in known]:
            known.update(self._of_new_values(new))
            self._known_bytes += 2 * sum(map(len, new)) + _ENTRY_BYTES * len(new)
        return list(map(known.__getitem__, values))

    def _of_new_values(self, values: list[bytes]) -> dict[bytes, bytes]:
        strings = [value for value in values if value[:1] == b'"']
        texts = json.decode(b"[%b]" % b",".join(strings), type=list[str])
        found = dict(zip(strings, map(json.encode, self.of_texts(texts)), strict=True))
        if integers := list(filter(bytes.isdigit, values)):
            found.update(
                zip(integers, map(str.encode, self.of_texts(list(map(bytes.decode, integers)))), strict=True)
            )
        if others := list(filterfalse(found.__contains__, values)):
            numbers = {one: parts for one in others if (parts := _NUMBER.fullmatch(one.decode()))}
            masked = self.of_texts([parts[1] for parts in numbers.values()])
            for (number, parts), digits in zip(numbers.items(), masked, strict=True):
                found[number] = (digits + parts[2]).encode()
            # With only two values, any exchange of them would still tell which is which.
            found |= {b"true": b"false", b"false": b"false", b"null": b"null"}
        return found

    def of_texts(self, texts: list[str]) -> list[str]:
        """An integer that fits in 32 or 64 bits still does."""
        masked = self._shifted(texts) if texts else []
        rows = [row for row, text in enumerate(texts) if len(text) in _INTEGER_LIMITS and text.isdecimal()]
        while rows := [row for row in rows if _fits(texts[row]) != _fits(masked[row])]:
            for row, text in zip(rows, self._shifted([masked[row] for row in rows]), strict=True):
                masked[row] = text
        return masked

    def _shifted(self, texts: list[str]) -> list[str]:
        codes = np.frombuffer("".join(texts).encode("utf-32-le"), "<u4").copy()
        ends = np.cumsum([0, *map(len, texts)])
        starts, sizes, groups = _classes_of(texts, codes, ends)
        spans = [slice(start, end) for start, end in pairwise((4 * ends).tolist())]
        owners = np.repeat(np.arange(len(texts)), np.diff(ends))
        for round_key, group in zip(self._round_keys, (_ODD, _EVEN, _ODD, _FIRST), strict=True):
            places = np.flatnonzero(groups == group)
            start, size, owner = starts[places], sizes[places], owners[places]
            old = codes[places] - start
            codes[places] = start  # the shifts may depend on all but the characters that they change
            seen = codes.tobytes()
            digests = b"".join([blake2b(round_key + seen[span]).digest() for span in spans])
            shifts = _random_numbers(
                np.frombuffer(digests, "<u8").reshape(-1, 8), owner, places - ends[owner]
            )
            least = int(group == _FIRST)
            codes[places] = start + (old + least + shifts % (size - least)) % size
        whole = codes.tobytes().decode("utf-32-le")
        return [whole[start:end] for start, end in pairwise(ends.tolist())]


def _fits(digits: str) -> bool:
    return digits.isascii() and int(digits) < _INTEGER_LIMITS[len(digits)]


def _classes_of(texts: list[str], codes: Any, ends: Any) -> tuple[Any, Any, Any]:
    """For each character: where its class starts, how large that is, and its group, or -1 if it is kept."""
    all_starts, all_sizes = _class_tables()
    starts, sizes, lengths = all_starts[codes], all_sizes[codes].astype(np.uint32), np.diff(ends)
    if lengths.max(initial=0) >= 16:
        letters = np.repeat(list(map(bool, map(_HEXADECIMAL, texts))), lengths) & (sizes == 26)
        sizes[letters] = 6

    def ranks() -> Any:
        """Of the characters that change, from 0 in each text."""
        counts = np.concatenate([[0], np.cumsum(sizes > 1)])
        return np.where(sizes > 1, counts[:-1] - np.repeat(counts[ends[:-1]], lengths), -1)

    # A leading digit stays zero or not zero, so that a number stays a number with as many digits.
    is_digit = starts == ord("0")
    has_digit_next = np.append(is_digit[1:], False)
    has_digit_next[ends[1:][lengths > 0] - 1] = False
    leading = (ranks() == 0) & is_digit & has_digit_next
    sizes[leading & (codes == ord("0"))] = 1
    starts[leading & (sizes > 1)], sizes[leading & (sizes > 1)] = _NONZERO_DIGIT
    rank = ranks()
    return starts, sizes, np.where(rank > 0, _EVEN - rank % 2, rank)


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


def _random_numbers(digests: Any, owners: Any, offsets: Any) -> Any:
    """One for each character, from a word of its text's digest, mixed with its offset as in SplitMix64."""
    mixed = digests[owners, offsets // 2 % 8] + offsets.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        mixed = (mixed ^ (mixed >> np.uint64(shift))) * np.uint64(factor)
    return mixed >> np.uint64(32)
