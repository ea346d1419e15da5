"""One file of an archive."""

from dataclasses import dataclass
from pathlib import Path

from replay_console.core.archive.stream import Stream
from replay_console.core.errors import ArchiveError
from replay_console.core.job.model import Job


@dataclass(frozen=True)
class ArchiveFile:
    """A file on disk, a member of a zip or tar file, or standard input."""

    name: str  # as shown to the user
    key: str  # relative to the path that found it, so the same on every host
    path: Path | None  # None for standard input
    size: int  # its share of the bytes on disk
    member: str | None = None

    def open(self, job: Job) -> Stream:
        """Raises ArchiveError."""
        assert self.path is not None
        try:
            return Stream(self.path.open("rb"), self.name, encoding=job.encoding)
        except OSError as error:
            raise ArchiveError(error.strerror or str(error)) from error
