"""A flight: up to a thousand messages of one delivery, written at once, and the answers to them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from replay_console.core.batch import Batch
from replay_console.core.outputs.base import Delivery
from replay_console.core.outputs.nats.tail import Stored

FLIGHT_SIZE = 1_000

_USERS_ID = re.compile(rb"^Nats-Msg-Id:[ \t]*\S", re.MULTILINE)
_STEERING = re.compile(rb"^Nats-(?:Msg-Id|Expected-Last)", re.MULTILINE)


@dataclass(slots=True, eq=False)
class Flight:
    delivery: Delivery
    start: int  # in the delivery
    batch: Batch
    ids: list[bytes]
    is_special: bool  # it has headers that the server acts on
    number: int = 0  # names it in reply subjects, for as long as it is in the air
    sent_at: float | None = None  # the first time
    is_resent: bool = False
    is_chained: bool = False
    settled: int = 0  # the first `settled` messages are answered and accounted for
    answers: dict[int, Stored | None] = field(default_factory=dict)  # of later ones; None if refused
    aliases: dict[int, int] = field(default_factory=dict)  # how often a message has had to change its id
    staged: set[int] = field(default_factory=set)

    def __len__(self) -> int:
        return len(self.ids)

    def open_indexes(self) -> list[int]:
        return [index for index in range(self.settled, len(self)) if index not in self.answers]

    def refuse(self, index: int, reason: str) -> None:
        self.answers[index] = None
        self.delivery.refused[self.start + index] = reason

    def has_users_id(self, index: int) -> bool:
        return self.batch.headers is not None and bool(_USERS_ID.search(self.batch.headers[index]))

    def steers_itself(self) -> bool:
        """Its own ids or expectations would collide with a chain of ours."""
        return self.is_special and bool(_STEERING.search(b"".join(self.batch.headers or ())))

    def rename(self, index: int) -> None:
        """For a message that is certainly not stored, under an id that the leader will not let go of."""
        self.aliases[index] = self.aliases.get(index, 0) + 1
        self.staged.discard(index)

    def current_ids(self) -> list[bytes]:
        ids = self.ids.copy()
        for index, alias in self.aliases.items():
            ids[index] += b"~%d" % alias
        return ids

    def headers(self, ids: list[bytes]) -> list[bytes]:
        """Ours come first, since old servers take the first line that ends in a header's name."""
        ours = [b"Nats-Msg-Id: %b\r\n" % one for one in ids]
        if self.is_special:
            for index in filter(self.has_users_id, range(len(ids))):
                ours[index] = b"Replay-Console-Id: %b\r\n" % ids[index]
        return ours if self.batch.headers is None else list(map(bytes.__add__, ours, self.batch.headers))


def flights_of(delivery: Delivery, mark: str) -> Iterator[Flight]:
    whole = delivery.batch
    ids = list(map(mark.encode().__add__, delivery.ids()))
    for start in range(0, len(whole), FLIGHT_SIZE):
        rows = slice(start, start + FLIGHT_SIZE)
        batch = whole if len(whole) <= FLIGHT_SIZE else whole[rows]
        is_special = b"Nats-" in b"".join(batch.headers or ())
        yield Flight(delivery, start, batch, ids[rows], is_special)


def chained(headers: list[bytes], ids: list[bytes], previous: bytes | None) -> list[bytes]:
    """Make each message depend on the one before it, so that the stream rejects all that follow a gap."""
    pattern = b"Nats-Expected-Last-Msg-Id: %b\r\n%b"
    first = headers[0] if previous is None else pattern % (previous, headers[0])
    return [first, *map(pattern.__mod__, zip(ids, headers[1:], strict=False))]
