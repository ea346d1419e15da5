"""Waits for the file system to report changes."""

import os
from collections.abc import Generator, Iterable, Iterator
from pathlib import Path
from typing import Any

from replay_console.core.archive.globbing import expand
from replay_console.core.job.model import Job
from replay_console.core.sources.follow.renames import Renames

_WAIT_MS = 90
_STEP_MS = 15  # a change is reported one or two steps after it happens


class Watch:
    def __init__(self) -> None:
        self.folders: set[str] = set()
        self.written: set[str] = set()  # those of the last changed paths that were made or written to
        self.deleted: set[str] = set()  # and those that went, by a rename too
        self.renamed: dict[str, str] = {}
        self._renames: Renames | None = None
        self._changes: Generator[set[tuple[Any, str]]] | None = None

    def set_folders(self, folders: set[str]) -> None:
        if folders != self.folders:
            self.close()
            self.folders = folders

    def wait(self) -> set[str] | None:
        """The paths that have changed, as soon as there are any, or none after a short while.

        None means that changes may have been missed. Raises OSError if the system will not watch.
        """
        from watchfiles import Change, watch

        self.written, self.deleted = set(), set()
        self._renames = self._renames or Renames(self.folders)
        is_new = self._changes is None
        if self._changes is None:
            self._changes = watch(
                *self.folders,
                watch_filter=None,
                recursive=False,
                debounce=_STEP_MS,
                step=_STEP_MS,
                rust_timeout=_WAIT_MS,
                yield_on_timeout=True,
                ignore_permission_denied=True,
            )
        try:
            changes = next(self._changes)
        except (FileNotFoundError, RuntimeError):  # a folder has gone, or a name is not UTF-8
            self.close()
            return None
        self.written = {path for change, path in changes if change != Change.deleted}
        self.deleted = {path for change, path in changes if change == Change.deleted}
        self.renamed = self._renames.recent()
        if self.deleted & self.folders:  # the system would not watch a new folder of the same name
            self.close()
        return None if is_new else {path for _, path in changes}

    def close(self) -> None:
        if self._changes is not None:
            self._changes.close()
        if self._renames is not None:
            self._renames.close()
        self._changes = self._renames = None


def folders_of(job: Job, paths: Iterable[str]) -> set[str]:
    """The folders to watch: those of `paths`, and those in which a match of the job could appear."""
    folders = {os.path.dirname(path) for path in paths}
    for pattern in job.paths:
        folders.update(map(os.path.abspath, _searched(os.path.abspath(os.path.expanduser(pattern)))))
    return set(filter(os.path.isdir, folders))


def _searched(pattern: str) -> Iterator[str]:
    if os.path.isdir(pattern):
        yield from expand(pattern, ["**", os.curdir])
        return
    for folder in (Path(pattern), *Path(pattern).parents):
        if os.path.isdir(folder):
            yield str(folder)
            return
        yield from expand(folder.anchor, [*folder.parts[1:], os.curdir])
