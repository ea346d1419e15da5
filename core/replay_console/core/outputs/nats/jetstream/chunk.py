"""A chunk: up to a thousand messages of one delivery, with their ids and the answers to them."""

import re
from collections.abc import Sequence

from replay_console.core.batch.views import buffers
from replay_console.core.outputs.base import Delivery
from replay_console.core.outputs.nats.frames import HEADER_FRAME
from replay_console.core.outputs.nats.jetstream.stored_ids import Stored

CHUNK_SIZE = 1_000

_USERS_ID = re.compile(rb"^Nats-Msg-Id:[ \t]*\S", re.MULTILINE)
_USERS_EXPECTATION = re.compile(rb"^Nats-Expected-Last", re.MULTILINE)


class Chunk:
    def __init__(
        self, delivery: Delivery, start: int, ids: list[bytes], subjects: Sequence[bytes], streams: list[str]
    ) -> None:
        """`ids` and `subjects` are the whole delivery's."""
        rows = slice(start, start + CHUNK_SIZE)
        self.delivery = delivery
        self.start = start
        self.streams = streams  # that take its subjects; empty if that is not known for all of them
        self.batch = delivery.batch if len(ids) <= CHUNK_SIZE else delivery.batch[rows]
        self.ids, self.subjects = ids[rows], subjects[rows]
        given = b"".join(self.batch.headers or ())
        self.has_users_ids = bool(_USERS_ID.search(given))
        self.has_users_expectations = bool(_USERS_EXPECTATION.search(given))
        self.headers = self._headers()
        self.number = 0  # identifies it in reply subjects, and changes when it is sent again
        self.sent_at: float | None = None  # the first time
        self.is_chained = False
        self.written = 0  # the first `written` messages are sent or answered
        self.sent_before = 0  # the first `sent_before` were sent before an interruption
        self.settled = 0  # the first `settled` are answered and counted
        self.answers: dict[int, Stored | None] = {}  # of later ones, by index; None if refused

    def __len__(self) -> int:
        return len(self.ids)

    def _headers(self) -> list[bytes]:
        """Ours come first, since old servers take the first line that ends in a header's name."""
        ours = [b"Nats-Msg-Id: %b\r\n" % one for one in self.ids]
        for index in filter(self.has_users_id, range(len(self))) if self.has_users_ids else ():
            ours[index] = b"Replay-Console-Id: %b\r\n" % self.ids[index]
        return ours if self.batch.headers is None else list(map(bytes.__add__, ours, self.batch.headers))

    def has_users_id(self, index: int) -> bool:
        return self.batch.headers is not None and bool(_USERS_ID.search(self.batch.headers[index]))

    def is_open(self, index: int) -> bool:
        return index >= self.settled and index not in self.answers

    def has_unwritten(self) -> bool:
        """It also moves `written` past the messages that need no sending."""
        while self.written < len(self) and not self.is_open(self.written):
            self.written += 1
        return self.written < len(self)

    def next_rows(self, most: int) -> range:
        """The indexes of the next messages to send, up to one that has its answer already."""
        rows = range(self.written, len(self))[:most]
        answered = filter(self.answers.__contains__, rows if self.answers else ())
        return range(rows.start, next(answered, rows.stop))

    def refuse(self, index: int, reason: str) -> None:
        self.answers[index] = None
        self.delivery.refused[self.start + index] = reason

    def frames(self, rows: range, reply: bytes, numbers: range, headers: Sequence[bytes] = ()) -> bytes:
        """The HPUB operations. `reply` has a %d for each message's entry of `numbers`."""
        pattern = b"HPUB %b " + reply + b" %d %d\r\nNATS/1.0\r\n%b\r\n%b\r\n"
        part = slice(rows.start, rows.stop)
        subjects, headers = self.subjects[part], headers or self.headers[part]
        sizes, payloads = self.batch.sizes[part], buffers(self.batch.payloads)[part]
        messages = zip(subjects, numbers, headers, sizes, payloads, strict=True)
        return b"".join(
            [
                pattern % (subject, number, (head := len(lines) + HEADER_FRAME), head + size, lines, payload)
                for subject, number, lines, size, payload in messages
            ]
        )
