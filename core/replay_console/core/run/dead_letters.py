"""Writes each failed record as a JSON line that can be repaired and played again."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import msgspec

from replay_console.core.errors import DestinationError, JobError
from replay_console.core.events import Failure
from replay_console.core.job.model import Job


def dead_letter(failure: Failure) -> bytes:
    letter: dict[str, object] = {
        "file": failure.file.encode(errors="backslashreplace").decode(),
        "line": failure.line,
        "error": failure.error.encode(errors="backslashreplace").decode(),
        "format": failure.format,
    }
    try:
        letter["text"] = failure.data.decode()
    except UnicodeDecodeError:
        letter["base64"] = failure.data
    if failure.prologue:
        letter["prologue"] = failure.prologue.decode(errors="replace")
    return msgspec.json.encode(letter) + b"\n"


class DeadLetters:
    """Does nothing for a job that keeps none."""

    def __init__(self, job: Job, resumed_length: int | None) -> None:
        """Raises JobError rather than lose the letters of an earlier run."""
        self._path = None if job.dead_letters is None or job.dry_run else Path(job.dead_letters)
        self._file: BinaryIO | None = None
        self.length = resumed_length or 0
        is_kept = self._path is not None and self._path.is_file() and self._path.stat().st_size > 0
        if is_kept and resumed_length is None and not job.overwrite:
            raise JobError(
                f"{self._path} holds earlier dead letters; move it, or use --overwrite", "dead_letters"
            )

    def open(self) -> None:
        """What follows the checkpoint is cut off, because those records are about to fail again."""
        if self._path is not None:
            with self._writing():
                self._file = self._path.open("ab")
                if self._path.is_file():
                    self.length = self._file.truncate(min(self.length, self._file.tell()))

    def write(self, failures: Iterable[Failure]) -> None:
        if self._file is not None:
            with self._writing():
                self.length += self._file.write(b"".join(map(dead_letter, failures)))
                self._file.flush()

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
            self._file = None
            raise DestinationError(f"cannot write dead letters to {self._path}: {error.strerror}") from error
