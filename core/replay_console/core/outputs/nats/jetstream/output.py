"""JetStream, each record once and in order: every message carries an id, and every answer is checked."""

import time
from collections.abc import Iterable, Mapping
from typing import Any

from replay_console.core.batch import Batch
from replay_console.core.errors import DestinationError
from replay_console.core.events import Note
from replay_console.core.job.model import DEFAULT_SUBJECT, OutputSpec, Traits
from replay_console.core.nats.connection import Connection
from replay_console.core.nats.errors import Unavailable
from replay_console.core.nats.protocol import Message, Messages
from replay_console.core.nats.streams import StreamApi, check_stream_name
from replay_console.core.outputs.base import Delivery, OutputContext
from replay_console.core.outputs.nats.frames import oversized
from replay_console.core.outputs.nats.jetstream.acks import Ack, AckKind, read_ack
from replay_console.core.outputs.nats.jetstream.chunk import Chunk, chunks_of
from replay_console.core.outputs.nats.jetstream.history import History
from replay_console.core.outputs.nats.jetstream.in_flight import InFlight
from replay_console.core.outputs.nats.jetstream.ordering import OrderHeader, order_header_for
from replay_console.core.outputs.nats.jetstream.replies import Replies
from replay_console.core.outputs.nats.jetstream.stored_ids import Stored
from replay_console.core.outputs.nats.jetstream.targets import Targets, find_targets, refresh
from replay_console.core.outputs.nats.link import LinkedOutput

_WINDOW_MARGIN = 30  # seconds; closer than this to the duplicate window's end, a resend does not rely on it
_SMALLEST_BATCH = 16  # for fast ingest


class JetStreamOutput(LinkedOutput):
    traits = Traits(is_nats=True, acknowledges=True)
    patience = 5.0
    silence = "an acknowledgement is missing"
    line_reserve = 160

    def __init__(self, spec: OutputSpec, context: OutputContext) -> None:
        super().__init__(spec, context)
        check_stream_name(spec.create_stream, "create_stream")
        self._history = History(context.saved)
        self._chunks = InFlight(self._history, self.progressed)
        self._replies = Replies(self.settings.inbox_prefix)
        self._targets = Targets([])
        self._chain: OrderHeader | None = None
        self._ingests_fast = False
        self._is_open = False
        self._was_stored = False  # the latest answer on this connection was STORED

    # Getting ready, at the start and after each interruption.

    async def open(self) -> Any:
        await super().open()
        return self._history.state()

    async def prepare(self, connection: Connection) -> None:
        api = StreamApi(connection)
        if self._is_open:
            self._targets = await refresh(api, [one.config.name for one in self._targets.streams])
        else:
            subjects = self.context.subjects or [self.spec.subject or DEFAULT_SUBJECT]
            self._targets = await find_targets(api, subjects, self.spec.create_stream)
            self._choose_method(api)
        self._history.check_streams(self._targets)
        sent_at = next((chunk.sent_at for chunk in self._chunks), None)
        is_stale = sent_at and time.time() - sent_at > self._targets.duplicate_window - _WINDOW_MARGIN
        must_search = is_stale or (self._history.is_resumed and not self._is_open)
        if must_search:
            await self._history.search(self.client, self._targets, sent_at)
        if self._chain is not None and (stream := self._targets.sole):
            may_repeat = self._history.is_in_doubt or (sent_at and not must_search)
            self._chain.restart(
                self._history.highest[stream.config.name] if may_repeat else stream.state.last_seq
            )
        self._is_open, self._was_stored = True, False
        connection.subscribe([self._replies.subjects], self._take_answers, self._replies.subscription_name)
        connection.parser.skim = self._skim

    def _choose_method(self, api: StreamApi) -> None:
        if (stream := self._targets.sole) is not None:
            gaps = self._targets.may_leave_gaps
            if gaps and self.context.job.shard is None and self.context.sole_output:
                self._chain = order_header_for(stream, api.version)
            self._ingests_fast = stream.config.allow_batched and not gaps

    def rewind(self) -> None:
        self._chunks.rewind()

    # Sending.

    def screen(self, batch: Batch) -> Mapping[int, str]:
        errors = dict(super().screen(batch))
        subjects = self.framer.distinct_subjects(batch)
        if uncovered := {subject for subject in subjects if not self._targets.coverage.fullmatch(subject)}:
            for index, subject in enumerate(self.framer.subjects(batch)):
                if subject in uncovered:
                    errors[index] = f"no stream covers this subject: {subject.decode(errors='replace')}"
        return errors

    def take(self, delivery: Delivery) -> None:
        self._chunks.queued.extend(chunks_of(delivery, self._history.mark))

    def is_backed_up(self) -> bool:
        return bool(self._chunks.queued)

    def unconfirmed(self) -> Iterable[Delivery]:
        return (chunk.delivery for chunk in self._chunks)

    def pump(self) -> None:
        while self._chunks.can_send and self.trouble is None:
            if risk := self._history.duplicate_risk():
                self.interrupt(risk)
            else:
                self._send_next()
                self._chunks.settle()

    def _send_next(self) -> None:
        chunk = self._chunks.send_next()
        if chunk.has_own_order():
            self._chain = None
        chunk.is_chained = self._chain is not None
        is_plain = self._history.is_settled and not (chunk.is_resent or chunk.has_nats_headers)
        batch, ids, headers = chunk.batch, chunk.ids, chunk.headers()
        self._answer_in_advance(chunk, headers)
        is_whole = not (chunk.settled or chunk.answers)
        as_batch = self._ingests_fast and is_plain and is_whole and len(chunk) >= _SMALLEST_BATCH
        ends = self._replies.ends(chunk, as_batch=as_batch)
        if not is_whole:
            rows = chunk.open_indexes()
            batch = batch.pick(rows)
            ids, headers, ends = ([column[row] for row in rows] for column in (ids, headers, ends))
        if ids:
            if self._chain is not None:
                headers = self._chain.link(headers, ids, is_alone=chunk is self._chunks.oldest)
            self.write(self.framer.requests(batch, headers, self._replies.start(chunk), ends))
            self.resent += len(ids) if chunk.is_resent else 0

    def _answer_in_advance(self, chunk: Chunk, headers: list[bytes]) -> None:
        """For the messages that our headers make too large, and those that the stream is known to hold."""
        limit, whose = self._targets.size_limit(self.max_payload)
        reserve = 0 if self._chain is None else self._chain.reserve(chunk.ids)
        for index, reason in oversized(chunk.batch, headers, limit, whose, reserve).items():
            if chunk.is_open(index):
                chunk.refuse(index, reason)
        for index, stored in self._history.find(chunk.ids).items():
            if chunk.is_open(index):
                chunk.answers[index] = stored

    # Reading the answers.

    def progressed(self) -> None:
        super().progressed()
        self.late = self._history.late

    def _skim(self, data: bytes, at: int) -> int:
        stream = self._targets.sole
        while stream and (chunk := self._chunks.oldest) and not chunk.is_resent and self._history.is_settled:
            if (run := self._replies.run(chunk, data, at)) is None:
                break
            last, sequence, at = run
            chunk.store_up_to(last, Stored(stream.config.name, sequence))
            self._was_stored = True
            self._chunks.settle()
        return at

    def _take_answers(self, messages: Messages) -> None:
        for message in messages:
            self._take_answer(message)

    def _take_answer(self, message: Message) -> None:
        number, index = self._replies.read(message.subject)
        chunk, ack = self._chunks.sent.get(number), read_ack(message)
        if chunk is None or ack.kind is AckKind.PROGRESS:
            return
        if index is None:
            self._answer_batch(chunk, ack)
        elif chunk.is_open(index):
            self._answer(chunk, index, ack)
        self._chunks.settle()

    def _answer_batch(self, chunk: Chunk, ack: Ack) -> None:
        if ack.kind is AckKind.STORED and ack.batch_size == len(chunk):
            chunk.store_up_to(len(chunk) - 1, Stored(ack.stream, ack.sequence))
        else:  # sent again one by one, each message gets an answer of its own
            self._ingests_fast = False
            self.interrupt(Unavailable(ack.reason or "the server cut a batch short"))

    def _answer(self, chunk: Chunk, index: int, ack: Ack) -> None:
        stored = Stored(ack.stream, ack.sequence)
        match ack.kind:
            case AckKind.STORED:
                chunk.answers[index] = stored
                self._history.saw_new()
            case AckKind.DUPLICATE if self._is_our_copy(chunk, index, stored):
                chunk.answers[index] = stored
                self._history.saw_duplicate()
            case AckKind.ID_PENDING if self._may_be_resend(chunk, index):
                self.interrupt(Unavailable("the stream is still working on a message that was sent before"))
            case AckKind.DUPLICATE | AckKind.ID_PENDING:
                chunk.refuse(index, f"stream {ack.stream} dropped it as a duplicate: it has seen this id")
            case AckKind.WRONG_LAST if chunk.is_chained:
                self._on_wrong_order(chunk, index)
            case AckKind.WRONG_LAST | AckKind.REFUSED:
                chunk.refuse(index, f"stream {ack.stream} refused it: {ack.reason}")
            case AckKind.FULL:
                kind = Unavailable if self._targets.can_make_room else DestinationError
                self.interrupt(kind(f"stream {ack.stream} is full: {ack.reason}"))
            case AckKind.CLOSED:
                self.interrupt(DestinationError(f"stream {ack.stream} refused us: {ack.reason}"))
            case _:
                self.interrupt(Unavailable(ack.reason))
        self._was_stored = ack.kind is AckKind.STORED

    def _on_wrong_order(self, chunk: Chunk, index: int) -> None:
        chain = self._chain if chunk is self._chunks.oldest and index == chunk.settled else None
        if chain and chain.shows_other_writer(chunk.ids[index], follows_new=self._was_stored):
            self._chain = None
            text = "The stream has another writer, so records may be stored out of order."
            self.context.note(Note(text, warning=True))
        self.interrupt(Unavailable("the stream turned away messages to keep their order"))

    def _is_our_copy(self, chunk: Chunk, index: int, stored: Stored) -> bool:
        """Only a user's id can belong to another message, so only there does the sequence decide."""
        is_older = chunk.has_users_id(index) and not self._history.may_hold(stored)
        return self._may_be_resend(chunk, index) and not is_older

    def _may_be_resend(self, chunk: Chunk, index: int) -> bool:
        """Whether the stream can have this id from an earlier send of this very message."""
        history = self._history
        return (
            chunk.is_resent or history.is_in_doubt or (history.is_resumed and not chunk.has_users_id(index))
        )
