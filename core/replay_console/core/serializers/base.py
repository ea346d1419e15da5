"""The interface of a serializer."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, ClassVar

from replay_console.core.batch import Batch

Revision = Callable[[Iterable[bytes]], Iterator[bytes]]
"""Turns the lines of a file into its new content, on another thread. Raises ValueError if it is not ours."""


class Serializer(ABC):
    """Writes one file: `head`, then what `encode` returns for each batch, then `foot`."""

    extensions: ClassVar[tuple[str, ...]] = ()
    head: ClassVar[bytes] = b""
    foot: ClassVar[bytes] = b""
    needs_valid_json: ClassVar[bool] = True  # it takes records apart, or makes one document of them

    def __init__(self, state: Any = None, *, can_revise: bool = False) -> None:
        """`can_revise` is true for a file, whose earlier content can be rewritten, and false for a pipe."""
        self.state = state  # plain JSON values, replaced and never changed; a resumed run starts with it
        self.can_revise = can_revise

    def screen(self, batch: Batch) -> Mapping[int, str]:
        """By index, the records that this format cannot hold, and why. They never reach `encode`."""
        return {}

    @abstractmethod
    def encode(self, batch: Batch) -> bytes:
        """The bytes that follow those of the batches before. They do not depend on where batches are cut."""

    def encode_in_pieces(self, batch: Batch) -> Iterable[bytes]:
        """As `encode`. If that would be very large, the pieces are made later, on the thread that writes."""
        return [self.encode(batch)]

    def encode_alone(self, record: Batch) -> bytes:
        """A whole file for one record. It is called on a new serializer."""
        return self.head + self.encode(record) + self.foot

    def revision(self) -> Revision | None:
        """A rewrite of the file that must happen before the bytes of the last `encode` are added.

        In a resumed run, before the first `encode`, it undoes the rewrites made since `state` was saved.
        """
        return None
