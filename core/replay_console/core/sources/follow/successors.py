"""Finds the file in which a log goes on, once its own has been truncated, replaced or removed."""

import os
from collections.abc import Iterable, Iterator

from replay_console.core.archive.rotation import live_path, possible_originals
from replay_console.core.sources.follow.listing import Entry
from replay_console.core.sources.follow.log import Log
from replay_console.core.sources.follow.log_file import Inode, Prefix
from replay_console.core.sources.follow.scan import Scan

_DISTINCTIVE_BYTES = 1024  # bytes; fewer may be the same in two files by chance, as a header is


class Successors:
    """No file is the successor of two logs."""

    def __init__(self, scan: Scan, free: list[Entry], taken: Iterable[Inode | None]) -> None:
        self.taken = set(taken)
        self._scan = scan
        self._free = free
        self._free_inodes = {entry.inode for entry in free}
        self._by_start = scan.by_start(free)

    def of_lost(self, log: Log, *, is_resuming: bool) -> Entry | None:
        """For a log that was there at the last scan."""
        seen = log.known.seen
        was_truncated = log.known.inode in self._free_inodes

        def is_likely(entry: Entry) -> bool:
            if seen.size >= _DISTINCTIVE_BYTES or was_truncated or _is_rotation_of(log, entry):
                return True
            # A short file of the same name counts if it has grown, or may have moved between two runs.
            # Otherwise it is a new file that happens to start with the same line.
            has_same_name = os.path.basename(entry.path) == os.path.basename(log.path)
            return has_same_name and (is_resuming or entry.signature[0] > seen.size)

        alike = filter(is_likely, self._by_start.get(seen.heads, []))
        likeliest_first = sorted(alike, key=lambda entry: _distance(log, entry))
        return self._first_with(seen, [*likeliest_first, *self._scan.named_after(log.path)])

    def of_gone(self, log: Log) -> Entry | None:
        alike = self._by_start.get(log.known.seen.heads, [])
        return self._first_with(log.known.seen, [entry for entry in alike if _is_rotation_of(log, entry)])

    def cut_short(self, log: Log) -> tuple[Entry, Prefix] | None:
        """A copy that lacks the last lines that we read, since they were written after it was made."""
        seen = log.known.seen
        for entry in self._untaken(self._scan.named_after(log.path)):
            whole = self._scan.ask(entry, lambda content: content.prefix(seen.size))
            if whole is not None and entry.inode in self._free_inodes and whole.could_grow_into(seen):
                self.taken.add(entry.inode)
                return entry, whole
        return None

    def left_over(self) -> list[Entry]:
        return list(self._untaken(self._free))

    def _first_with(self, seen: Prefix, entries: list[Entry]) -> Entry | None:
        for entry in self._untaken(entries):
            if self._scan.starts_with(entry, seen):
                self.taken.add(entry.inode)
                return entry
        return None

    def _untaken(self, entries: list[Entry]) -> Iterator[Entry]:
        return (entry for entry in entries if entry.inode not in self.taken)


def _is_rotation_of(log: Log, entry: Entry) -> bool:
    """Only names are compared, since rotation may move a file to another folder."""
    originals = possible_originals(os.path.basename(entry.path))
    name = os.path.basename(log.path)
    return name != os.path.basename(entry.path) and not originals.isdisjoint({name, live_path(name)})


def _distance(log: Log, entry: Entry) -> tuple[bool, bool]:
    return entry.path != log.path, os.fsencode(entry.key) != log.known.key
