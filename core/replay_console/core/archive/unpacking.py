"""Replaces a zip or tar file by the files inside it."""

import re
from functools import partial
from typing import NoReturn

from replay_console.core.archive.files import ArchiveFile
from replay_console.core.archive.members import Listing, MemberFile
from replay_console.core.archive.rotation import oldest_first
from replay_console.core.archive.storage.names import HIDDEN, natural_order
from replay_console.core.archive.suffixes import TAR
from replay_console.core.errors import ArchiveError
from replay_console.core.job.model import Job

_TAR_NAME = re.compile(f"{TAR}$")


def is_zip(name: str, job: Job) -> bool:
    return name.lower().endswith(".zip") or (job.addax is not None and job.addax.compress == "zip")


def unpacked(whole: ArchiveFile, job: Job, *, as_in_0_1: bool) -> list[ArchiveFile]:
    """Any other file is returned as it is. A damaged zip or tar adds a file that fails by its own name."""
    if whole.is_pipe or (listing := _listing(whole, job, as_in_0_1)) is None:
        return [whole]
    members = [member for member in listing.members if not HIDDEN.search(member.name)]
    members.sort(key=lambda member: natural_order(member.name))
    if not as_in_0_1:
        members = oldest_first(members, lambda member: (member.name, None))
    total = sum(member.weight for member in members) or 1
    files, weight, shared = [], 0, 0
    for member in members:
        weight += member.weight
        share = whole.size * weight // total - shared
        shared += share
        inner = member.name.removeprefix("./").lstrip("/")
        names = f"{whole.name}/{inner}", f"{whole.key}/{inner}"
        files.append(ArchiveFile(*names, whole.stored, share, partial(MemberFile, member, share), inner))
    if listing.damage or not files:
        failing = partial(_fail, listing.damage or "it holds no files")
        files.append(whole._replace(size=whole.size - shared, open_raw=failing, member=""))
    return files


def _listing(whole: ArchiveFile, job: Job, as_in_0_1: bool) -> Listing | None:
    try:
        if is_zip(whole.name, job):
            from replay_console.core.archive.zip import list_zip

            return list_zip(whole.stored, as_in_0_1=as_in_0_1)
        if _TAR_NAME.search(whole.name):
            from replay_console.core.archive.tar import list_tar

            return list_tar(whole.stored, salvage=job.salvage, as_in_0_1=as_in_0_1)
    except (OSError, ArchiveError) as error:
        return Listing([], getattr(error, "strerror", None) or str(error))
    return None


def _fail(cause: str) -> NoReturn:
    raise ArchiveError(cause)
