"""Writes each failed record as a JSON line that can be repaired and played again."""

import os
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from msgspec import Struct
from msgspec.structs import astuple

from replay_console.core.errors import DestinationError, JobError
from replay_console.core.events import Failure
from replay_console.core.job.model import Job
from replay_console.core.system.json_values import dump_json
from replay_console.core.system.storing import crc_of


def dead_letter(failure: Failure) -> bytes:
    letter: dict[str, object] = {
        "file": failure.file,
        "line": failure.line,
        "error": failure.error,
        "format": failure.format,
    }
    try:
        letter["text"] = failure.data.decode()
    except UnicodeDecodeError:
        letter["base64"] = failure.data
    if failure.prologue:
        letter["prologue"] = failure.prologue.decode(errors="replace")
    if failure.subject is not None:
        letter["subject"] = failure.subject.decode(errors="backslashreplace")
    if failure.headers:
        letter["headers"] = failure.headers.decode(errors="backslashreplace").split("\r\n")[:-1]
    return dump_json(letter) + b"\n"


class Kept(Struct, frozen=True):
    """How far a dead-letter file is written."""

    name: str
    length: int = 0
    checksum: int = 0


class DeadLetters:
    """Does nothing for a job that keeps none."""

    def __init__(self, job: Job, resumed: Kept | None) -> None:
        """Raises JobError rather than lose letters that are not those of the run being resumed."""
        self._path = None if job.dead_letters is None or job.dry_run else Path(job.dead_letters)
        self._file: BinaryIO | None = None
        self.kept = None if self._path is None else Kept(self._path.name)
        if self._path is None or not self._path.is_file() or not self._path.stat().st_size:
            return
        if resumed is not None and _starts_with(self._path, resumed):
            self.kept = resumed
        elif not job.overwrite:
            raise JobError(
                f"{self._path} holds earlier dead letters; move it, or use --overwrite", "dead_letters"
            )

    def open(self) -> None:
        """What follows the checkpoint is cut off, because those records are about to fail again."""
        if self._path is not None and self.kept is not None:
            with self._writing():
                self._file = self._path.open("ab")
                if self._path.is_file():
                    self._file.truncate(self.kept.length)

    def write(self, failures: Iterable[Failure]) -> None:
        if self._file is not None and self.kept is not None:
            letters = b"".join(map(dead_letter, failures))
            with self._writing():
                self._file.write(letters)
                self._file.flush()
            name, length, checksum = astuple(self.kept)
            self.kept = Kept(name, length + len(letters), zlib.crc32(letters, checksum))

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
            raise DestinationError(f"cannot write dead letters to {self._path}: {error.strerror}") from error


def _starts_with(path: Path, kept: Kept) -> bool:
    try:
        return (path.name, crc_of(path, kept.length)) == (kept.name, kept.checksum)
    except OSError:
        return False
