"""Parts a damaged span at every joint, so that the sound values between the bad ones still come many at once.

A piece that starts where a value must, and is valid JSON, is that value. What a bad piece holds is left
to the scanner, so the records are the same as without a sieve.
"""

from itertools import repeat
from operator import concat
from typing import Any, NamedTuple

from replay_console.core.archive.encoding import not_utf8
from replay_console.core.readers.json.syntax import rejected

_FEW_BAD = 8


class Stretch(NamedTuple):
    values: list[bytes]  # none where a bad piece starts
    length: int = 0  # in bytes, with the gaps between them


def sift(span: bytes, offset: int, gap: bytes, opening: bytes, limit: int) -> dict[int, Stretch] | None:
    """By their offsets. None if so many pieces are bad that the joint must also occur inside values."""
    first, *rest = span.split(gap + opening)
    pieces: list[Any] = [first, *map(concat, repeat(opening), rest)]
    bad = set(rejected(pieces))
    if len(span) > limit or not_utf8(span):
        bad.update(at for at, piece in enumerate(pieces) if len(piece) > limit or not_utf8(piece))
    if len(bad) > max(len(pieces) // 4, _FEW_BAD):
        return None
    stretches, start = {}, 0
    for stop in [*sorted(bad), len(pieces)]:
        if sound := pieces[start:stop]:
            length = sum(map(len, sound)) + len(gap) * (len(sound) - 1)
            stretches[offset] = Stretch(list(map(bytes.rstrip, sound)), length)
            offset += length + len(gap)
        if stop < len(pieces):
            stretches[offset] = Stretch([])
            offset += len(pieces[stop]) + len(gap)
        start = stop + 1
    return stretches
