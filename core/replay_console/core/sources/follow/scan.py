"""Reads the starts of the listed files, to recognise them. Each listing gets a new scan."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import closing
from functools import cache
from typing import TypeVar

from replay_console.core.archive.rotation import possible_originals
from replay_console.core.sources.follow.listing import Entry, entry_at, paths_in
from replay_console.core.sources.follow.log_file import COMPARED_BYTES, Inode, LogFile, Prefix, open_log_file

T = TypeVar("T")


class Scan:
    def __init__(self) -> None:
        self.is_stale = False  # files moved during the scan, so it must be repeated
        self.unreadable: dict[Entry, OSError] = {}
        self.head = cache(lambda entry: self.ask(entry, lambda content: content.prefix(COMPARED_BYTES)))
        self._folder = cache(_Folder)

    def ask(self, entry: Entry, question: Callable[[LogFile], T]) -> T | None:
        """None if the file cannot be read."""
        try:
            with closing(open_log_file(entry.path, entry.inode)) as content:
                return question(content)
        except FileNotFoundError:
            self.is_stale = True
        except OSError as error:
            self.unreadable[entry] = error
        return None

    def starts_with(self, entry: Entry, known: Prefix) -> bool | None:
        return self.ask(entry, lambda content: content.starts_with(known))

    def by_start(self, entries: Iterable[Entry]) -> dict[tuple[int, ...], list[Entry]]:
        """Maps the `heads` of a prefix to the files that may start with that prefix."""
        index = defaultdict(list)
        for entry in entries:
            if (head := self.head(entry)) is not None:
                for count in range(len(head.heads) + 1):
                    index[head.heads[:count]].append(entry)
        return index

    def renamed(self, path: str, inode: Inode) -> Entry | None:
        """The file with this inode in the folder of `path`, whether or not the job matches it."""
        return self._folder(os.path.dirname(path)).by_inode.get(inode)

    def named_after(self, path: str) -> list[Entry]:
        return self._folder(os.path.dirname(path)).by_original.get(path, [])


class _Folder:
    def __init__(self, folder: str) -> None:
        self.by_inode = {entry.inode: entry for entry in map(entry_at, sorted(paths_in(folder))) if entry}
        self.by_original: dict[str, list[Entry]] = defaultdict(list)
        for entry in self.by_inode.values():
            for original in possible_originals(entry.path):
                self.by_original[original].append(entry)
