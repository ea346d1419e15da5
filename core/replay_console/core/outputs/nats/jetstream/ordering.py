"""Chooses the fastest way of sending that keeps the messages in order.

Where one message can be lost or refused while the next is stored, they may not simply follow each other.
Atomic batches are not used: their headers are stored, and make any stream downstream refuse the message.
"""

from enum import Enum, auto

from replay_console.core.events import Note
from replay_console.core.nats.streams import StreamInfo
from replay_console.core.outputs.base import OutputContext
from replay_console.core.outputs.nats.jetstream.chain import OrderHeader, order_header_for
from replay_console.core.outputs.nats.jetstream.chunk import Chunk
from replay_console.core.outputs.nats.jetstream.fast_ingest import MOST_FLOW
from replay_console.core.outputs.nats.jetstream.history import History
from replay_console.core.outputs.nats.jetstream.targets import Targets

_SMALLEST_BATCH = 16  # a batch costs two round trips, which would blur the timing of a paced replay


class Method(Enum):
    PIPELINED = auto()  # many in flight, each with its own answer
    CHAINED = auto()  # the same, and each has a header that names the one before it
    BATCHED = auto()
    ONE_AT_A_TIME = auto()


class Ordering:
    def __init__(self, context: OutputContext, targets: Targets, history: History) -> None:
        self.order = context.job.order.lower()
        self.chain: OrderHeader | None = None  # made for the first message, once its stream is known
        self.may_chain = self.order == "chain"
        self.may_batch = True
        self.flow = MOST_FLOW
        self._targets = targets
        self._history = history
        self._note = context.note
        self._is_only_writer = context.sole_output and context.job.shard is None
        self._server_version = (0, 0)
        self._has_overflowed = self._has_told = self._may_repeat = False

    def restart(self, server_version: tuple[int, int], *, resends_unchecked: bool) -> None:
        """The connection is new. `resends_unchecked` says that the next messages may be stored already."""
        self._server_version, self.may_batch = server_version, True
        self._may_repeat = resends_unchecked or self._history.is_in_doubt
        if self.chain is not None and (stream := self._targets.sole):
            self._start_chain(stream)

    def _start_chain(self, stream: StreamInfo) -> None:
        self.chain = self.chain or order_header_for(stream, self._server_version)
        self.chain.restart(
            self._history.highest[stream.config.name] if self._may_repeat else stream.state.last_seq
        )

    def overflowed(self) -> None:
        """The server's queue dropped a message, and it can do so again."""
        self._has_overflowed, self.flow = True, max(self.flow // 2, 1)

    def end_chain(self, why: str) -> None:
        if self.may_chain:
            self.chain, self.may_chain = None, False
            self._note(Note(f"--order chain cannot be used: {why}.", warning=True))

    def method(self, chunk: Chunk, *, in_batch: bool) -> Method:
        """For the chunk's next message."""
        stream = self._targets.streams[chunk.streams[0]] if len(chunk.streams) == 1 else None
        if chunk.has_users_ids or chunk.has_users_expectations:
            self.end_chain("the messages have ids or expectations of their own")
        elif stream is None or stream is not self._targets.sole:
            self.end_chain("the subjects do not belong to one known stream")
        elif not self._is_only_writer:
            self.end_chain("shards and other outputs write to the stream too")
        elif self.may_chain:
            if self.chain is None:
                self._start_chain(stream)
            return Method.CHAINED
        risk = (
            "the server's queue has overflowed"
            if self._has_overflowed
            else self._targets.gap_risk(chunk.streams)
        )
        # A batch passes over a duplicate in silence, so a message that may be one needs its own answer.
        if stream and stream.config.allow_batched and self.may_batch and not chunk.has_users_ids:
            if chunk.written < chunk.sent_before or self._history.may_repeat:
                return Method.PIPELINED if self.order == "any" else Method.ONE_AT_A_TIME
            if risk or in_batch or len(chunk) >= _SMALLEST_BATCH:
                return Method.BATCHED
        if not (chunk.streams or self._targets.reaches_hidden_stream):  # there may be no stream at all
            return Method.ONE_AT_A_TIME
        if not risk or self.order == "any":
            return Method.PIPELINED
        self._tell(risk, is_plain=stream is not None and not chunk.has_users_ids)
        return Method.ONE_AT_A_TIME

    def _tell(self, risk: str, *, is_plain: bool) -> None:
        if not self._has_told:
            self._has_told = True
            ways = "--order any is faster, if the order does not matter"
            if is_plain:
                ways = "To go faster, allow batches on the stream (allow_batched, from server 2.14)"
                ways += ", or use --order chain if its headers reach no other stream" * (
                    self.order != "chain"
                )
            self._note(Note(f"Sending one message at a time to keep their order, since {risk}. {ways}."))
