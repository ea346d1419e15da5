"""The interface of a serializer."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, ClassVar

from replay_console.core.batch import Batch

Revision = Callable[[Iterable[bytes]], Iterator[bytes]]
"""Turns the lines of a file into its new content, on another thread. Raises ValueError for a foreign file."""


class Serializer(ABC):
    """Writes one file: `head`, then what `encode` returns for each batch, then `foot`."""

    extensions: ClassVar[tuple[str, ...]] = ()
    head: ClassVar[bytes] = b""
    foot: ClassVar[bytes] = b""

    def __init__(self, state: Any = None, *, can_revise: bool = False) -> None:
        """`can_revise` tells that what is written can still be changed, which it cannot in a pipe."""
        self.state = state  # plain JSON values, replaced and never changed; a resumed run starts with it
        self.can_revise = can_revise

    def screen(self, batch: Batch) -> Mapping[int, str]:
        """By index, the records that this format cannot hold, and why. They never reach `encode`."""
        return {}

    @abstractmethod
    def encode(self, batch: Batch) -> bytes:
        """The bytes that follow those of the batches before. They do not depend on where batches are cut."""

    def encode_alone(self, record: Batch) -> bytes:
        """A whole file for one record. Asked of a new serializer."""
        return self.head + self.encode(record) + self.foot

    def revision(self) -> Revision | None:
        """What the last `encode` needs done to the file before its bytes are added.

        Before any `encode` of a resumed run: what undoes the revisions made since `state`.
        """
        return None
