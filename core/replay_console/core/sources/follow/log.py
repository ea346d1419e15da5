"""A log: one file's content with one id, which it keeps when the file is renamed, copied or compressed."""

import os
from dataclasses import dataclass
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from replay_console.core.cursor import Position
from replay_console.core.sources.batching.batcher import Part
from replay_console.core.sources.follow.listing import Entry, entry_at
from replay_console.core.sources.follow.log_file import Inode, Prefix, Signature

if TYPE_CHECKING:
    from replay_console.core.sources.follow.tail import Tail


class SavedLog(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What a checkpoint keeps of a log. Names are bytes, because a file's need not be text."""

    name: bytes  # the name and key that it was found under
    key: bytes
    path: bytes  # where it is now, or was last
    inode: Inode | None  # None once it has gone
    seen: Prefix  # reaches at least as far as it has been read
    is_passed_over: bool = False  # none of it is to be played
    has_unread: bool = False  # its file was seen to hold more than has been played
    leading_nuls: int | None = None  # known once it has been opened
    skip: int = 0  # bytes that were there before a --from-end; 0 again once its position is past them
    final: Position | None = None  # where it ended, if it has
    settled: Signature | None = None  # nothing is left to read while its file has this size and time


class Followed(Struct, frozen=True, kw_only=True):
    """`Cursor.followed`."""

    since: int  # when the follow first began; files rotated before then are not played
    next_id: int = 0
    logs: dict[int, SavedLog] = {}


@dataclass(eq=False, slots=True)
class Log:
    id: int
    known: SavedLog
    signature: Signature | None = None  # of its file, when that was last checked
    tail: "Tail | None" = None

    @property
    def path(self) -> str:
        return os.fsdecode(self.known.path)

    @property
    def name(self) -> str:
        return os.fsdecode(self.known.name)

    @property
    def part(self) -> Part:
        return Part(self.id, self.name, os.fsdecode(self.known.key))

    @property
    def has_moved(self) -> bool:
        return os.path.basename(self.path) != os.path.basename(self.name)

    def is_in_place(self) -> bool:
        entry = entry_at(self.path)
        return entry is not None and entry.inode == self.known.inode

    def move_to(self, entry: Entry) -> None:
        self.signature = entry.signature
        if (self.path, self.known.inode) != (entry.path, entry.inode):
            self.known = replace(self.known, path=os.fsencode(entry.path), inode=entry.inode)

    def close(self) -> None:
        """Its position stays in the cursor, so it can be opened again."""
        if self.tail is not None:
            self.tail.close()
        self.tail = None
