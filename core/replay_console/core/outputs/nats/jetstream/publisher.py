"""Writes the queued chunks as fast as their order allows, and acts on each answer."""

import math
import sys
import time
from collections.abc import Sequence
from itertools import count

from replay_console.core.errors import DestinationError
from replay_console.core.nats.connection import Connection
from replay_console.core.nats.errors import Unavailable
from replay_console.core.nats.protocol import Messages, ServerMessage
from replay_console.core.outputs.nats.jetstream.acks import Ack, AckKind, read_ack
from replay_console.core.outputs.nats.jetstream.chunk import CHUNK_SIZE, Chunk
from replay_console.core.outputs.nats.jetstream.fast_ingest import FastBatch
from replay_console.core.outputs.nats.jetstream.history import History
from replay_console.core.outputs.nats.jetstream.in_flight import InFlight
from replay_console.core.outputs.nats.jetstream.ordering import Method, Ordering
from replay_console.core.outputs.nats.jetstream.replies import Replies
from replay_console.core.outputs.nats.jetstream.stored_ids import Stored
from replay_console.core.outputs.nats.jetstream.targets import Targets
from replay_console.core.outputs.nats.link import LinkedOutput

SLOW_ROWS = 32  # in a delivery that goes one message at a time, so that a stop need not wait long
_CHUNKS_AHEAD = 2  # a batch goes on only while its next chunk is queued
_ELECTION_SECONDS = 5  # how long a hidden stream may be without a leader


class Publisher:
    def __init__(self, link: LinkedOutput, targets: Targets, history: History, ordering: Ordering) -> None:
        self.chunks = InFlight(history, link.progressed)
        self.resend_by = math.inf  # after this time, look in the streams before a resend
        self.other_stream: str | None = None  # its name was in an answer that we did not accept
        self._link = link
        self._targets = targets
        self._history = history
        self._ordering = ordering
        self._replies = Replies(link.settings.inbox_prefix)
        self._method = Method.PIPELINED
        self._batch: FastBatch | None = None
        self._batch_numbers = count()
        self._was_stored = False  # the latest answer on this connection was STORED
        self._was_delivered = False  # the server has confirmed that it got the latest message

    def listen(self, connection: Connection) -> None:
        connection.subscribe([self._replies.subjects], self._take_answers, self._replies.subscription_name)
        connection.parser.read_in_bulk = self._read_in_bulk

    def rewind(self) -> None:
        self.chunks.rewind()
        self._batch, self._was_stored = None, False

    # Sending.

    def is_backed_up(self) -> bool:
        waiting = len(self.chunks.queued) + (self.chunks.unfinished is not None)
        return waiting > _CHUNKS_AHEAD * (self._method is Method.BATCHED and self._link.trouble is None)

    def write_queued(self) -> None:
        while self._link.trouble is None and (chunk := self.chunks.next_to_write()) is not None:
            method = self._ordering.method(chunk, in_batch=self._batch is not None)
            if self.chunks.unanswered and (method is not self._method or method is Method.ONE_AT_A_TIME):
                return
            self._method = method
            self._link.most_rows = SLOW_ROWS if method is Method.ONE_AT_A_TIME else sys.maxsize
            if risk := self._history.duplicate_risk():
                self._link.interrupt(risk)
            elif chunk.written < chunk.sent_before and time.time() > self.resend_by:
                self._link.interrupt(Unavailable("resending is slower than the duplicate window allows"))
            elif method is not Method.BATCHED:
                self._write_singly(
                    chunk, chunk.next_rows(1 if method is Method.ONE_AT_A_TIME else CHUNK_SIZE)
                )
            elif not self._write_batched(chunk):
                return

    def _write_singly(self, chunk: Chunk, rows: range) -> None:
        headers: Sequence[bytes] = ()
        chunk.is_chained = self._ordering.chain is not None
        if self._ordering.chain is not None:
            columns = chunk.headers[rows.start : rows.stop], chunk.ids[rows.start : rows.stop]
            headers = self._ordering.chain.link(*columns, is_alone=not self.chunks.unanswered)
        self._link.resent += self.chunks.wrote(chunk, rows)
        self._link.write(chunk.frames(rows, self._replies.of_chunk(chunk), rows, headers))
        if self._is_untried(chunk.subjects[rows[0]]):
            self._was_delivered = False
            self._link.write(b"PING\r\n", lambda: setattr(self, "_was_delivered", True))

    def _write_batched(self, chunk: Chunk) -> bool:
        """Returns False if the batch has no room."""
        if self._batch is None:
            number = next(self._batch_numbers)
            self._batch = FastBatch(self._replies, number, chunk.streams[0], self._ordering.flow)
        if not (rows := chunk.next_rows(self._batch.room)):
            return False
        self.chunks.wrote(chunk, rows)
        after = self.chunks.unfinished or self.chunks.upcoming
        has_more = (
            after is not None
            and after.has_unwritten()
            and after.streams == chunk.streams
            and self._ordering.method(after, in_batch=True) is Method.BATCHED
        )
        self._link.write(self._batch.frames(chunk, rows, has_more=has_more))
        return True

    # Reading the answers.

    def _read_in_bulk(self, data: bytes, at: int) -> int:
        """Take plain acknowledgements in bulk."""
        while (chunk := self.chunks.oldest) and len(chunk.streams) == 1 and not chunk.sent_before:
            if not self._history.is_settled or (run := self._replies.run(chunk, data, at)) is None:
                break
            stream, count = chunk.streams[0], run.last_index + 1 - chunk.settled
            if not self._note_new(stream, run.first_sequence, count):
                break
            self._was_stored, at = True, run.end
            self.chunks.store(chunk, run.last_index, Stored(stream, run.last_sequence), count)
        return at

    def _note_new(self, stream: str, first_sequence: int, count: int = 1) -> bool:
        if loss := self._history.saw_new(stream, first_sequence, count):
            self._link.trouble = loss
        return loss is None

    def _take_answers(self, messages: Messages) -> None:
        for message in messages:
            is_batched, number, place = self._replies.read(message.subject)
            if not is_batched:
                self._take_answer(message, self.chunks.begun.get(number), place)
            elif self._batch is not None and self._batch.number == number:
                ack = read_ack(message, self._batch.payload(place))
                if (
                    ack is not None
                    and ack.batched <= self._batch.sent
                    and self._is_from(ack, [self._batch.stream])
                ):
                    self._answer_batch(self._batch, ack)

    def _take_answer(self, message: ServerMessage, chunk: Chunk | None, index: int) -> None:
        if chunk is None or index >= chunk.written or not chunk.is_open(index):
            return
        subject, ack = chunk.subjects[index], read_ack(message, chunk.batch.payloads[index])
        streams = chunk.streams or ([] if self._targets.is_mapped else self._targets.split([subject])[0])
        if (
            ack is None
            or ack.kind in (AckKind.BATCH_PROGRESS, AckKind.BATCH_BROKEN)
            or not self._is_from(ack, streams)
        ):
            return
        if ack.stream and not streams:
            self._targets.unlisted[subject] = self._targets.reaches_hidden_stream = True
        self._answer(chunk, index, ack)
        self._was_stored = ack.kind is AckKind.STORED
        self.chunks.unanswered -= not chunk.is_open(index)
        self.chunks.settle()

    def _is_from(self, ack: Ack, streams: list[str]) -> bool:
        if ack.stream and streams and ack.stream not in streams:
            self.other_stream = ack.stream
            return False
        return True

    def _answer(self, chunk: Chunk, index: int, ack: Ack) -> None:
        stored = Stored(ack.stream, ack.sequence)
        match ack.kind:
            case AckKind.STORED:
                if self._note_new(*stored):
                    chunk.answers[index] = stored
            case AckKind.DUPLICATE if self._is_our_copy(chunk, index, stored):
                chunk.answers[index] = stored
                self._history.saw_duplicate()
            case AckKind.ID_PENDING if self._may_be_resend(chunk, index):
                self._link.interrupt(
                    Unavailable("the stream is still working on a message that was sent before")
                )
            case AckKind.DUPLICATE | AckKind.ID_PENDING:
                chunk.refuse(index, f"stream {ack.stream} dropped it as a duplicate: it has seen this id")
            case AckKind.WRONG_LAST if chunk.is_chained:
                self._on_wrong_order(chunk, index)
            case AckKind.WRONG_LAST | AckKind.REFUSED:
                chunk.refuse(index, f"stream {ack.stream} refused it: {ack.reason}")
            case AckKind.NO_RESPONDER if self._has_no_stream(chunk, index):
                self._give_up_on(chunk, index, was_silent=False)
            case _:
                self._interrupt(ack)

    def _answer_batch(self, batch: FastBatch, ack: Ack) -> None:
        if ack.kind is AckKind.BATCH_PROGRESS:
            batch.flow = ack.flow
            self._confirm_batch(batch, ack.batched)
        elif ack.kind is AckKind.BATCH_BROKEN:
            batch.is_closed = True
        elif ack.kind is AckKind.STORED and ack.batched:
            self._confirm_batch(batch, ack.batched, ack.sequence)
            self._end_batch(batch)
        elif batch.sent == 1 and ack.kind in (AckKind.NO_BATCHES, AckKind.REFUSED, AckKind.WRONG_LAST):
            self._ordering.may_batch = ack.kind is not AckKind.NO_BATCHES
            self._end_batch(batch)
        else:  # later reports could count the message that failed, so they are not read
            self._batch = None
            self._interrupt(ack)

    def _confirm_batch(self, batch: FastBatch, count: int, last_sequence: int | None = None) -> None:
        """Until the batch ends we know only the least sequence that each message can have."""
        for chunk, rows in batch.confirm(count):
            sequence = self._history.highest[batch.stream] + len(rows)
            if batch.confirmed == count:
                sequence = last_sequence or sequence
            if not self._note_new(batch.stream, sequence + 1 - len(rows), len(rows)):
                return
            self.chunks.store(chunk, rows[-1], Stored(batch.stream, sequence), len(rows))

    def _end_batch(self, batch: FastBatch) -> None:
        """What it did not confirm is not stored. Sent again singly, each message gets its own answer."""
        self._batch = None
        if batch.confirmed < batch.sent:
            self.resend_by = math.inf
            self.rewind()

    def _interrupt(self, ack: Ack) -> None:
        error: DestinationError = Unavailable(ack.reason or "the server cut a batch short")
        if ack.kind is AckKind.FULL:
            kind = Unavailable if self._targets.can_make_room(ack.stream) else DestinationError
            error = kind(f"stream {ack.stream} is full: {ack.reason}")
        elif ack.kind is AckKind.CLOSED:
            error = DestinationError(f"stream {ack.stream} refused us: {ack.reason}")
        elif ack.kind is AckKind.OVERFLOW and self._link.trouble is None:
            self._ordering.overflowed()
        self._link.interrupt(error)

    def _on_wrong_order(self, chunk: Chunk, index: int) -> None:
        chain = self._ordering.chain if chunk is self.chunks.oldest and index == chunk.settled else None
        if chain and chain.shows_other_writer(chunk.ids[index], follows_new=self._was_stored):
            self._ordering.end_chain("the stream has another writer")
        self._link.interrupt(Unavailable("the stream turned away messages to keep their order"))

    def _is_our_copy(self, chunk: Chunk, index: int, stored: Stored) -> bool:
        """Only a user's id can belong to another message, so only there does the sequence decide."""
        is_older = chunk.has_users_id(index) and not self._history.may_hold(stored)
        return self._may_be_resend(chunk, index) and not is_older

    def _may_be_resend(self, chunk: Chunk, index: int) -> bool:
        """Whether the stream can have this id from an earlier send of this very message."""
        is_ours = self._history.is_resumed and not chunk.has_users_id(index)
        return is_ours or index < chunk.sent_before or self._history.is_in_doubt

    # Subjects that may have no stream.

    def _is_untried(self, subject: bytes) -> bool:
        """No stream lists it, and none has answered for it."""
        return not self._targets.unlisted.get(subject, True)

    def _has_no_stream(self, chunk: Chunk, index: int) -> bool:
        is_old = time.time() - (chunk.sent_at or 0) > _ELECTION_SECONDS
        return self._is_untried(chunk.subjects[index]) and (is_old or not self._targets.reaches_hidden_stream)

    def explains_silence(self) -> bool:
        """Fail the oldest message if it got no answer because only a plain subscriber took it."""
        chunk = self.chunks.oldest
        if not (chunk and self._was_delivered and self._is_untried(chunk.subjects[chunk.settled])):
            return False
        self._give_up_on(chunk, chunk.settled, was_silent=True)
        self.chunks.unanswered -= not chunk.is_open(chunk.settled)
        self.chunks.settle()
        self.write_queued()
        return True

    def _give_up_on(self, chunk: Chunk, index: int, *, was_silent: bool) -> None:
        subject = chunk.subjects[index]
        if not (self._targets.streams or self._targets.reaches_hidden_stream):
            self._link.interrupt(self._targets.no_stream(subject.decode()))
            return
        self._targets.give_up_on(subject, was_silent=was_silent)
        chunk.refuse(index, self._targets.refusals({subject})[subject])
        for other in self.chunks:
            self.refuse_by_subject(other)

    def refuse_by_subject(self, chunk: Chunk) -> None:
        """Fail the unsent messages that no stream would keep."""
        if refusals := self._targets.refusals(set(chunk.subjects)):
            for index in range(chunk.written, len(chunk)):
                if chunk.is_open(index) and (reason := refusals.get(chunk.subjects[index])):
                    chunk.refuse(index, reason)
