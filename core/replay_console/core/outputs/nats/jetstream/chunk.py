"""A chunk: up to a thousand messages of one delivery, written at once, and the answers to them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from replay_console.core.batch import Batch
from replay_console.core.outputs.base import Delivery
from replay_console.core.outputs.nats.jetstream.stored_ids import Stored

CHUNK_SIZE = 1_000

_USERS_ID = re.compile(rb"^Nats-Msg-Id:[ \t]*\S", re.MULTILINE)
_OWN_ORDER = re.compile(rb"^Nats-(?:Msg-Id|Expected-Last)", re.MULTILINE)


@dataclass(slots=True, eq=False)
class Chunk:
    delivery: Delivery
    start: int  # in the delivery
    batch: Batch
    ids: list[bytes]
    has_nats_headers: bool
    number: int = 0  # identifies it in reply subjects; each send gives it a new one
    sent_at: float | None = None  # the first time
    is_resent: bool = False
    is_chained: bool = False
    settled: int = 0  # the first `settled` messages are answered and accounted for
    answers: dict[int, Stored | None] = field(default_factory=dict)  # by index; None if refused

    def __len__(self) -> int:
        return len(self.ids)

    def is_open(self, index: int) -> bool:
        return index >= self.settled and index not in self.answers

    def open_indexes(self) -> list[int]:
        return list(filter(self.is_open, range(len(self))))

    def store_up_to(self, index: int, stored: Stored) -> None:
        """The messages up to `index` were stored in order, so only the last one's place is kept."""
        self.settled, self.answers[index] = index, stored

    def refuse(self, index: int, reason: str) -> None:
        self.answers[index] = None
        self.delivery.refused[self.start + index] = reason

    def has_users_id(self, index: int) -> bool:
        return self.batch.headers is not None and bool(_USERS_ID.search(self.batch.headers[index]))

    def has_own_order(self) -> bool:
        """The user's own ids or expectations would conflict with our ordering header."""
        return self.has_nats_headers and bool(_OWN_ORDER.search(b"".join(self.batch.headers or ())))

    def headers(self) -> list[bytes]:
        """Ours come first, since old servers take the first line that ends in a header's name."""
        ours = [b"Nats-Msg-Id: %b\r\n" % one for one in self.ids]
        if self.has_nats_headers:
            for index in filter(self.has_users_id, range(len(self))):
                ours[index] = b"Replay-Console-Id: %b\r\n" % self.ids[index]
        return ours if self.batch.headers is None else list(map(bytes.__add__, ours, self.batch.headers))


def chunks_of(delivery: Delivery, mark: str) -> Iterator[Chunk]:
    whole = delivery.batch
    ids = list(map(mark.encode().__add__, delivery.ids()))
    for start in range(0, len(whole), CHUNK_SIZE):
        rows = slice(start, start + CHUNK_SIZE)
        batch = whole if len(whole) <= CHUNK_SIZE else whole[rows]
        has_nats_headers = b"Nats-" in b"".join(batch.headers or ())
        yield Chunk(delivery, start, batch, ids[rows], has_nats_headers)
