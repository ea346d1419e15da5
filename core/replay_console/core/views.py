"""Payloads that still lie in the block that they were read from."""

from collections.abc import Iterator, Sequence
from itertools import repeat
from operator import concat
from typing import Any, cast, overload


class Views(Sequence[bytes]):
    """Most records go from block to socket unseen, so they are copied into bytes only if someone looks."""

    __slots__ = ("_copies", "buffers", "sizes")

    def __init__(self, buffers: list[Any], sizes: list[int]) -> None:
        self.buffers = buffers
        self.sizes = sizes
        self._copies: list[bytes] | None = None

    def __len__(self) -> int:
        return len(self.sizes)

    @overload
    def __getitem__(self, index: int) -> bytes: ...
    @overload
    def __getitem__(self, index: slice) -> "Views": ...
    def __getitem__(self, index: int | slice) -> "bytes | Views":
        if isinstance(index, slice):
            return Views(self.buffers[index], self.sizes[index])
        return bytes(self.buffers[index])

    def __iter__(self) -> Iterator[bytes]:
        if self._copies is None:
            self._copies = cast("list[bytes]", list(map(concat, repeat(b""), self.buffers)))  # beats bytes()
        return iter(self._copies)

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)


def buffers(payloads: Sequence[bytes]) -> Sequence[bytes]:
    """The payloads with no copy made. They are good for joining and decoding, and for nothing else."""
    return payloads.buffers if isinstance(payloads, Views) else payloads


def sizes(payloads: Sequence[bytes]) -> list[int]:
    return payloads.sizes if isinstance(payloads, Views) else list(map(len, payloads))
