"""JetStream, each record once and in order: a window of flights, each message with an id and an answer."""

import re
import secrets
import time
from collections import deque
from collections.abc import Iterable, Mapping
from itertools import count
from typing import Any

from nats.aio.client import Client

from replay_console.core.batch import Batch
from replay_console.core.errors import DestinationError, JobError
from replay_console.core.events import Note
from replay_console.core.job.model import DEFAULT_SUBJECT, OutputSpec
from replay_console.core.outputs.base import Delivery, OutputContext
from replay_console.core.outputs.nats.acks import Ack, Verdict, read_ack
from replay_console.core.outputs.nats.connection import Unavailable
from replay_console.core.outputs.nats.flight import FLIGHT_SIZE, Flight, chained, flights_of
from replay_console.core.outputs.nats.frames import oversized
from replay_console.core.outputs.nats.history import MOST_MESSAGES, History
from replay_console.core.outputs.nats.inbound import Message
from replay_console.core.outputs.nats.link import MOST_BYTES, LinkedOutput
from replay_console.core.outputs.nats.streams import StreamApi
from replay_console.core.outputs.nats.tail import Stored
from replay_console.core.outputs.nats.targets import Targets, find_targets, refresh

_WINDOW_MARGIN = 30  # seconds; closer than this to the duplicate window's end, a resend does not rely on it
_SMALLEST_BATCH = 16  # for fast ingest

# The ends of reply subjects. Those of fast ingest are: flow, what a gap does, place from 1, operation.
_PLAIN_REPLIES = [b".%d" % index for index in range(FLIGHT_SIZE)]
_BATCH_REPLIES = [b".500.fail.%d.%d.$FI" % (index + 1, index > 0) for index in range(FLIGHT_SIZE)]
_BATCH_COMMIT = b".500.fail.%d.2.$FI"


class JetStreamOutput(LinkedOutput):
    patience = 5.0
    silence = "an acknowledgement is missing"
    line_reserve = 160

    def __init__(self, spec: OutputSpec, context: OutputContext) -> None:
        super().__init__(spec, context)
        name = spec.create_stream
        if name is not None and not (re.fullmatch(r"[^\s.*>/\\]{1,255}", name) and name.isprintable()):
            raise JobError(f"{name!r} is no stream name: leave out spaces and . * > / \\", "create_stream")
        self._history = History(context.saved)
        self._targets = Targets([])
        self._is_open = False
        self._queued: deque[Flight] = deque()
        self._flying: dict[int, Flight] = {}  # by number, oldest first
        self._numbers = count()
        self._messages = self._bytes = 0  # in the air
        self._chains = self._ingests = self._stages_ids = False
        self._previous_id: bytes | None = None
        self._was_stored = False  # the last answer said so

        self._inbox = f"{self.settings.inbox_prefix}.{secrets.token_hex(4)}".encode()
        self._stem = self._inbox + b".%b-" % secrets.token_urlsafe(3).encode()  # a batch's id must be unique
        ack = (
            re.escape(b"MSG " + self._stem).replace(b"%", b"%%")
            + rb'%b\.(\d+) js \d+\r\n\{"stream":"[^"]+", ?"seq":(\d+)\}\r\n'
        )
        self._plain_acks = re.compile(ack % rb"(\d+)" + b"(?:%b)+" % (ack % rb"\1"))

    # Getting ready, at the start and after each interruption.

    async def open(self) -> Any:
        await super().open()
        return self._history.state()

    async def prepare(self, client: Client) -> None:
        api = StreamApi(client, self.settings)
        if self._is_open:
            self._targets = await refresh(api, [one.config.name for one in self._targets.streams])
        else:
            subjects = self.context.subjects or [self.spec.subject or DEFAULT_SUBJECT]
            self._targets = await find_targets(api, subjects, self.spec.create_stream)
            self._choose_method(api)
        if staged := next((flight for flight in self._flights() if flight.staged), None):
            row = staged.batch.pick([min(staged.staged)])
            await api.wait_for_proposals(next(iter(self.framer.subjects(row))) or b"", row.payloads[0])
        self._history.meet(self._targets)
        sent_at = next((flight.sent_at for flight in self._flights()), None)
        is_stale = sent_at and time.time() - sent_at > self._targets.duplicate_window - _WINDOW_MARGIN
        if is_stale or (self._history.is_resumed and not self._is_open):
            await self._history.search(self.settings, self.discovered, self._targets, sent_at)
        self._is_open = True

    def _choose_method(self, api: StreamApi) -> None:
        targets, stream = self._targets, self._targets.sole
        self._covered = targets.coverage()
        if stream is not None:
            self._chains = targets.may_leave_gaps and self.context.job.shard is None
            self._ingests = stream.config.allow_batched and not targets.may_leave_gaps
            self._stages_ids = stream.is_clustered and api.version >= (2, 10)

    def rewind(self) -> None:
        self.write(b"SUB %b.> js\r\n" % self._inbox)
        self._queued.extendleft(reversed(self._flying.values()))
        self._flying.clear()
        self._messages = self._bytes = 0

    # Sending.

    def screen(self, batch: Batch) -> Mapping[int, str]:
        errors = dict(super().screen(batch))
        subjects = self.framer.distinct_subjects(batch)
        if strays := {subject for subject in subjects if subject and not self._covered.fullmatch(subject)}:
            for index, subject in enumerate(self.framer.subjects(batch)):
                if subject in strays:
                    errors[index] = f"no stream covers this subject: {subject.decode(errors='replace')}"
        return errors

    def take(self, delivery: Delivery) -> None:
        self._queued.extend(flights_of(delivery, self._history.mark))

    def is_backed_up(self) -> bool:
        return bool(self._queued)

    def unconfirmed(self) -> Iterable[Delivery]:
        return (flight.delivery for flight in self._flights())

    def _flights(self) -> list[Flight]:
        return [*self._flying.values(), *self._queued]

    def pump(self) -> None:
        while self._queued and self.trouble is None and self._has_room(self._queued[0]):
            try:
                self._history.require_safety()
            except DestinationError as error:
                self.interrupt(error)
            else:
                self._launch(self._queued.popleft())
                self._settle()

    def _has_room(self, flight: Flight) -> bool:
        return self._messages + len(flight) <= MOST_MESSAGES and self._bytes < MOST_BYTES

    def _launch(self, flight: Flight) -> None:
        if not self._flying:
            self._previous_id = None
        flight.number = next(self._numbers)
        flight.is_resent = flight.sent_at is not None
        flight.sent_at = flight.sent_at or time.time()
        flight.is_chained = self._chains and not flight.steers_itself()
        self._flying[flight.number] = flight
        self._messages += len(flight)
        self._bytes += flight.batch.size
        delivery = flight.delivery
        delivery.sent = max(delivery.sent, flight.start + len(flight))
        is_plain = self._history.is_settled and not (flight.is_resent or flight.is_special)
        for index, stored in self._history.find(flight.ids).items():
            if index >= flight.settled:
                flight.answers[index] = stored
        self.write(self._frames(flight, as_batch=self._ingests and is_plain))

    def _frames(self, flight: Flight, *, as_batch: bool) -> bytes:
        batch, ids = flight.batch, flight.current_ids()
        headers, replies = flight.headers(ids), _PLAIN_REPLIES[: len(flight)]
        limit, whose = self._targets.size_limit(self.max_payload)
        widest = chained(headers, ids, ids[-1]) if flight.is_chained else headers
        for index, reason in oversized(batch, widest, limit, whose).items():
            flight.refuse(index, reason)
        if flight.settled or flight.answers:
            rows = flight.open_indexes()
            if not rows:
                return b""
            batch = batch.pick(rows)
            ids, headers, replies = ([column[row] for row in rows] for column in (ids, headers, replies))
        elif as_batch and len(flight) >= _SMALLEST_BATCH:
            replies = [*_BATCH_REPLIES[: len(flight) - 1], _BATCH_COMMIT % len(flight)]
        if flight.is_chained:
            headers = chained(headers, ids, self._previous_id)
        self._previous_id = ids[-1] if flight.is_chained else None
        self.resent += len(ids) if flight.is_resent else 0
        return self.framer.requests(batch, headers, self._stem + b"%d" % flight.number, replies)

    # Hearing the answers.

    def feed(self, data: bytes) -> None:
        super().feed(data)
        self.pump()

    def skim(self, data: bytes, at: int) -> int:
        """Take runs of plain acknowledgements that continue the oldest flight."""
        stream = self._targets.sole
        while stream and (flight := self._oldest()) and not flight.is_resent and self._history.is_settled:
            next_ack = b"MSG %b%d.%d " % (self._stem, flight.number, flight.settled)
            if not (data.startswith(next_ack, at) and (run := self._plain_acks.match(data, at))):
                break
            last, sequence = int(run[4]), int(run[5])
            if data.count(b"\n", at, run.end()) != 2 * (last + 1 - flight.settled):
                break
            flight.settled, flight.answers[last] = last, Stored(stream.config.name, sequence)
            self._was_stored = True
            self._settle()
            at = run.end()
        return at

    def on_message(self, message: Message) -> None:
        number, _, place = message.subject.removeprefix(self._stem).partition(b".")
        flight = self._flying.get(int(number)) if number.isdigit() else None
        ack = read_ack(message)
        if flight is None or ack.verdict is Verdict.PROGRESS:
            return
        if place.isdigit():
            self._answer(flight, int(place), ack)
        elif ack.verdict is Verdict.STORED and ack.batch_size == len(flight):
            flight.settled, flight.answers[len(flight) - 1] = (
                len(flight) - 1,
                Stored(ack.stream, ack.sequence),
            )
        else:  # sent again one by one, each message gets an answer of its own
            self._ingests = False
            self.interrupt(Unavailable(ack.reason or "the server cut a batch short"))
        self._settle()

    def _answer(self, flight: Flight, index: int, ack: Ack) -> None:
        if index < flight.settled or index in flight.answers:
            return
        match ack.verdict:
            case Verdict.STORED:
                flight.answers[index] = Stored(ack.stream, ack.sequence)
                self._pass_the_doubtful()
            case Verdict.DUPLICATE if self._may_be_ours(flight, index):
                flight.answers[index] = Stored(ack.stream, ack.sequence)
                self._history.saw_duplicate()
            case Verdict.DUPLICATE:
                flight.refuse(
                    index, f"stream {ack.stream} dropped it: message {ack.sequence} has the same id"
                )
            case Verdict.UNCHAINED if flight.is_chained:
                self._mend_chain(flight, index)
            case Verdict.UNCHAINED | Verdict.REFUSED:
                flight.refuse(index, f"stream {ack.stream} refused it: {ack.reason}")
            case Verdict.STAGED:
                self._unstage(flight, index, ack)
            case Verdict.FULL:
                kind = Unavailable if self._targets.can_make_room else DestinationError
                self.interrupt(kind(f"stream {ack.stream} is full: {ack.reason}"))
            case Verdict.CLOSED:
                self.interrupt(DestinationError(f"stream {ack.stream} refused us: {ack.reason}"))
            case _:
                self.interrupt(Unavailable(ack.reason))
        self._was_stored = ack.verdict is Verdict.STORED

    def _may_be_ours(self, flight: Flight, index: int) -> bool:
        """Whether the stream can have this id from an earlier send of this very message."""
        if flight.is_resent:
            return True
        return self._history.is_resumed and (self._history.is_in_doubt or not flight.has_users_id(index))

    def _pass_the_doubtful(self) -> None:
        if (
            (unseen := self._history.saw_new())
            and self._stages_ids
            and self._chains
            and self._history.is_resumed
        ):
            text = f"{unseen:,} messages in the stream could not be checked; any that are ours are now stored twice."
            self.context.note(Note(text, warning=True))

    def _mend_chain(self, flight: Flight, index: int) -> None:
        if self._stages_ids:
            flight.rename(index)
        if self._was_stored and flight is self._oldest() and index == flight.settled:
            self._chains = False
            self.interrupt(
                Unavailable("the stream has another writer, so a failover may now reorder records")
            )
        else:
            self.interrupt(Unavailable("a message went astray"))

    def _unstage(self, flight: Flight, index: int, ack: Ack) -> None:
        """An id that is staged twice, with the leader's proposals all decided in between, was rejected."""
        if flight.has_users_id(index) and not flight.is_resent and not self._history.is_resumed:
            flight.refuse(index, f"stream {ack.stream} dropped it: another message has the same id")
            return
        if index in flight.staged:
            flight.rename(index)
        else:
            flight.staged.add(index)
        self.interrupt(Unavailable("the stream is still working on a message that was sent before"))

    def _oldest(self) -> Flight | None:
        return next(iter(self._flying.values()), None)

    def _settle(self) -> None:
        """Account for the answers, in the archive's order."""
        while (flight := self._oldest()) is not None and flight.settled in flight.answers:
            while flight.settled in flight.answers:
                if stored := flight.answers.pop(flight.settled):
                    self._history.confirm(stored)
                flight.settled += 1
            flight.delivery.answered = flight.start + flight.settled
            self.late = self._history.late
            if flight.settled == len(flight):
                self._land(flight)
            self.progressed()

    def _land(self, flight: Flight) -> None:
        del self._flying[flight.number]
        self._messages -= len(flight)
        self._bytes -= flight.batch.size
        if not (flight.is_resent and any(later.sent_at for later in self._flights())):
            self._history.raise_floor(flight.sent_at or 0)
        if flight.delivery.answered == len(flight.delivery.batch):
            flight.delivery.finish(self._history.state())
