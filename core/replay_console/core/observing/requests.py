"""The output of --request. Many requests are under way at once, and their replies are kept in order."""

import asyncio
import secrets
import time
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import compress, islice, repeat

from replay_console.core.job.model import OutputSpec
from replay_console.core.job.ports import Traits
from replay_console.core.nats.connection import Connection
from replay_console.core.nats.errors import NoResponders
from replay_console.core.nats.protocol import Messages
from replay_console.core.observing.latency import LatencyMeter
from replay_console.core.outputs.base import Delivery, OutputContext
from replay_console.core.outputs.nats.frames import frames_of
from replay_console.core.outputs.nats.link import LinkedOutput
from replay_console.core.system.units import SECOND, parse_duration

_MOST_HELD, _MOST_HELD_BYTES = 100_000, 32 * 1024 * 1024  # from the oldest unanswered request on
# Flat out, the unanswered requests are about what the responder has handled in the last quarter second.
_LEAST_UNANSWERED, _MOST_UNANSWERED = 128, 4096
_CHECK_SECONDS = 0.025
_DECAY = 0.9  # of the count of recent replies, at each check

Reply = tuple[int, bytes, bytes]  # when it arrived, its headers and its payload


@dataclass(slots=True)
class _Requests:
    delivery: Delivery
    addresses: list[bytes]  # the reply subject of each
    dues: Sequence[int] = ()
    written_at: int = 0


class RequestOutput(LinkedOutput):
    traits = Traits(is_nats=True)
    most_rows = _LEAST_UNANSWERED
    line_reserve = 96

    def __init__(self, spec: OutputSpec, context: OutputContext) -> None:
        super().__init__(spec, context)
        self.latency = LatencyMeter()
        self.unanswered = 0
        self.on_replies: Callable[[Messages, Sequence[int]], None] = lambda messages, times: None
        self._timeout = parse_duration(context.job.reply_timeout)
        self._inbox = f"{self.settings.inbox_prefix}.{secrets.token_hex(8)}"
        self._count = 0
        self._queued: deque[_Requests] = deque()
        self._written: deque[_Requests] = deque()
        self._awaited: set[bytes] = set()
        self._outcomes: dict[bytes, Reply | str] = {}  # a reply, or why there is none
        self._held_bytes = 0
        self._recent_replies = 0.0
        self._last_reply = 0  # when the latest came of the replies that have been passed on
        self._is_silent = False
        self._patient_until: int | None = None  # after an outage, the responder may be slower to return
        self._is_checking = False
        self._checking: asyncio.Task[None] | None = None
        self._clock_offset = time.time_ns() - time.perf_counter_ns()

    async def open(self) -> None:
        await super().open()
        self._checking = asyncio.create_task(self._check_repeatedly())

    async def close(self) -> None:
        if self._checking is not None:
            self._checking.cancel()
        await super().close()

    async def prepare(self, connection: Connection) -> None:
        connection.subscribe([f"{self._inbox}.*"], self._take_replies)

    def take(self, delivery: Delivery) -> None:
        first, self._count = self._count, self._count + len(delivery.batch)
        pattern = self._inbox.encode().replace(b"%", b"%%") + b".%x"
        self._queued.append(_Requests(delivery, [pattern % number for number in range(first, self._count)]))

    def write_queued(self) -> None:
        while self._queued and self.trouble is None and self._has_room(self._queued[0]):
            requests = self._queued.popleft()
            delivery, batch = requests.delivery, requests.delivery.batch
            requests.written_at = time.perf_counter_ns()
            requests.dues = requests.dues or batch.dues or [requests.written_at] * len(batch)
            self.write(self._frames(requests))
            self._written.append(requests)
            self._held_bytes += batch.size
            was_sent, delivery.sent = delivery.sent, len(batch)
            if was_sent:  # all its replies may have come before the outage
                self._pass_on()
            self.changed.set()

    def rewind(self) -> None:
        if self._written and self._patient_until is None:
            self._patient_until = time.perf_counter_ns() + self._timeout
        self._held_bytes -= sum(requests.delivery.batch.size for requests in self._written)
        self._queued.extendleft(reversed(self._written))
        self._written.clear()
        self._is_checking = False

    def is_backed_up(self) -> bool:
        return bool(self._queued)

    def unconfirmed(self) -> Iterable[Delivery]:
        return (requests.delivery for queue in (self._written, self._queued) for requests in queue)

    def on_silence(self) -> None:
        """A silent responder fails its requests, and the connection itself notices a silent server."""

    def _has_room(self, requests: _Requests) -> bool:
        if not self._written:
            return True
        if len(self._awaited) + len(self._outcomes) >= _MOST_HELD or self._held_bytes >= _MOST_HELD_BYTES:
            return False
        if requests.delivery.batch.dues is not None:  # a pace holds whatever the responder does
            return True
        most = _MOST_UNANSWERED if self._is_silent else _LEAST_UNANSWERED + self._recent_replies
        return len(self._awaited) < min(most, _MOST_UNANSWERED)

    def _frames(self, requests: _Requests) -> bytes:
        delivery, batch = requests.delivery, requests.delivery.batch
        subjects = map(b" ".join, zip(self.framer.subjects(batch), requests.addresses, strict=True))
        messages = list(zip(subjects, batch.headers or repeat(b""), batch.payloads, strict=False))
        if delivery.sent:
            messages = list(compress(messages, map(self._awaited.__contains__, requests.addresses)))
            self.resent += len(messages)
        else:
            self._awaited.update(requests.addresses)
        return frames_of(messages)

    def _take_replies(self, replies: Messages) -> None:
        """Only the first reply to a request counts, and none that comes after its time."""
        now, awaited, outcomes = time.perf_counter_ns(), self._awaited, self._outcomes
        for address, headers, payload in zip(
            replies.subjects, replies.headers, replies.payloads, strict=True
        ):
            if address not in awaited:
                continue
            if not headers.startswith(b"NATS/1.0 503"):
                outcomes[address] = now, headers, payload
                self._held_bytes += len(payload)
                self._patient_until, self._is_silent = None, False
            elif now < (self._patient_until or 0):
                self.interrupt(NoResponders("the responder has not come back"))
                continue
            else:
                outcomes[address] = "no responder: nobody listens on its subject"
            awaited.remove(address)
        self._recent_replies += len(replies)
        self._pass_on()

    async def _check_repeatedly(self) -> None:
        """Requests time out only once a PING shows that the server works and that all it sent is read."""
        while True:
            await asyncio.sleep(min(_CHECK_SECONDS, max(self._timeout / SECOND / 10, 0.001)))
            self._recent_replies *= _DECAY
            now = time.perf_counter_ns()
            if self._written and self._is_overdue(self._written[0], now) and not self._is_checking:
                self._is_checking = True
                self.write(b"PING\r\n", lambda now=now: self._time_out(now))  # type: ignore[misc]

    def _is_overdue(self, requests: _Requests, now: int) -> bool:
        """Flat out, the time that a request spends behind our earlier ones is not the responder's fault."""
        is_paced = requests.delivery.batch.dues is not None
        return now - max(requests.written_at, 0 if is_paced else self._last_reply) >= self._timeout

    def _time_out(self, now: int) -> None:
        self._is_checking = False
        while self.trouble is None and self._written and self._is_overdue(requests := self._written[0], now):
            address = requests.addresses[requests.delivery.answered]
            self._awaited.remove(address)
            self._outcomes[address] = f"no reply within {self.context.job.reply_timeout}"
            self._is_silent = self._recent_replies < 1
            self._pass_on()

    def _pass_on(self) -> None:
        """Pass on the outcomes that no unanswered request precedes."""
        while self._written:
            requests = self._written[0]
            delivery, replies = requests.delivery, {}
            for address in islice(requests.addresses, delivery.answered, None):
                if (outcome := self._outcomes.pop(address, None)) is None:
                    break
                if isinstance(outcome, str):
                    delivery.refused[delivery.answered] = outcome
                    self.unanswered += 1
                else:
                    replies[delivery.answered] = outcome
                delivery.answered += 1
            if replies:
                self._record(requests, replies)
            if delivery.answered < len(requests.addresses):
                return
            self._written.popleft()
            self._held_bytes -= delivery.batch.size
            delivery.finish()
            self.progressed()

    def _record(self, requests: _Requests, replies: dict[int, Reply]) -> None:
        """A reply gets its request's subject, since its own is random."""
        times, headers, payloads = map(list, zip(*replies.values(), strict=True))
        subjects, dues = self.framer.subjects(requests.delivery.batch), requests.dues
        self._last_reply = max(self._last_reply, *times)
        self._held_bytes -= sum(map(len, payloads))
        self.latency.add([at - dues[row] for row, at in zip(replies, times, strict=True)], self._last_reply)
        messages = Messages([subjects[row] for row in replies], [b""] * len(replies), headers, payloads)
        self.on_replies(messages, [at + self._clock_offset for at in times])
