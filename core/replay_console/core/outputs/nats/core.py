"""Core NATS, at least once to the server: a PING follows each delivery, and its PONG confirms it."""

from collections import deque
from collections.abc import Iterable
from functools import partial

from replay_console.core.job.model import OutputSpec
from replay_console.core.job.ports import Traits
from replay_console.core.outputs.base import Delivery, OutputContext
from replay_console.core.outputs.nats.link import MOST_BYTES, LinkedOutput

_PING_BYTES = 256 * 1024  # a large delivery has PINGs within it too, or a slow link would look dead
_LINE_BYTES = 64  # about what a message takes beside its payload


class CoreOutput(LinkedOutput):
    traits = Traits(is_nats=True, is_light=True)

    def __init__(self, spec: OutputSpec, context: OutputContext) -> None:
        super().__init__(spec, context)
        self._deliveries: deque[Delivery] = deque()
        self._written: deque[int] = deque()  # the sizes of the first deliveries, which await their PONG
        self._bytes = 0

    def take(self, delivery: Delivery) -> None:
        self._deliveries.append(delivery)

    def write_queued(self) -> None:
        while self.is_backed_up() and self._bytes < MOST_BYTES and self.trouble is None:
            delivery = self._deliveries[len(self._written)]
            batch = delivery.batch[delivery.answered :] if delivery.answered else delivery.batch
            every = max(_PING_BYTES // (batch.size // len(batch) + _LINE_BYTES), 1)
            for _ in range(every, len(batch), every):
                self.write(b"", partial(self._confirm_some, every))
            frames = self.framer.publish_and_ping(batch, every)
            self.write(frames, self._confirm_oldest)
            self._written.append(len(frames))
            self._bytes += len(frames)
            self.resent += delivery.sent - delivery.answered
            delivery.sent = len(delivery.batch)

    def _confirm_some(self, count: int) -> None:
        if self.trouble is None:
            self._deliveries[0].answered += count
            self.progressed()

    def _confirm_oldest(self) -> None:
        if self.trouble is None:
            self._bytes -= self._written.popleft()
            self._deliveries.popleft().finish()
            self.progressed()

    def rewind(self) -> None:
        self._written.clear()
        self._bytes = 0

    def is_backed_up(self) -> bool:
        return len(self._deliveries) > len(self._written)

    def unconfirmed(self) -> Iterable[Delivery]:
        return self._deliveries
