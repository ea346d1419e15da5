"""What the members of zip and tar files have in common."""

from collections.abc import Callable
from typing import NamedTuple

from replay_console.core.archive.compression import CutShort
from replay_console.core.archive.raw import RawFile, Read


class Content(NamedTuple):
    """A member, opened."""

    read: Read
    close: Callable[[], None]


class Member(NamedTuple):
    name: str
    length: int  # of its content
    weight: int  # for sharing out the bytes on disk
    open: Callable[[], Content]


class Listing(NamedTuple):
    members: list[Member]
    damage: str | None = None  # why there may have been more


class MemberFile(RawFile):
    """Reads one member, and counts progress within its share of the file on disk."""

    def __init__(self, member: Member, share: int) -> None:
        self._content = member.open()
        self._length = member.length
        self._share = share
        self._taken = 0

    def read(self, size: int, /) -> bytes | None:
        if self._taken == self._length:
            return b""
        block = self._content.read(min(size, self._length - self._taken))
        if block == b"":
            raise CutShort("the archive is cut short inside this file")
        self._taken += len(block or b"")
        return block

    def tell(self) -> int:
        return self._share * self._taken // (self._length or 1)

    def close(self) -> None:
        self._content.close()
