"""Lists the files of a follow: those that the job names, and the rotated files beside them."""

import os
import stat
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from replay_console.core.archive.paths import matching_names, would_read
from replay_console.core.archive.rotation import generation, live_path, logrotate_number
from replay_console.core.job.model import Job
from replay_console.core.sources.follow.log_file import Inode, Signature, inode_of, signature_of


@dataclass(frozen=True, slots=True)
class Entry:
    path: str  # absolute
    name: str  # as shown to the user
    key: str
    inode: Inode
    signature: Signature
    is_matched: bool  # by the job's own paths

    @property
    def changed_at(self) -> int:
        return self.signature[1]


def entry_at(name: str, key: str | None = None) -> Entry | None:
    """None unless it is a regular file. Only a match of the job's paths has a key."""
    with suppress(OSError):
        if stat.S_ISREG((status := os.stat(name)).st_mode):
            facts = inode_of(status), signature_of(status), key is not None
            return Entry(os.path.abspath(name), name, key or os.path.basename(name), *facts)
    return None


def _own_paths(job: Job) -> set[str]:
    """The files that the run writes. By name, since a checkpoint gets a new inode at each save."""
    return set(map(os.path.abspath, job.own_files))


def is_of_interest(job: Job, path: str) -> bool:
    return path not in _own_paths(job) and any(
        would_read(job, Path(name)) for name in {path, live_path(path)}
    )


def list_entries(job: Job, folders: Iterable[str], known_paths: Iterable[str]) -> list[Entry]:
    """Each file once, in playing order. The known paths are listed whether or not they match."""
    entries = [entry_at(name, key) for name, key in matching_names(job)]
    matched = {entry.path for entry in entries if entry}
    others = (path for folder in folders for path in paths_in(folder) if path not in matched)
    siblings = {path for path in others if live_path(path) != path and is_of_interest(job, path)}
    entries += map(entry_at, sorted(siblings.union(known_paths) - matched))
    once: dict[Inode, Entry] = {}
    own = _own_paths(job)
    for entry in entries:
        if entry is not None and entry.path not in own:
            once.setdefault(entry.inode, entry)
    return list(once.values())


def paths_in(folder: str) -> Iterator[str]:
    with suppress(OSError):
        yield from (os.path.join(folder, name) for name in os.listdir(folder))


def oldest_first(entries: Iterable[Entry], live_paths: set[str]) -> list[Entry]:
    """Put the generations of each log in the order of their writing. Other files keep their order."""
    generations: dict[str, list[Entry]] = defaultdict(list)
    for entry in entries:
        live = live_path(entry.path)
        generations[live if live in live_paths or not entry.is_matched else entry.path].append(entry)

    def age(entry: Entry, live: str) -> tuple[bool, int, int, int]:
        """Numbers outrank times where they are sure, since copying a folder gives its files new times."""
        return (
            entry.path == live,
            -(logrotate_number(entry.path) or 0),
            entry.changed_at,
            -generation(entry.path),
        )

    return [
        entry for live, files in generations.items() for entry in sorted(files, key=partial(age, live=live))
    ]
