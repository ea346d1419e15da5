"""Room for a copy of an archive's bytes. They are not masked yet, so under --mask they stay off the disk."""

import io
import tempfile
from typing import IO, Any

from replay_console.core.errors import ArchiveError

MOST_UNMASKED_BYTES = 64 * 1024 * 1024


def scratch_file(*, is_masked: bool, advice: str = "", in_memory: int = 0) -> IO[bytes]:
    """A temporary file, once it holds over `in_memory` bytes. With a mask, a write may raise ArchiveError."""
    if is_masked:
        return _InMemory(advice)
    if in_memory:
        return tempfile.SpooledTemporaryFile(in_memory, prefix="replay-console-")
    return tempfile.TemporaryFile(prefix="replay-console-")


class _InMemory(io.BytesIO):
    def __init__(self, advice: str) -> None:
        self._advice = advice

    def write(self, data: Any, /) -> int:
        if self.tell() + len(data) > MOST_UNMASKED_BYTES:
            raise ArchiveError(
                f"over {MOST_UNMASKED_BYTES >> 20} MiB of it would have to wait in the temporary folder, "
                f"where --mask allows no unmasked data; {self._advice}"
            )
        return super().write(data)
