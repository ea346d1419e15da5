"""The flights that wait or are in the air. Their answers are accounted for in the archive's order."""

import time
from collections import deque
from collections.abc import Callable, Iterator
from itertools import chain, count

from replay_console.core.outputs.nats.jetstream.chunk import Flight
from replay_console.core.outputs.nats.jetstream.history import MOST_MESSAGES, History
from replay_console.core.outputs.nats.link import MOST_BYTES


class Window:
    def __init__(self, history: History, on_progress: Callable[[], None]) -> None:
        self.queued: deque[Flight] = deque()
        self.flying: dict[int, Flight] = {}  # by number, oldest first
        self._history = history
        self._on_progress = on_progress
        self._numbers = count()
        self._messages = self._bytes = 0

    def __iter__(self) -> Iterator[Flight]:
        return chain(self.flying.values(), self.queued)

    @property
    def oldest(self) -> Flight | None:
        """Of those in the air."""
        return next(iter(self.flying.values()), None)

    @property
    def can_launch(self) -> bool:
        if not self.queued:
            return False
        return self._messages + len(self.queued[0]) <= MOST_MESSAGES and self._bytes < MOST_BYTES

    def launch(self) -> Flight:
        flight = self.queued.popleft()
        flight.number = next(self._numbers)
        flight.is_resent = flight.sent_at is not None
        flight.sent_at = flight.sent_at or time.time()
        flight.delivery.sent = max(flight.delivery.sent, flight.start + len(flight))
        self.flying[flight.number] = flight
        self._messages += len(flight)
        self._bytes += flight.batch.size
        return flight

    def rewind(self) -> None:
        for flight in self.flying.values():
            if flight.is_chained:  # a chain counts every message, so those stored past a lost answer go again
                flight.answers = {index: None for index, stored in flight.answers.items() if stored is None}
        self.queued.extendleft(reversed(self.flying.values()))
        self.flying.clear()
        self._messages = self._bytes = 0

    def settle(self) -> None:
        while (flight := self.oldest) is not None and flight.settled in flight.answers:
            while flight.settled in flight.answers:
                if stored := flight.answers.pop(flight.settled):
                    self._history.confirm(stored)
                flight.settled += 1
            flight.delivery.answered = flight.start + flight.settled
            self._on_progress()
            if flight.sent_at and not self._may_be_overtaken(flight):
                self._history.raise_floor(flight.sent_at)
            if flight.settled == len(flight):
                self._land(flight)

    def _may_be_overtaken(self, flight: Flight) -> bool:
        """Whether an unconfirmed message can be stored before one of this flight's confirmed ones."""
        is_unordered = flight.is_resent and not flight.is_chained
        return is_unordered and any(one.sent_at and one.settled < len(one) for one in self)

    def _land(self, flight: Flight) -> None:
        del self.flying[flight.number]
        self._messages -= len(flight)
        self._bytes -= flight.batch.size
        if flight.delivery.answered == len(flight.delivery.batch):
            flight.delivery.finish(self._history.state())
