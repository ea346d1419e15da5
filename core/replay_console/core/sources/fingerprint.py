"""What a checkpoint knows of a part, to tell whether it has changed."""

from msgspec import Struct


class Fingerprint(Struct, frozen=True, array_like=True):
    """Checkpoints store it, so new fields go at the end, with defaults."""

    name: str
    member: str | None  # its name inside a zip or tar file
    size: int
    digest: str  # of samples of a file's first `size` bytes; for other parts, whatever identifies them
    modified: int | None = None  # nanoseconds since 1970
    checksum: tuple[int, int] = (0, 0)  # a length, and the CRC-32 of every byte up to it
