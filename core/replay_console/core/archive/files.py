"""One file of an archive."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from replay_console.core.archive.sources import Source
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
    source: Callable[[], Source] | None = field(default=None, compare=False)  # for all but a plain file

    def open(self, job: Job) -> Stream:
        """Raises ArchiveError."""
        try:
            source = self.source() if self.source else open(self.path or "", "rb", buffering=0)  # noqa: SIM115
        except OSError as error:
            raise ArchiveError(error.strerror or str(error)) from error
        return Stream(source, self.name, encoding=job.encoding)
