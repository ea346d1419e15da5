"""What JetStream says of a consumer, and how far behind that makes it."""

import msgspec
from msgspec import Struct

from replay_console.core.errors import JobError
from replay_console.core.nats.streams import StreamApi, is_stream_name
from replay_console.core.outcome import ConsumerLag


class _Config(Struct, frozen=True):
    ack_policy: str = "none"
    max_deliver: int = -1
    deliver_subject: str = ""
    filter_subject: str = ""
    filter_subjects: list[str] = []


class _Sequences(Struct, frozen=True):
    consumer_seq: int = 0  # counts deliveries, repeated ones too
    stream_seq: int = 0


class ConsumerInfo(Struct, frozen=True):
    name: str
    config: _Config
    delivered: _Sequences
    ack_floor: _Sequences
    num_pending: int = 0  # not delivered yet
    num_ack_pending: int = 0
    num_redelivered: int = 0  # of the unacknowledged ones
    num_waiting: int = 0  # requests of a pull consumer's clients
    push_bound: bool = False

    @property
    def pending(self) -> int:
        return self.num_pending + self.num_ack_pending

    @property
    def filters(self) -> list[str]:
        return self.config.filter_subjects or list(filter(None, [self.config.filter_subject]))

    def lag(self, first: "ConsumerInfo", previous: ConsumerLag) -> ConsumerLag:
        """Since `first`. The server keeps no count of redeliveries, so this gives the least there were."""
        deliveries = self.delivered.consumer_seq - first.delivered.consumer_seq
        passed = self.delivered.stream_seq - first.delivered.stream_seq
        # Server 2.9 also counts a message that may not be delivered again.
        marked = 0 if self.config.max_deliver == 1 else self.num_redelivered - first.num_redelivered
        return msgspec.structs.replace(
            previous,
            pending=self.pending,
            max_pending=max(previous.max_pending, self.pending),
            redelivered=max(previous.redelivered, deliveries - passed, marked),
        )

    def describe_backlog(self) -> str:
        text = f"{self.num_pending:,} not delivered, {self.num_ack_pending:,} not acknowledged"
        if self.config.deliver_subject and not self.push_bound:
            return f"{text}; no client is subscribed to it"
        if not (self.config.deliver_subject or self.num_waiting or self.num_ack_pending):
            return f"{text}; no client is asking it for messages"
        return text


def split_name(text: str) -> tuple[str, str]:
    """Of `STREAM/CONSUMER`. Raises JobError."""
    stream, _, consumer = text.partition("/")
    if not (is_stream_name(stream) and is_stream_name(consumer)):
        raise JobError(f"--wait-for {text!r}: write it as STREAM/CONSUMER, like ORDERS/pricer", "wait_for")
    return stream, consumer


async def consumer_info(api: StreamApi, stream: str, consumer: str) -> ConsumerInfo:
    return msgspec.convert(await api.request(f"CONSUMER.INFO.{stream}.{consumer}"), ConsumerInfo)


async def consumers_of(api: StreamApi, stream: str) -> list[ConsumerInfo]:
    """The first 256, which is what one answer holds."""
    answer = await api.request(f"CONSUMER.LIST.{stream}")
    return msgspec.convert(answer.get("consumers") or [], list[ConsumerInfo])
