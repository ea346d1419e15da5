"""Tells whether a part still holds what it held before."""

import hashlib
from pathlib import Path

from msgspec import Struct

_SAMPLES, _SAMPLE_BYTES = 256, 4096  # a file up to their product is hashed whole


class Fingerprint(Struct, frozen=True, array_like=True):
    """Checkpoints store it, so new fields go at the end, with defaults."""

    name: str
    member: str | None  # its name inside a zip or tar file
    size: int
    digest: str  # of the first `size` bytes of a file; for other parts, whatever identifies them
    modified: int | None = None  # nanoseconds since 1970


def sampled_digest(path: Path, size: int) -> str:
    """The samples spread from the first byte to the last, so an edit that shifts an offset changes one."""
    digest = hashlib.sha256()
    try:
        with path.open("rb", buffering=0) as content:
            if size <= _SAMPLES * _SAMPLE_BYTES:
                digest.update(content.read(size))
            else:
                for sample in range(_SAMPLES):
                    content.seek((size - _SAMPLE_BYTES) * sample // (_SAMPLES - 1))
                    digest.update(content.read(_SAMPLE_BYTES))
    except OSError:
        return "unreadable"
    return digest.hexdigest()[:32]
