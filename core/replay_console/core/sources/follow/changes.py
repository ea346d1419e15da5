"""Decides when the files must be listed again, and which logs have only grown."""

import os
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from replay_console.core.archive.paths import would_read
from replay_console.core.archive.rotation import is_compressed_name, live_path
from replay_console.core.events import Note
from replay_console.core.job.model import Job
from replay_console.core.sources.follow.listing import Entry, is_of_interest, list_entries
from replay_console.core.sources.follow.log import Log
from replay_console.core.sources.follow.watch import Watch, folders_of

_TRIES, _QUICK_SECONDS = 5, 0.05
_RELIST_SECONDS = 1.0  # a network disk may report no changes, so files are also listed this often
_RELIST_SHARE = 0.003  # the most of our time that those listings may take
_POLL_SECONDS, _POLL_SHARE = 0.08, 0.1  # the same, where the system refuses to watch


class Changes:
    def __init__(self, job: Job) -> None:
        self.must_list = True
        self.notes: list[Note] = []
        self._job = job
        self._watch: Watch | None = Watch()
        self._by_path: dict[str, Log] = {}
        self._folders: set[str] = set()
        self._unseen: set[str] = set()  # written to, and in no listing since
        self._vanished: dict[str, tuple[str | None, bool]] = {}  # its new path, and whether no name came
        self._began = self._due = 0.0

    def entries(self, logs: list[Log]) -> list[Entry]:
        self.must_list, self._began = False, time.thread_time()
        paths = [log.path for log in logs]
        known, self._folders = self._folders, folders_of(self._job, paths)
        for folder in sorted(self._folders - known):
            if not os.access(folder, os.R_OK | os.X_OK):
                self.notes.append(Note(f"{folder} may not be read, so files in it may be missed.", True))
        for _ in range(_TRIES):  # a listing taken in the middle of a rotation can miss a file
            before = self._folder_times()
            entries = list_entries(self._job, self._folders, paths)
            if self._folder_times() == before or time.thread_time() - self._began > _QUICK_SECONDS:
                break
        self._unseen -= {entry.path for entry in entries}
        return entries

    def vanished(self, logs: Iterable[Log]) -> dict[str, bool]:
        """Files that came and went between two listings, and whether their loss is certain."""
        vanished, self._vanished = self._vanished, {}
        if not vanished:
            return {}
        known = {os.path.abspath(name) for log in logs for name in (log.name, log.path)}

        def plays(path: str | None) -> bool:
            return path is not None and (path in known or would_read(self._job, Path(path)))

        return {
            path: is_certain
            for path, (new_path, is_certain) in sorted(vanished.items())
            if path not in known and plays(path) and not plays(new_path)
        }

    def _folder_times(self) -> list[int] | None:
        with suppress(OSError):
            return [os.stat(folder).st_mtime_ns for folder in self._folders]
        return None

    def watch(self, logs: list[Log]) -> None:
        """Call it after each listing, with the logs that are now present."""
        self._by_path = {log.path: log for log in logs}
        self._by_path |= {os.path.realpath(log.path): log for log in logs if os.path.islink(log.path)}
        least, share = (_RELIST_SECONDS, _RELIST_SHARE) if self._watch else (_POLL_SECONDS, _POLL_SHARE)
        if self._watch is not None:
            targets = filter(os.path.isdir, {os.path.dirname(path) for path in self._by_path})
            self._watch.set_folders(self._folders.union(targets))
        self._due = time.monotonic() + max(least, (time.thread_time() - self._began) / share)

    def wait(self) -> Iterable[Log]:
        """The logs that were written to. Returns within a tenth of a second."""
        paths = self._changed_paths()
        self.must_list |= paths is None or time.monotonic() >= self._due
        touched, written = [], self._watch.written if self._watch else set()
        for path in paths or ():
            if (log := self._by_path.get(path)) is None:
                if path in written and live_path(path) == path and is_of_interest(self._job, path):
                    self._unseen.add(path)
                self.must_list = self.must_list or self._may_matter(path)
            elif log.is_in_place() and not is_compressed_name(path):
                touched.append(log)
            else:
                self.must_list = True
                if path in written and log.tail is None and not os.path.lexists(path):
                    log.known = replace(log.known, has_unread=True)
        self._find_vanished(is_unwatched=paths is None)
        return touched

    def _find_vanished(self, *, is_unwatched: bool) -> None:
        watch = self._watch or Watch()
        left = self._unseen if is_unwatched else self._unseen & watch.deleted
        if gone := {path for path in left if not os.path.lexists(path)}:
            self._unseen -= gone
            self.must_list = True
            new = (path for path in watch.written - self._by_path.keys() if is_of_interest(self._job, path))
            is_certain = not (is_unwatched or any(map(os.path.lexists, new)))
            self._vanished |= {path: (watch.renamed.get(path), is_certain) for path in gone}

    def _may_matter(self, path: str) -> bool:
        return path in self._folders or os.path.isdir(path) or is_of_interest(self._job, path)

    def _changed_paths(self) -> set[str] | None:
        if self._watch is None:
            time.sleep(_POLL_SECONDS)
            return set()
        try:
            return self._watch.wait()
        except OSError as error:
            self.notes.append(Note(f"Cannot watch for changes ({error}), so the files are polled.", True))
            self.close()
            return None

    def close(self) -> None:
        if self._watch is not None:
            self._watch.close()
        self._watch = None
