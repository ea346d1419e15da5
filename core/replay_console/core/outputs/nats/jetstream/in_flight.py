"""The chunks that are queued or being sent. Their answers are counted in the archive's order."""

import time
from bisect import bisect_left
from collections import deque
from collections.abc import Callable, Iterator
from itertools import chain, count

from replay_console.core.outputs.nats.jetstream.chunk import Chunk
from replay_console.core.outputs.nats.jetstream.history import MOST_MESSAGES, History
from replay_console.core.outputs.nats.jetstream.stored_ids import Stored
from replay_console.core.outputs.nats.link import MOST_BYTES


class InFlight:
    def __init__(self, history: History, on_progress: Callable[[], None]) -> None:
        self.queued: deque[Chunk] = deque()
        self.begun: dict[int, Chunk] = {}  # by number, oldest first
        self.unanswered = 0  # messages
        self.most_messages = MOST_MESSAGES
        self._history = history
        self._on_progress = on_progress
        self._numbers = count()
        self._messages = self._bytes = 0  # of the chunks that are begun

    def __iter__(self) -> Iterator[Chunk]:
        return chain(self.begun.values(), self.queued)

    @property
    def oldest(self) -> Chunk | None:
        return next(iter(self.begun.values()), None)

    @property
    def unfinished(self) -> Chunk | None:
        """The chunk that is begun and has messages left to send."""
        newest = next(reversed(self.begun.values()), None)
        return newest if newest is not None and newest.has_unwritten() else None

    @property
    def upcoming(self) -> Chunk | None:
        """The next queued chunk, if there is room for it."""
        has_room = self.queued and self._messages + len(self.queued[0]) <= self.most_messages
        return self.queued[0] if has_room and self._bytes < MOST_BYTES else None

    def next_to_write(self) -> Chunk | None:
        while (chunk := self.unfinished) is None and (chunk := self.upcoming) is not None:
            chunk.number = next(self._numbers)
            self.begun[chunk.number] = self.queued.popleft()
            self._messages += len(chunk)
            self._bytes += chunk.batch.size
            self.settle()
        return chunk

    def wrote(self, chunk: Chunk, rows: range) -> int:
        """Returns how many of them had been sent before."""
        chunk.written = rows[-1] + 1
        chunk.sent_at = chunk.sent_at or time.time()
        chunk.delivery.sent = max(chunk.delivery.sent, chunk.start + chunk.written)
        self.unanswered += len(rows)
        return bisect_left(rows, chunk.sent_before)

    def store(self, chunk: Chunk, last: int, stored: Stored, count: int) -> None:
        """The `count` messages that end at `last` were stored in order, after all before them."""
        chunk.settled, chunk.answers[last] = last, stored
        self.unanswered -= count
        self.settle()

    def rewind(self) -> None:
        for chunk in self.begun.values():
            if chunk.is_chained:  # a chain counts every message, so all after a lost answer are resent
                chunk.answers = {index: None for index, stored in chunk.answers.items() if stored is None}
            if chunk.sent_at is not None:
                chunk.sent_before = max(chunk.sent_before, chunk.written)
            chunk.written = chunk.settled
        self.queued.extendleft(reversed(self.begun.values()))
        self.begun.clear()
        self.unanswered = self._messages = self._bytes = 0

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
        is_unordered = chunk.sent_before > 0 and not chunk.is_chained
        return is_unordered and any(one.settled < one.sent_before for one in self)

    def _remove(self, chunk: Chunk) -> None:
        del self.begun[chunk.number]
        self._messages -= len(chunk)
        self._bytes -= chunk.batch.size
        if chunk.delivery.answered == len(chunk.delivery.batch):
            chunk.delivery.finish(self._history.state())
