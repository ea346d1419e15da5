"""The bytes of a file as they are stored, before decompression and decoding."""

from collections.abc import Callable
from typing import Protocol

Read = Callable[[int], bytes | None]
"""Returns about so many bytes: b"" at the end, None for nothing yet."""


class RawFile(Protocol):
    """A binary file object. If it also has `seek`, a stream skips in it without reading."""

    def read(self, size: int, /) -> bytes | None: ...

    def tell(self) -> int: ...

    def close(self) -> None: ...
