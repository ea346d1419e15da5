"""The chunks that are queued or sent. Their answers are counted in the archive's order."""

import time
from collections import deque
from collections.abc import Callable, Iterator
from itertools import chain, count

from replay_console.core.outputs.nats.jetstream.chunk import Chunk
from replay_console.core.outputs.nats.jetstream.history import MOST_MESSAGES, History
from replay_console.core.outputs.nats.link import MOST_BYTES


class InFlight:
    def __init__(self, history: History, on_progress: Callable[[], None]) -> None:
        self.queued: deque[Chunk] = deque()
        self.sent: dict[int, Chunk] = {}  # by number, oldest first
        self._history = history
        self._on_progress = on_progress
        self._numbers = count()
        self._messages = self._bytes = 0

    def __iter__(self) -> Iterator[Chunk]:
        return chain(self.sent.values(), self.queued)

    @property
    def oldest(self) -> Chunk | None:
        return next(iter(self.sent.values()), None)

    @property
    def can_send(self) -> bool:
        room = MOST_MESSAGES - self._messages
        return bool(self.queued) and len(self.queued[0]) <= room and self._bytes < MOST_BYTES

    def send_next(self) -> Chunk:
        chunk = self.queued.popleft()
        chunk.number = next(self._numbers)
        chunk.is_resent = chunk.sent_at is not None
        chunk.sent_at = chunk.sent_at or time.time()
        chunk.delivery.sent = max(chunk.delivery.sent, chunk.start + len(chunk))
        self.sent[chunk.number] = chunk
        self._messages += len(chunk)
        self._bytes += chunk.batch.size
        return chunk

    def rewind(self) -> None:
        for chunk in self.sent.values():
            if chunk.is_chained:  # a chain counts every message, so all after a lost answer are resent
                chunk.answers = {index: None for index, stored in chunk.answers.items() if stored is None}
        self.queued.extendleft(reversed(self.sent.values()))
        self.sent.clear()
        self._messages = self._bytes = 0

    def settle(self) -> None:
        while (chunk := self.oldest) is not None and chunk.settled in chunk.answers:
            while chunk.settled in chunk.answers:
                if stored := chunk.answers.pop(chunk.settled):
                    self._history.confirm(stored)
                chunk.settled += 1
            chunk.delivery.answered = chunk.start + chunk.settled
            self._on_progress()
            if chunk.sent_at and not self._may_be_overtaken(chunk):
                self._history.advance(chunk.sent_at)
            if chunk.settled == len(chunk):
                self._remove(chunk)

    def _may_be_overtaken(self, chunk: Chunk) -> bool:
        """Whether an unconfirmed message can be stored before one of this chunk's confirmed ones."""
        is_unordered = chunk.is_resent and not chunk.is_chained
        return is_unordered and any(one.sent_at and one.settled < len(one) for one in self)

    def _remove(self, chunk: Chunk) -> None:
        del self.sent[chunk.number]
        self._messages -= len(chunk)
        self._bytes -= chunk.batch.size
        if chunk.delivery.answered == len(chunk.delivery.batch):
            chunk.delivery.finish(self._history.state())
