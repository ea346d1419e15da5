"""One file of an archive."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from replay_console.core.archive.raw import RawFile
from replay_console.core.archive.stream import Stream
from replay_console.core.errors import ArchiveError
from replay_console.core.job.model import Job


@dataclass(frozen=True)
class ArchiveFile:
    """A file on disk, a member of a zip or tar file, or a pipe."""

    name: str  # as shown to the user
    key: str  # relative to the path that found it, so the same on every host
    path: Path
    size: int = 0  # its share of `disk_size`
    disk_size: int = 0  # of the whole file at `path`
    modified: int | None = None
    member: str | None = None
    is_pipe: bool = False
    open_raw: Callable[[], RawFile] | None = field(default=None, compare=False)  # for all but a plain file

    def open(self, job: Job) -> Stream:
        """Raises ArchiveError."""
        try:
            raw = self.open_raw() if self.open_raw else open(self.path, "rb", buffering=0)  # noqa: SIM115
        except OSError as error:
            raise ArchiveError(error.strerror or str(error)) from error
        return Stream(raw, self.name, encoding=job.encoding)
