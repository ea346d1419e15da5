"""Turns a job's paths into its files."""

import glob
import heapq
import os
import re
import stat
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path, PurePath
from typing import NamedTuple

from replay_console.core.archive.encoding import needs_transcoding
from replay_console.core.archive.files import ArchiveFile
from replay_console.core.archive.globbing import expand
from replay_console.core.archive.pipe import Pipe
from replay_console.core.archive.rotation import oldest_first
from replay_console.core.archive.storage.names import HIDDEN, WILDCARD, glob_covers, is_url, natural_order
from replay_console.core.archive.storage.stored import READ_ONLY, DiskFile, StoredFile
from replay_console.core.archive.unpacking import unpacked
from replay_console.core.errors import JobError
from replay_console.core.job.model import Job
from replay_console.core.job.secrets import without_query
from replay_console.core.system.extras import require_extra
from replay_console.core.system.units import SECOND, parse_duration

_MOST_GROWING = 256  # the files written most recently, which may be appended to during a run


class _Match(NamedTuple):
    name: str
    key: str
    status: os.stat_result | None  # None if it cannot be looked at, and will fail when opened
    remote: StoredFile | None = None

    @property
    def modified(self) -> int | None:
        return self.remote.modified if self.remote else self.status and self.status.st_mtime_ns

    @property
    def identity(self) -> object:
        """The same for every way to spell one file. Hard links are files of their own."""
        if self.remote is not None:
            return self.name
        if self.status is None or self.status.st_nlink > 1 or not self.status.st_ino:
            return os.path.realpath(self.name)
        return self.status.st_dev, self.status.st_ino

    @property
    def is_pipe(self) -> bool:
        kind = self.status and stat.S_IFMT(self.status.st_mode)
        return kind not in (None, stat.S_IFREG, stat.S_IFDIR)


def find_files(job: Job, *, required: bool = True, as_in_0_1: bool = False) -> list[ArchiveFile]:
    """Every file of the job, once, in playing order. If `required`, a path with no match is a JobError.

    The checkpoints of release 0.1 need its listing, which had rotated logs in natural order
    and left out the folders that a glob could not read.
    """
    needs_transcoding(job.encoding or "utf-8")  # an unknown name is the job's fault, and no file's
    matches = _all_matches(job, required=required, as_in_0_1=as_in_0_1)
    files = list(map(_whole_file, matches))
    on_disk = [file.stored for file in files if isinstance(file.stored, DiskFile) and file.size]
    for stored in heapq.nlargest(_MOST_GROWING, on_disk, key=lambda stored: stored.modified or 0):
        stored.allow_growth()
    return [member for file in files for member in unpacked(file, job, as_in_0_1=as_in_0_1)]


def names_a_pipe(pattern: str) -> bool:
    return pattern == "-" or _match(os.path.expanduser(pattern), "").is_pipe


def matching_names(job: Job) -> list[tuple[str, str]]:
    """The name and key of each file on disk that the job's paths match now. None is opened."""
    return [(match.name, match.key) for match in _all_matches(job, required=False) if match.name != "-"]


def would_read(job: Job, path: Path) -> bool:
    """Whether one of the job's paths matches `path`, or would once it existed."""
    for pattern in job.paths:
        base, wild_parts = _split(pattern)
        for resolve in (os.path.abspath, os.path.realpath):
            target, folder = PurePath(resolve(path)), resolve(base)
            is_inside = pattern != "-" and target.is_relative_to(folder)
            if is_inside and glob_covers(wild_parts, target.relative_to(folder).parts):
                return True
    return False


def refuse_own_standard_output(job: Job) -> None:
    """Raises JobError if it goes to a file that the job reads. Only Linux tells which file that is."""
    if (output := Path("/dev/stdout")).is_file() and would_read(job, output):
        raise JobError(f"the job would read its own output {output.resolve()}; write it somewhere else")


def _all_matches(job: Job, *, required: bool, as_in_0_1: bool = False) -> Iterator[_Match]:
    own = {_match(name, "").identity for name in job.own_files}
    seen = set()
    for patterns in _groups(job.paths):
        group: list[_Match] = []
        for pattern in patterns:
            matches = (
                _remote_matches(pattern, job)
                if required and is_url(pattern)
                else _matches(pattern, own, as_in_0_1)
            )
            if required and not matches:
                raise JobError(f"no file matches {without_query(pattern)!r}", "path")
            group += matches
        if not as_in_0_1:
            group = oldest_first(group, lambda one: (one.name, one.modified))
        for match in group:
            if (identity := match.identity) not in seen:
                seen.add(identity)
                yield match


def _groups(paths: list[str]) -> list[list[str]]:
    """Paths play as given, unless they look like a glob that a shell has expanded and sorted its own way."""
    is_sorted = paths in (sorted(paths), sorted(paths, key=lambda path: re.sub(r"\W|_", "", path.lower())))
    if is_sorted and all(map(os.path.isfile, paths)):
        return [sorted(paths, key=natural_order)]
    return [[path] for path in paths]


def _split(pattern: str) -> tuple[str, Sequence[str]]:
    """A pattern's start, which is taken literally, and its parts from the first wildcard on."""
    if os.path.lexists(pattern):
        return pattern, ()
    parts = PurePath(os.path.expanduser(pattern)).parts
    for at, part in enumerate(parts):
        if WILDCARD.search(part) and not os.path.lexists(PurePath(*parts[: at + 1])):
            return os.path.join("", *parts[:at]), parts[at:]
    return os.path.expanduser(pattern), ()


def _matches(pattern: str, own: set[object], as_in_0_1: bool) -> list[_Match]:
    if pattern == "-":
        return [_Match("-", "-", None)]
    base, wild_parts = _split(pattern)
    if wild_parts and as_in_0_1:
        names = glob.glob(os.path.join(glob.escape(base), *wild_parts), recursive=True)
    elif wild_parts:
        names = list(expand(base, wild_parts))
    elif os.path.isdir(base):
        names = [base]
    else:
        return [_match(base, os.path.basename(base))] if os.path.lexists(base) else []
    found = _descend(sorted(names, key=natural_order), len(os.path.join(base, "")), set())
    matches = [match for match in found if not match.is_pipe and match.identity not in own]
    return sorted(matches, key=lambda match: natural_order(match.key))


def _remote_matches(url: str, job: Job) -> list[_Match]:
    require_extra("buckets", "obstore", "a bucket or URL", "path")
    from replay_console.core.archive.storage.remote_listing import find_objects

    objects = find_objects(url, parse_duration(job.retry_for) / SECOND)
    matches = [_Match(remote.name, key, None, remote) for key, remote in objects]
    return sorted(matches, key=lambda match: natural_order(match.key))


def _descend(names: list[str], key_start: int, walked: set[object]) -> Iterator[_Match]:
    """These files, and those inside these folders."""
    for name in names:
        match = _match(name, name[key_start:].replace(os.sep, "/"))
        if match.status is None or not stat.S_ISDIR(match.status.st_mode):
            yield match
        elif (folder := match.identity) not in walked:
            walked.add(folder)
            try:
                inside = [os.path.join(name, entry) for entry in os.listdir(name) if not HIDDEN.match(entry)]
            except OSError:
                yield match  # opening it fails too, which tells the user
            else:
                yield from _descend(sorted(inside), key_start, walked)


def _match(name: str, key: str) -> _Match:
    try:
        return _Match(name, key, os.stat(name))
    except OSError:
        return _Match(name, key, None)


def _whole_file(match: _Match) -> ArchiveFile:
    name, key, status, remote = match
    stored = remote or DiskFile(name, status)
    if name != "-" and not match.is_pipe:
        return ArchiveFile(name, key, stored, stored.size, stored.open)
    shown = "standard input" if name == "-" else name
    open_descriptor = partial(os.dup, 0) if name == "-" else partial(os.open, name, READ_ONLY)
    return ArchiveFile(shown, key, stored, 0, partial(Pipe, open_descriptor), is_pipe=True)
