"""A batch of the server's fast ingest (ADR-50). The server stores it in order, and ends it at any gap."""

from collections import deque
from collections.abc import Iterator

from replay_console.core.outputs.nats.jetstream.chunk import Chunk
from replay_console.core.outputs.nats.jetstream.replies import Replies

MOST_FLOW = 500  # messages between two reports of the server; it allows no more
_REPORTS_AWAITED = 3
MOST_UNCONFIRMED = MOST_FLOW * _REPORTS_AWAITED
_LONGEST = 50_000  # only a batch's end tells a stream sequence, and a resume reads on from the last one
_START, _APPEND, _COMMIT = range(3)


class FastBatch:
    def __init__(self, replies: Replies, number: int, stream: str, flow: int) -> None:
        self.number = number
        self.stream = stream
        self.sent = self.confirmed = 0
        self.flow = 0  # as the server last set it
        self.is_closed = False
        self._replies = [replies.of_batch(number, flow, operation) for operation in range(3)]
        self._unconfirmed: deque[tuple[Chunk, range]] = deque()

    @property
    def room(self) -> int:
        """How many messages may be sent now. The first goes alone, since its answer sets the flow."""
        window = max(_REPORTS_AWAITED * self.flow, 1)
        return 0 if self.is_closed else max(self.confirmed + window - self.sent, 0)

    def frames(self, chunk: Chunk, rows: range, *, has_more: bool) -> bytes:
        """Add these messages. The last one ends the batch, unless more are ready to follow it."""
        first, self.sent = self.sent + 1, self.sent + len(rows)
        self.is_closed = not has_more or self.sent >= _LONGEST
        self._unconfirmed.append((chunk, rows))
        places, end = range(first, self.sent + 1), len(rows) - self.is_closed
        frames = chunk.frames(rows[:end], self._replies[_START if first == 1 else _APPEND], places[:end])
        return frames + chunk.frames(rows[end:], self._replies[_COMMIT], places[end:])

    def payload(self, place: int) -> bytes | None:
        """Of the message at this place, if it is unconfirmed."""
        at = place - self.confirmed - 1
        for chunk, rows in self._unconfirmed:
            if 0 <= at < len(rows):
                return chunk.batch.payloads[rows[at]]
            at -= len(rows)
        return None

    def confirm(self, count: int) -> Iterator[tuple[Chunk, range]]:
        """The first `count` messages are stored. Yields those for which that is news."""
        while self.confirmed < min(count, self.sent):
            chunk, rows = self._unconfirmed.popleft()
            if rest := rows[count - self.confirmed :]:
                self._unconfirmed.appendleft((chunk, rest))
            rows = rows[: count - self.confirmed]
            self.confirmed += len(rows)
            yield chunk, rows
