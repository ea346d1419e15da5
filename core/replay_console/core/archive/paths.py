"""Turns a job's paths into its files."""

import glob
import os
import re
import stat
from collections.abc import Iterator, Sequence
from dataclasses import replace
from fnmatch import fnmatch
from functools import partial
from pathlib import Path, PurePath
from typing import NamedTuple, NoReturn

from replay_console.core.archive.encoding import needs_transcoding
from replay_console.core.archive.files import ArchiveFile
from replay_console.core.archive.members import Listing, MemberFile
from replay_console.core.archive.pipe import Pipe
from replay_console.core.archive.suffixes import TAR
from replay_console.core.errors import ArchiveError, JobError
from replay_console.core.job.model import Job

_WILDCARD = re.compile(r"[*?[]")
_DIGITS = re.compile(r"([0-9]+)")
_HIDDEN = re.compile(r"(^|/)(\.(?!\.?/)|__MACOSX(/|$)|(Thumbs\.db|desktop\.ini)$)", re.IGNORECASE)
_READ_ONLY = os.O_RDONLY | getattr(os, "O_BINARY", 0)


class _Match(NamedTuple):
    name: str
    key: str
    status: os.stat_result | None  # None if it cannot be looked at, and will fail when opened

    @property
    def identity(self) -> object:
        """The same for every way to spell one file. Hard links are files of their own."""
        if self.status is None or self.status.st_nlink > 1 or not self.status.st_ino:
            return os.path.realpath(self.name)
        return self.status.st_dev, self.status.st_ino

    @property
    def is_pipe(self) -> bool:
        return self.status is not None and stat.S_IFMT(self.status.st_mode) not in (
            stat.S_IFREG,
            stat.S_IFDIR,
        )


def find_files(job: Job) -> list[ArchiveFile]:
    """Every file of the job, once, in playing order. Raises JobError for a path that matches nothing."""
    needs_transcoding(job.encoding or "utf-8")  # an unknown name is the job's fault, and no file's
    return [file for match in _all_matches(job, required=not job.follow) for file in _files(match, job)]


def names_a_pipe(pattern: str) -> bool:
    return pattern == "-" or _match(os.path.expanduser(pattern), "").is_pipe


def matching_paths(job: Job) -> list[Path]:
    return [Path(name) for name, _ in matching_names(job)]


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
            if is_inside and _covers(wild_parts, target.relative_to(folder).parts):
                return True
    return False


def _covers(pattern: Sequence[str], parts: Sequence[str]) -> bool:
    """Whether a glob matches this path, or a folder that holds it."""
    if not pattern:
        return not _HIDDEN.search("/".join(parts))
    if pattern[0] == "**" and _covers(pattern[1:], parts):
        return True
    if not parts or (parts[0].startswith(".") and not pattern[0].startswith(".")):
        return False
    return fnmatch(parts[0], pattern[0]) and _covers(
        pattern if pattern[0] == "**" else pattern[1:], parts[1:]
    )


def _natural(name: str) -> tuple[list[str | int], str]:
    pieces = _DIGITS.split(name.casefold().replace(os.sep, "\0"))
    return [int(piece) if at % 2 else piece for at, piece in enumerate(pieces)], name


def _all_matches(job: Job, *, required: bool) -> Iterator[_Match]:
    written = (job.checkpoint, job.summary, job.dead_letters)
    own = {_match(name, "").identity for name in written if name and name != "-"}
    seen = set()
    for pattern in _in_playing_order(job.paths):
        matches = _matches(pattern, own)
        if required and not matches:
            raise JobError(f"no file matches {pattern!r}", "path")
        for match in matches:
            if (identity := match.identity) not in seen:
                seen.add(identity)
                yield match


def _in_playing_order(paths: list[str]) -> list[str]:
    """Paths play as given, unless they look like a glob that a shell has expanded and sorted its own way."""
    if len(paths) < 2:
        return paths
    is_sorted = paths in (sorted(paths), sorted(paths, key=lambda path: re.sub(r"\W|_", "", path.lower())))
    return sorted(paths, key=_natural) if is_sorted and all(map(os.path.isfile, paths)) else paths


def _split(pattern: str) -> tuple[str, Sequence[str]]:
    """A pattern's start, which is taken literally, and its parts from the first wildcard on."""
    if os.path.lexists(pattern):
        return pattern, ()
    parts = PurePath(os.path.expanduser(pattern)).parts
    for at, part in enumerate(parts):
        if _WILDCARD.search(part) and not os.path.lexists(PurePath(*parts[: at + 1])):
            return os.path.join("", *parts[:at]), parts[at:]
    return os.path.expanduser(pattern), ()


def _matches(pattern: str, own: set[object]) -> list[_Match]:
    if pattern == "-":
        return [_Match("-", "-", None)]
    base, wild_parts = _split(pattern)
    if wild_parts:
        names = glob.glob(os.path.join(glob.escape(base), *wild_parts), recursive=True)
    elif os.path.isdir(base):
        names = [base]
    else:
        return [_match(base, os.path.basename(base))] if os.path.lexists(base) else []
    found = _descend(sorted(names, key=_natural), len(os.path.join(base, "")), set())
    matches = [match for match in found if not match.is_pipe and match.identity not in own]
    return sorted(matches, key=lambda match: _natural(match.key))


def _descend(names: list[str], key_start: int, walked: set[object]) -> Iterator[_Match]:
    """These files, and those inside these folders."""
    for name in names:
        match = _match(name, name[key_start:].replace(os.sep, "/"))
        if match.status is None or not stat.S_ISDIR(match.status.st_mode):
            yield match
        elif (folder := match.identity) not in walked:
            walked.add(folder)
            try:
                inside = [os.path.join(name, entry) for entry in os.listdir(name) if not _HIDDEN.match(entry)]
            except OSError:
                yield match  # opening it fails too, which tells the user
            else:
                yield from _descend(sorted(inside), key_start, walked)


def _match(name: str, key: str) -> _Match:
    try:
        return _Match(name, key, os.stat(name))
    except OSError:
        return _Match(name, key, None)


def _files(match: _Match, job: Job) -> list[ArchiveFile]:
    name, key, status = match
    if name == "-":
        return [
            ArchiveFile(
                "standard input", key, Path(name), is_pipe=True, open_raw=partial(Pipe, partial(os.dup, 0))
            )
        ]
    path, size = Path(name), status.st_size if status else 0
    if match.is_pipe:
        return [
            ArchiveFile(
                name, key, path, is_pipe=True, open_raw=partial(Pipe, partial(os.open, name, _READ_ONLY))
            )
        ]
    whole = ArchiveFile(name, key, path, size, size, status.st_mtime_ns if status else None)
    try:
        if name.lower().endswith(".zip") or (job.addax is not None and job.addax.compress == "zip"):
            from replay_console.core.archive.zip import list_zip

            return _members(whole, list_zip(path))
        if re.search(f"{TAR}$", name):
            from replay_console.core.archive.tar import list_tar

            return _members(whole, list_tar(path))
    except OSError as error:
        return _members(whole, Listing([], error.strerror or str(error)))
    return [whole]


def _members(whole: ArchiveFile, listing: Listing) -> list[ArchiveFile]:
    """A file for each member, and one that fails by the archive's own name if that is damaged."""
    members = [member for member in listing.members if not _HIDDEN.search(member.name)]
    total = sum(member.weight for member in members) or 1
    files, weight, shared = [], 0, 0
    for member in sorted(members, key=lambda member: _natural(member.name)):
        weight += member.weight
        share = whole.size * weight // total - shared
        shared += share
        inner = member.name.removeprefix("./").lstrip("/")
        name, key, open_raw = (
            f"{whole.name}/{inner}",
            f"{whole.key}/{inner}",
            partial(MemberFile, member, share),
        )
        files.append(replace(whole, name=name, key=key, size=share, member=inner, open_raw=open_raw))
    if listing.damage or not files:
        failing = partial(_fail, listing.damage or "it holds no files")
        files.append(replace(whole, size=whole.size - shared, member="", open_raw=failing))
    return files


def _fail(cause: str) -> NoReturn:
    raise ArchiveError(cause)
