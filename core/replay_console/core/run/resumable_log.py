"""A file of lines beside a run, such as its dead letters. A resumed run cuts it back to the checkpoint."""

import os
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from msgspec import Struct
from msgspec.structs import astuple

from replay_console.core.errors import DestinationError, JobError
from replay_console.core.job.model import Job
from replay_console.core.system.storing import crc_of


class Kept(Struct, frozen=True):
    """How far a log is written. Checkpoints store this."""

    name: str
    length: int = 0
    checksum: int = 0


class ResumableLog:
    """Does nothing for a job that keeps none."""

    def __init__(self, job: Job, option: str, resumed: Kept | None, *, replaces: bytes | None = None) -> None:
        """`option` names the file. Raises JobError if it has content that does not start with `replaces`."""
        path, self._what = getattr(job, option), option.replace("_", " ")
        self._path = None if path is None or job.dry_run else Path(path)
        self._file: BinaryIO | None = None
        self.kept = None if self._path is None else Kept(self._path.name)
        if self._path is None or not self._path.is_file() or not self._path.stat().st_size:
            return
        if resumed is not None and _starts_with(self._path, resumed):
            self.kept = resumed
        elif not (job.overwrite or (replaces and crc_of(self._path, len(replaces)) == zlib.crc32(replaces))):
            content = "something else" if replaces else f"earlier {self._what}"
            raise JobError(f"{self._path} holds {content}; move it, or use --overwrite", option)

    def open(self) -> None:
        """What follows the checkpoint is cut off, because those records are about to be played again."""
        if self._path is not None and self.kept is not None:
            with self._writing():
                self._file = self._path.open("ab")
                if self._path.is_file():
                    self._file.truncate(self.kept.length)

    def write(self, lines: Iterable[bytes]) -> None:
        if self._file is not None and self.kept is not None and (data := b"".join(lines)):
            with self._writing():
                self._file.write(data)
                self._file.flush()
            name, length, checksum = astuple(self.kept)
            self.kept = Kept(name, length + len(data), zlib.crc32(data, checksum))

    def sync(self) -> None:
        if self._file is not None and self._path is not None and self._path.is_file():
            with self._writing():
                os.fsync(self._file.fileno())

    def close(self) -> None:
        if self._file is not None:
            with self._writing():
                self._file.close()

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            file, self._file = self._file, None
            with suppress(OSError):  # it fails again over what is buffered
                if file is not None:
                    file.close()
            raise DestinationError(f"cannot write {self._what} to {self._path}: {error.strerror}") from error


def _starts_with(path: Path, kept: Kept) -> bool:
    try:
        return (path.name, crc_of(path, kept.length)) == (kept.name, kept.checksum)
    except OSError:
        return False
