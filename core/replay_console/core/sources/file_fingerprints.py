"""Makes and compares the fingerprints of files."""

import threading
from collections.abc import Iterator, Sequence
from itertools import accumulate

from msgspec.structs import replace

from replay_console.core.archive.files import ArchiveFile
from replay_console.core.archive.storage.stored import StoredFile
from replay_console.core.sources.fingerprint import Fingerprint
from replay_console.core.system.storing import encodable

_CHECKSUMMED_AT_ONCE = 64 * 1024 * 1024  # bytes; the rest are read on a thread, beside the run


def fingerprint_of(file: ArchiveFile) -> Fingerprint:
    """Without a checksum, so it reads only samples."""
    size = file.stored.size
    return Fingerprint(
        encodable(file.name), file.member, size, file.stored.digest(size), file.stored.modified
    )


def samples_match(files: Sequence[ArchiveFile], known: Sequence[Fingerprint]) -> bool:
    return len(files) == len(known) and all(
        (file.member, file.stored.digest(was.size)) == (was.member, was.digest)
        for file, was in zip(files, known, strict=True)
    )


class FullComparison:
    """Compares files by a checksum of every byte, which takes too long to wait for."""

    def __init__(self) -> None:
        self._earlier: dict[StoredFile, tuple[int, int]] = {}  # checksums that a resumed run goes on with
        self._is_closed = False

    def matches(self, stored: StoredFile, known: Fingerprint) -> bool:
        """Only a file whose modification time has changed is read again."""
        if not (length := known.checksum[0]):
            return True
        self._earlier[stored] = known.checksum
        return stored.modified == known.modified or known.checksum in stored.checksums(0, 0, length)

    def fingerprints(self, files: Sequence[ArchiveFile]) -> list[Fingerprint]:
        """A thread goes on replacing items of the list, as their checksums reach further."""
        found = list(map(fingerprint_of, files))
        # The first member of a zip or tar file stands for all of them.
        firsts = {file.stored: id for id, file in reversed(list(enumerate(files)))}
        for stored, checksum in self._earlier.items():
            found[firsts[stored]] = replace(found[firsts[stored]], checksum=checksum)

        def add_checksums() -> Iterator[int]:
            for id in sorted(firsts.values()):
                for checksum in files[id].stored.checksums(*found[id].checksum, found[id].size):
                    bytes_read = checksum[0] - found[id].checksum[0]
                    found[id] = replace(found[id], checksum=checksum)
                    yield bytes_read
                    if self._is_closed:
                        return

        steps = add_checksums()
        if any(total >= _CHECKSUMMED_AT_ONCE for total in accumulate(steps)):
            threading.Thread(target=sum, args=(steps,), name="fingerprint", daemon=True).start()
        return found

    def close(self) -> None:
        self._is_closed = True
