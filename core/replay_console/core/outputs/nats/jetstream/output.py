"""The JetStream output: it queues each delivery in chunks, and has the streams checked when that is due."""

import math
from collections.abc import Awaitable, Callable, Iterable, Mapping
from typing import Any

from replay_console.core.batch import Batch
from replay_console.core.job.model import OutputSpec
from replay_console.core.job.ports import Traits
from replay_console.core.nats.connection import Connection
from replay_console.core.nats.errors import Unavailable
from replay_console.core.nats.streams import StreamApi, check_stream_name
from replay_console.core.outputs.base import Delivery, OutputContext
from replay_console.core.outputs.nats.frames import oversized
from replay_console.core.outputs.nats.jetstream.chain import LINK_SIZE
from replay_console.core.outputs.nats.jetstream.checks import StreamChecks
from replay_console.core.outputs.nats.jetstream.chunk import CHUNK_SIZE, Chunk
from replay_console.core.outputs.nats.jetstream.fast_ingest import MOST_UNCONFIRMED
from replay_console.core.outputs.nats.jetstream.history import MOST_MESSAGES, History
from replay_console.core.outputs.nats.jetstream.ordering import Ordering
from replay_console.core.outputs.nats.jetstream.publisher import SLOW_ROWS, Publisher
from replay_console.core.outputs.nats.jetstream.retention import find_removed
from replay_console.core.outputs.nats.jetstream.targets import Targets
from replay_console.core.outputs.nats.link import LinkedOutput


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
        self._checks = StreamChecks(self.client, self._targets, self._history, context.subjects)
        self._ordering = Ordering(context, self._targets, self._history)
        self._publisher = Publisher(self, self._targets, self._history, self._ordering)
        self._chunks = self._publisher.chunks
        shares = int((context.job.shard or "1/1").split("/")[1])  # they all use one queue on the server
        self._chunks.most_messages = max(MOST_MESSAGES // shares, CHUNK_SIZE)
        self._api: StreamApi | None = None
        self._first_state: Any = None
        self._latest: Delivery | None = None

    async def open(self) -> Any:
        await super().open()
        self._first_state = self._history.state()
        return self._first_state

    async def prepare(self, connection: Connection) -> None:
        api = StreamApi(connection)
        sent_at = next((chunk.sent_at for chunk in self._chunks if chunk.sent_at), None)
        self._publisher.resend_by = await self._checks.on_connect(api, sent_at)
        self._ordering.restart(connection.version, resends_unchecked=self._publisher.resend_by < math.inf)
        self._publisher.listen(connection)
        self._api = api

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
        await self._checks.look_up(api)
        await self._checks.check_known(api)
        streams = [stream for name, stream in self._targets.streams.items() if self._history.added[name]]
        for count, warning in [await find_removed(api, stream, self._history) for stream in streams]:
            self.evicted += count
            if warning is not None:
                self.gaps += warning.is_gap
                self.context.note(warning)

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
        self._checks.new_subjects = sorted(map(bytes.decode, unlisted - self._targets.unlisted.keys()))
        if self._checks.has_questions:
            await self._ask(self._checks.look_up)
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
            if self._targets.is_mapped:
                chunk.streams = []
            self._answer_in_advance(chunk)

    def _answer_in_advance(self, chunk: Chunk) -> None:
        """For the messages that a stream is known to hold, or would not take."""
        for index, stored in self._history.find(chunk.ids).items():
            if chunk.is_open(index):
                chunk.answers[index] = stored
        limit, whose = self._targets.size_limit(chunk.streams, self.max_payload)
        reserve = LINK_SIZE + max(map(len, chunk.ids)) if self._ordering.may_chain else 0
        for index, reason in oversized(chunk.batch, chunk.headers, limit, whose, reserve).items():
            if chunk.is_open(index):
                chunk.refuse(index, reason)
        self._publisher.refuse_by_subject(chunk)

    def write_queued(self) -> None:
        self._publisher.write_queued()

    def is_backed_up(self) -> bool:
        return self._publisher.is_backed_up()

    def unconfirmed(self) -> Iterable[Delivery]:
        return (chunk.delivery for chunk in self._chunks)

    def progressed(self) -> None:
        super().progressed()
        self.late = self._history.late

    def on_silence(self) -> None:
        if not self._publisher.explains_silence():
            self._checks.suspected_mapping = self._publisher.other_stream
            super().on_silence()
