"""Reads the messages of a JetStream stream in order, and leaves the stream as it is."""

import asyncio
import time
from bisect import bisect_left, bisect_right
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing

from replay_console.core.cursor import NO_TIME
from replay_console.core.nats.connection import Connection
from replay_console.core.nats.consumer import PAGE_SECONDS, PullConsumer, StoredMessages
from replay_console.core.nats.errors import StreamReplaced
from replay_console.core.nats.streams import StreamApi, StreamInfo
from replay_console.core.nats.subjects import any_of, intersections
from replay_console.core.system.units import SECOND, counted

LOOKUPS = 32  # requests for single messages that are in flight together

_POLL = 0.1  # seconds
_NEVER = 2**63


class StreamReader:
    """It remembers its place, so after Unavailable `read` can go on with a new connection.

    It starts at the sequence `first`, or else at the oldest message. It ends at the sequence `last`, or else
    at what is the newest message when it starts; with `follow` it waits for more. `created` is the stream's
    creation time, if the sequences come from an earlier look at it. `times` narrows it to the messages
    stored from the first time up to the second, and the server finds those without a scan.
    """

    def __init__(
        self,
        name: str,
        subjects: Sequence[str] = (),
        *,
        first: int = 0,
        last: int | None = None,
        follow: bool = False,
        created: str | None = None,
        times: tuple[int, int] = (NO_TIME, _NEVER),
        headers_only: bool = False,
    ) -> None:
        self.name = name
        self._next = first
        self._last = last
        self._follow = follow
        self._created = created
        self.start, self._end = times
        self._headers_only = headers_only
        self._subjects = subjects
        self._wanted = any_of(subjects) if subjects and ">" not in subjects else None
        self._filter = ">"  # what the server sends; `_wanted` is applied here
        self._has_begun = False
        self._has_place = bool(first)  # until then, messages that leave the stream are not missed
        self._unbroken_from: int | None = None  # from here on, a skipped sequence is a missed message
        self._count = self._least_count = 0  # messages read, and how many there must be at the end

    @property
    def is_finished(self) -> bool:
        return self._last is not None and self._next > self._last

    async def read(self, connection: Connection) -> AsyncGenerator[StoredMessages]:
        """The first item comes once the stream is known to be readable. Raises DestinationError."""
        api, consumer, asked_at = StreamApi(connection), None, 0.0
        try:
            while not (self._has_begun and self.is_finished):
                stream = await self._inspect(api)
                # A consumer that has kept up has seen every message, however briefly the stream kept it.
                is_recent = time.monotonic() - asked_at < 2 * PAGE_SECONDS
                has_kept_up = consumer and is_recent and not (consumer.pending or consumer.is_lost)
                removed = StoredMessages() if has_kept_up else self._skip_removed(stream)
                if removed.gap:
                    yield removed
                # A consumer would take messages out of a work queue, or keep them in an interest stream.
                needs_consumer = stream.config.retention == "limits" and not self.is_finished
                if needs_consumer and (consumer is None or consumer.is_lost):
                    consumer = await self._new_consumer(api, stream)
                asked_at = time.monotonic()
                yield StoredMessages()
                async with aclosing(consumer.read_page() if consumer else self._look_up(api)) as page:
                    while not self.is_finished and (stored := await anext(page, None)):
                        yield self._advance(stored, stream)
        finally:
            if consumer is not None:
                await consumer.delete()

    def go_back(self, stored: StoredMessages) -> None:
        """The latest item could not be used, so the next `read` begins with it again."""
        self._next = min(self._next, *stored.sequences[:1], stored.gap_at or self._next)

    async def _inspect(self, api: StreamApi) -> StreamInfo:
        stream = await (api.require(self.name) if self._has_begun else api.open(self.name))
        if self._created is not None and stream.replaces(self._created):
            raise StreamReplaced(f"the stream {self.name} was deleted and created again")
        self._created = stream.created
        if not self._has_begun:
            await self._begin(api, stream)
        return stream

    async def _begin(self, api: StreamApi, stream: StreamInfo) -> None:
        state = stream.state
        if self.start != NO_TIME and not self._next:
            first = await api.sequence_at(stream, self.start)
            self._next, self._has_place = first, first > state.first_seq
        if self._last is None and not self._follow:
            self._last = state.last_seq
        if self._end < _NEVER and (stop := await api.sequence_at(stream, self._end)) <= state.last_seq:
            self._last = stop - 1 if self._last is None else min(self._last, stop - 1)
        self._next = self._next or max(state.first_seq, 1)
        self._choose_filter(api, stream)
        self._has_begun = True

    async def _new_consumer(self, api: StreamApi, stream: StreamInfo) -> PullConsumer:
        self._choose_filter(api, stream)
        consumer = await PullConsumer.create(api, stream, self._next, self._filter, self._headers_only)
        # Where sequences have holes anyway, only a count shows that messages were removed while we read.
        if self._last is not None and (self._unbroken_from is None or self._unbroken_from > self._next):
            beyond_the_end = (await self._inspect(api)).state.last_seq - self._last
            self._least_count = max(self._least_count, self._count + consumer.pending - beyond_the_end)
        return consumer

    def _choose_filter(self, api: StreamApi, stream: StreamInfo) -> None:
        state, wanted = stream.state, self._subjects[0] if len(self._subjects) == 1 else ">"
        # Server 2.9 refuses a filter that is wider than the stream's subjects, and
        # delivers only 1,000 messages a second from a filter that starts amid the stream.
        is_within = intersections(stream.config.subjects, [wanted]) == [wanted]
        starts_amid = state.first_seq < self._next < state.last_seq - 1000
        self._filter = wanted if api.connection.version >= (2, 10) or (is_within and not starts_amid) else ">"
        if self._filter != ">":
            self._unbroken_from = None
        elif self._unbroken_from is None:
            self._unbroken_from = state.last_seq + 1 if state.num_deleted else self._next

    def _skip_removed(self, stream: StreamInfo) -> StoredMessages:
        """Pass over what has left the front of the stream, which our consumer would do without a word."""
        stop = stream.state.first_seq if self._last is None else min(stream.state.first_seq, self._last + 1)
        removed = StoredMessages()
        if self._has_place and stop > self._next:
            is_exact = self._unbroken_from is not None and self._unbroken_from <= self._next
            removed.gap = _missed(stop - self._next, is_exact=is_exact and self._wanted is None)
            removed.gap_at, self._next, self._least_count = stop - 1, stop, 0
        return removed

    def _advance(self, stored: StoredMessages, stream: StreamInfo) -> StoredMessages:
        """Move our place past these messages, drop the unwanted ones, and note any that were skipped."""
        sequences = stored.sequences
        reached = max(sequences[-1] if sequences else 0, stream.state.last_seq if stored.is_latest else 0)
        if sequences and stored.times[-1] >= self._end:
            self._last = min(self._last or _NEVER, sequences[bisect_left(stored.times, self._end)] - 1)
        elif self._last is None and stored.is_latest and time.time_ns() > self._end + SECOND:
            self._last = max(reached, self._next - 1)
        if self._last is not None and reached > self._last:
            stored, reached = stored.pick(range(bisect_right(sequences, self._last))), self._last
            sequences = stored.sequences
        self._note_skipped(stored, reached)
        if sequences and stored.times[0] < self.start:
            stored = stored.pick(range(bisect_left(stored.times, self.start), len(sequences)))
        if self._wanted is not None and self._filter == ">":
            subjects = stored.messages.subjects
            wanted = set(filter(self._wanted.fullmatch, set(subjects)))
            stored = stored.pick([row for row, subject in enumerate(subjects) if subject in wanted])
        return stored

    def _note_skipped(self, stored: StoredMessages, reached: int) -> None:
        sequences = stored.sequences
        first = sequences[0] if sequences else reached + 1
        if reached and not self._has_place:
            self._least_count -= first - self._next
            self._has_place, self._next = True, first
        if self._unbroken_from is not None:
            start = max(self._next, self._unbroken_from)
            if (missed := reached + 1 - start - (len(sequences) - bisect_left(sequences, start))) > 0:
                stored.gap = _missed(missed, is_exact=self._wanted is None)
        self._next = max(self._next, reached + 1)
        self._count += len(sequences)
        if self.is_finished and self._count < self._least_count:
            stored.gap = _missed(self._least_count - self._count, is_exact=self._wanted is None)
        stored.gap_at = first - 1 if stored.gap else 0

    async def _look_up(self, api: StreamApi) -> AsyncGenerator[StoredMessages]:
        asked = (api.next_message(self.name, self._next + ahead, self._filter) for ahead in range(LOOKUPS))
        stored = StoredMessages()
        for found in await asyncio.gather(*asked, return_exceptions=True):
            if isinstance(found, BaseException):
                if stored.sequences:  # or a link that cannot carry them all would never get any further
                    yield stored
                raise found
            if found is None:
                stored.is_latest = True
                break
            if not stored.sequences or found.sequence > stored.sequences[-1]:
                stored.add(found)
        yield stored
        if stored.is_latest:
            await asyncio.sleep(_POLL)


def _missed(count: int, *, is_exact: bool) -> str:
    return f"{'' if is_exact else 'up to '}{counted(count, 'message')} left the stream before being read"
