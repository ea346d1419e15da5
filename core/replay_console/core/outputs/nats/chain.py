"""Keeps the order through a failover: each message names the one before it, so a gap rejects all after it."""

from dataclasses import dataclass

from replay_console.core.outputs.nats.connection import Unavailable
from replay_console.core.outputs.nats.flight import Flight

_LINK = b"Nats-Expected-Last-Msg-Id: %b\r\n%b"
_LINK_SIZE = len(_LINK % (b"", b""))


@dataclass
class Chain:
    is_on: bool = False
    burns_ids: bool = False  # a cluster's leader keeps the id of a rejected message, and refuses it again
    last_id: bytes | None = None  # None when nothing is in the air: the next message needs no link

    def link(self, headers: list[bytes], ids: list[bytes]) -> list[bytes]:
        first = headers[0] if self.last_id is None else _LINK % (self.last_id, headers[0])
        self.last_id = ids[-1]
        return [first, *map(_LINK.__mod__, zip(ids, headers[1:], strict=False))]

    def reserve(self, ids: list[bytes]) -> int:
        """The most that a link adds to a message."""
        return _LINK_SIZE + max(len(self.last_id or b""), *map(len, ids))

    def mend(self, flight: Flight, index: int, *, follows_stored: bool) -> Unavailable:
        """A message was rejected. If the one before it was stored, someone else wrote in between."""
        if self.burns_ids:
            flight.rename(index)
        if not follows_stored:
            return Unavailable("a message went astray")
        self.is_on = False
        return Unavailable("the stream has another writer, so from now on a failover may reorder records")
