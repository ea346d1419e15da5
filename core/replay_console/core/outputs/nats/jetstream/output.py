"""The JetStream output: it finds the streams, checks them after each interruption, and queues messages."""

import math
import time
from collections.abc import Awaitable, Callable, Iterable, Mapping
from typing import Any

from replay_console.core.batch import Batch
from replay_console.core.errors import DestinationError
from replay_console.core.events import Note
from replay_console.core.job.model import OutputSpec, Traits
from replay_console.core.nats.connection import Connection
from replay_console.core.nats.errors import Unavailable
from replay_console.core.nats.streams import StreamApi, check_stream_name, is_stream_name
from replay_console.core.outputs.base import Delivery, OutputContext
from replay_console.core.outputs.nats.frames import oversized
from replay_console.core.outputs.nats.jetstream.chain import LINK_SIZE, order_header_for
from replay_console.core.outputs.nats.jetstream.chunk import CHUNK_SIZE, Chunk
from replay_console.core.outputs.nats.jetstream.fast_ingest import MOST_UNCONFIRMED
from replay_console.core.outputs.nats.jetstream.history import MOST_MESSAGES, History
from replay_console.core.outputs.nats.jetstream.ordering import Ordering
from replay_console.core.outputs.nats.jetstream.publisher import SLOW_ROWS, Publisher
from replay_console.core.outputs.nats.jetstream.retention import count_evicted, may_evict_unread
from replay_console.core.outputs.nats.jetstream.targets import Targets
from replay_console.core.outputs.nats.link import LinkedOutput
from replay_console.core.system.units import counted


class JetStreamOutput(LinkedOutput):
    traits = Traits(is_nats=True, acknowledges=True)
    patience = 5.0
    silence = "an acknowledgement is missing"
    line_reserve = 160

    def __init__(self, spec: OutputSpec, context: OutputContext) -> None:
        super().__init__(spec, context)
        check_stream_name(spec.create_stream, "create_stream")
        self.most_rows = SLOW_ROWS
        self._history = History(context.saved, MOST_UNCONFIRMED)
        self._targets = Targets(spec.create_stream)
        self._ordering = Ordering(context.job.order.lower(), self._targets, self._history, context.note)
        self._publisher = Publisher(self, self._targets, self._history, self._ordering)
        self._chunks = self._publisher.chunks
        if context.job.shard is not None:  # the shares use one queue on the server
            self._chunks.most_messages = max(
                MOST_MESSAGES // int(context.job.shard.split("/")[1]), CHUNK_SIZE
            )
        self._api: StreamApi | None = None
        self._new_subjects = list(context.subjects)  # their streams are still to be looked up
        self._looked_up: set[str] = set()  # names from answers
        self._first_state: Any = None
        self._latest: Delivery | None = None
        self._has_chosen_chain = False
        self._suspected_mapping: str | None = None

    # Looking at the streams: at the start, after each interruption, and at the end.

    async def open(self) -> Any:
        await super().open()
        self._first_state = self._history.state()
        return self._first_state

    async def prepare(self, connection: Connection) -> None:
        api, history, is_first = StreamApi(connection), self._history, self._api is None
        sent_at = next((chunk.sent_at for chunk in self._chunks if chunk.sent_at), None)
        await self._check_streams(api)
        if is_first:
            await self._check_same_streams(api)
        await self._look_up(api)
        self._publisher.resend_by = math.inf if sent_at is None else history.resend_deadline(sent_at)
        must_search = time.time() > self._publisher.resend_by or (is_first and history.was_interrupted)
        if must_search:
            history.begin_search(sent_at)
            await history.search(self.client, self._targets.streams.values(), has_hidden=self._has_hidden())
            self._publisher.resend_by = math.inf
        if self._ordering.chain is not None and (stream := self._targets.sole):
            may_repeat = history.is_in_doubt or (sent_at and not must_search)
            self._ordering.chain.restart(
                history.highest[stream.config.name] if may_repeat else stream.state.last_seq
            )
        self._api, self._ordering.may_batch = api, True
        self._publisher.listen(connection)

    def _has_hidden(self) -> bool:
        return bool(self._history.hidden or (self._targets.unlisted and not self._targets.streams))

    async def _check_streams(self, api: StreamApi) -> None:
        await self._targets.refresh(api, sorted(self._history.highest.keys() - self._history.hidden))
        for stream in self._targets.streams.values():
            self._history.check(stream)
        # Only another stream's name came back. If that stream exists, a mapping leads there.
        name, self._suspected_mapping = self._suspected_mapping, None
        if name and is_stream_name(name) and await self._targets.adopt(api, name, 0):
            self._history.check(self._targets.streams[name], may_hold_ours=True)
            self._targets.is_mapped = True
            for chunk in self._chunks:
                chunk.streams = []

    async def _check_same_streams(self, api: StreamApi) -> None:
        """On a resume, the job's subjects must still lead to a stream that the checkpoint knows."""
        known, subjects = self._targets.streams.keys(), self._new_subjects
        if known and not self._history.hidden:
            names = await self._targets.names(api, subjects)
            if names and names.isdisjoint(known):
                raise DestinationError(
                    f"the records so far went to stream {min(known)}, but their subjects now belong to "
                    f"{min(names)}; play again from the start, with a new checkpoint"
                )

    async def _look_up(self, api: StreamApi) -> None:
        """Find the streams of new subjects, and the hidden ones that have answered."""
        history, targets = self._history, self._targets
        if subjects := self._new_subjects:
            await targets.look_up(api, subjects)
        for name in set(filter(is_stream_name, history.hidden)) - self._looked_up:
            await targets.adopt(api, name, history.highest[name])
            self._looked_up.add(name)
        new = [stream for name, stream in targets.streams.items() if not history.has_checked(name)]
        for stream in new:
            history.check(stream)
        if self._api is not None and history.is_catching_up and (subjects or new):
            await history.search(self.client, new, has_hidden=self._has_hidden())
        if subjects is self._new_subjects:
            self._new_subjects = []
        if (
            self._ordering.order == "chain"
            and not self._has_chosen_chain
            and (targets.streams or targets.unlisted)
        ):
            self._start_chain(api)

    def _start_chain(self, api: StreamApi) -> None:
        self._has_chosen_chain, stream = True, self._targets.sole
        if stream is not None and self.context.sole_output and self.context.job.shard is None:
            self._ordering.chain = order_header_for(stream, api.version)
            self._ordering.chain.restart(stream.state.last_seq)
        else:
            text = "--order chain cannot be used: it needs one known stream with one writer."
            self.context.note(Note(text, warning=True))

    async def _ask(self, step: Callable[[StreamApi], Awaitable[None]]) -> None:
        """Run a step that makes requests, and again on the next connection if this one is in trouble."""
        while True:
            await self.wait_until(lambda: self.trouble is None)
            assert self._api is not None
            try:
                return await step(api := self._api)
            except Unavailable as cause:
                if api is self._api:
                    self.interrupt(cause)

    async def after_last_message(self) -> None:
        await self._ask(self._check_what_is_kept)

    async def _check_what_is_kept(self, api: StreamApi) -> None:
        await self._check_streams(api)
        history, warnings, self.evicted = self._history, [], 0
        for name, stream in self._targets.streams.items():
            if not (added := history.added[name]):
                continue
            if stream.config.retention == "interest" and not stream.state.consumer_count:
                warnings.append(f"Stream {name} has lost its last consumer, and kept no message after that.")
            elif gone := await count_evicted(
                api, stream, history.first_added[name] - 1, history.highest[name], added
            ):
                self.evicted += gone
                warnings.append(
                    f"Stream {name} no longer holds {gone:,} of the {counted(added, 'message')} that it "
                    "acknowledged. Its limits on number, size or age remove the oldest."
                )
            elif may_evict_unread(stream):
                warnings.append(f"Stream {name} is at its limit, and may have dropped unread messages.")
        for text in warnings:
            self.context.note(Note(text, warning=True))

    def state_at_end(self, state: Any) -> Any:
        is_latest = state is (self._first_state if self._latest is None else self._latest.state)
        is_clean = state is not None and is_latest and self._history.is_settled
        return state | {"is_clean": True} if is_clean else state

    # Sending.

    def screen(self, batch: Batch) -> Mapping[int, str]:
        errors = dict(super().screen(batch))
        if refusals := self._targets.refusals(self.framer.distinct_subjects(batch)):
            subjects = self.framer.subjects(batch)
            errors |= {index: refusals[one] for index, one in enumerate(subjects) if one in refusals}
        return errors

    async def send(self, delivery: Delivery) -> None:
        unlisted = self._targets.split(self.framer.distinct_subjects(delivery.batch))[1]
        self._new_subjects = sorted(map(bytes.decode, unlisted - self._targets.unlisted.keys()))
        if self._new_subjects or not self._looked_up.issuperset(self._history.hidden):
            await self._ask(self._look_up)
        await super().send(delivery)

    def take(self, delivery: Delivery) -> None:
        self._latest = delivery
        streams, unlisted = self._targets.split(self.framer.distinct_subjects(delivery.batch))
        if self._targets.is_mapped or unlisted - self._targets.refusals(unlisted).keys():
            streams = []
        ids = list(map(self._history.mark.encode().__add__, delivery.ids()))
        subjects = self.framer.subjects(delivery.batch)
        for start in range(0, len(ids), CHUNK_SIZE):
            self._chunks.queued.append(chunk := Chunk(delivery, start, ids, subjects, streams))
            self._answer_in_advance(chunk)

    def rewind(self) -> None:
        self._publisher.rewind()
        for chunk in self._chunks:
            self._answer_in_advance(chunk)

    def _answer_in_advance(self, chunk: Chunk) -> None:
        """For the messages that a stream is known to hold, or would not take."""
        for index, stored in self._history.find(chunk.ids).items():
            if chunk.is_open(index):
                chunk.answers[index] = stored
        limit, whose = self._targets.size_limit(chunk.streams, self.max_payload)
        reserve = 0 if self._ordering.chain is None else LINK_SIZE + max(map(len, chunk.ids))
        for index, reason in oversized(chunk.batch, chunk.headers, limit, whose, reserve).items():
            if chunk.is_open(index):
                chunk.refuse(index, reason)
        self._publisher.refuse_by_subject(chunk)

    def pump(self) -> None:
        self._publisher.pump()

    def is_backed_up(self) -> bool:
        return self._publisher.is_backed_up()

    def unconfirmed(self) -> Iterable[Delivery]:
        return (chunk.delivery for chunk in self._chunks)

    def progressed(self) -> None:
        super().progressed()
        self.late = self._history.late

    def on_silence(self) -> None:
        if not self._publisher.explains_silence():
            self._suspected_mapping = self._publisher.other_stream
            super().on_silence()
