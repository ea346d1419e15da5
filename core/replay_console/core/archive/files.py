"""One file of an archive."""

from collections.abc import Callable
from typing import NamedTuple

from replay_console.core.archive.compression import DamagedData
from replay_console.core.archive.raw import RawFile
from replay_console.core.archive.storage.stored import StoredFile
from replay_console.core.archive.stream import Stream
from replay_console.core.errors import ArchiveError
from replay_console.core.job.model import Job


class ArchiveFile(NamedTuple):
    """A whole file, a member of a zip or tar file, or a pipe."""

    name: str  # as shown to the user
    key: str  # relative to the path that found it, so the same on every host
    stored: StoredFile  # the whole file, also for a member
    size: int  # its share of the stored bytes
    open_raw: Callable[[], RawFile]
    member: str | None = None
    is_pipe: bool = False

    def open(self, job: Job, damage: DamagedData | None = None) -> Stream:
        """Raises ArchiveError. With `damage`, the stream gives only what comes before it."""
        if damage is not None and not damage.sound_bytes:
            raise damage
        try:
            return Stream(self.open_raw(), self.name, encoding=job.encoding, damage=damage)
        except OSError as error:
            raise ArchiveError(error.strerror or str(error)) from error
