"""Where a recorder takes its messages from: live subjects, or a stream."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import aclosing
from functools import partial

from replay_console.core.errors import DestinationError, JobError
from replay_console.core.events import Note
from replay_console.core.nats.connection import Connection, Subscription
from replay_console.core.nats.errors import StreamReplaced, Unavailable
from replay_console.core.nats.protocol import Messages
from replay_console.core.nats.stream_reader import StreamReader
from replay_console.core.nats.streams import StreamApi, nanoseconds
from replay_console.core.recording.capture_file import CaptureFile
from replay_console.core.recording.options import RecordOptions
from replay_console.core.system.units import SECOND


class Traffic(ABC):
    def __init__(self, options: RecordOptions, file: CaptureFile, note: Callable[[Note], object]) -> None:
        """Raises JobError."""
        self._options = options
        self._times = options.times(time.time_ns())
        self._file = file
        self._note = note

    @property
    @abstractmethod
    def is_up_to_date(self) -> bool:
        """Whether the next message to record would arrive at once."""

    @abstractmethod
    async def record(self, connection: Connection, on_listening: Callable[[], None]) -> None:
        """Record until cancelled, or until there is no more. After Unavailable it is called again."""

    async def drain(self) -> None:  # noqa: B027
        """Take what is already on its way, since `record` is about to be cancelled."""


class LiveTraffic(Traffic):
    def __init__(self, options: RecordOptions, file: CaptureFile, note: Callable[[Note], object]) -> None:
        super().__init__(options, file, note)
        if self._times[1] <= time.time_ns():
            raise JobError(f"--to {options.to} has passed; earlier messages need --stream", "to")
        self._listening: tuple[Connection, Subscription] | None = None
        self._clock_offset = time.time_ns() - time.monotonic_ns()  # so that setting the clock makes no jump

    @property
    def is_up_to_date(self) -> bool:
        return self._now() >= self._times[0]

    async def record(self, connection: Connection, on_listening: Callable[[], None]) -> None:
        subscription = connection.subscribe(self._options.subjects, self._take)
        await connection.flush()
        self._listening = connection, subscription
        on_listening()
        try:
            while await connection.wait(lambda: not self._file.has_room.is_set(), self._seconds_left()):
                connection.pause_reading()
                await self._file.has_room.wait()
                connection.resume_reading()
        except Unavailable as error:
            self._end_with_gap(f"{error} (a server also disconnects a recorder that falls behind)")
            raise
        self._listening = None

    async def drain(self) -> None:
        if self._listening is not None and not self._file.is_full:
            connection, subscription = self._listening
            try:
                subscription.close()
                await connection.flush()
                self._listening = None
            except DestinationError as error:
                self._end_with_gap(str(error))
            finally:
                self._end_with_gap("the recorder stopped before it had all that the server held for it")

    def _end_with_gap(self, cause: str) -> None:
        if self._listening is not None:
            self._listening = None
            self._file.add_gap(cause)

    def _take(self, messages: Messages) -> None:
        if self._times[0] <= (now := self._now()) < self._times[1]:
            self._file.add(messages, [now] * len(messages))

    def _now(self) -> int:
        return time.monotonic_ns() + self._clock_offset

    def _seconds_left(self) -> float | None:
        return None if self._options.to is None else (self._times[1] - self._now()) / SECOND


class StoredTraffic(Traffic):
    """A stream's messages, with the times at which they were stored."""

    _reader: StreamReader | None = None
    _has_caught_up = False

    @property
    def is_up_to_date(self) -> bool:
        return self._has_caught_up

    async def record(self, connection: Connection, on_listening: Callable[[], None]) -> None:
        options = self._options
        assert options.stream is not None
        if self._reader is None:
            state = (await StreamApi(connection).open(options.stream)).state
            self._times = options.times(nanoseconds(state.first_ts)) if state.messages else self._times
        new_reader = partial(
            StreamReader, options.stream, options.subjects, follow=not options.to_end, times=self._times
        )
        self._reader = self._reader or new_reader()
        while True:
            try:
                return await self._read(self._reader, connection, on_listening)
            except StreamReplaced as error:
                self._file.add_gap(str(error))
                if options.to_end:
                    return
                self._reader = new_reader(first=1)

    async def _read(
        self, reader: StreamReader, connection: Connection, on_listening: Callable[[], None]
    ) -> None:
        async with aclosing(reader.read(connection)) as reading:
            async for stored in reading:
                on_listening()
                if stored.gap is not None:
                    self._file.add_gap(stored.gap)
                self._file.add(stored.messages, stored.times)
                if stored.is_latest and not (self._has_caught_up or reader.is_finished):
                    self._has_caught_up = True
                    self._note(Note("All that the stream had stored is read; waiting for new messages."))
                await self._file.has_room.wait()
