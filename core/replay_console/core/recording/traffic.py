"""Where a recorder takes its messages from: live subjects, or a stream."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import aclosing

from replay_console.core.errors import DestinationError
from replay_console.core.events import Note
from replay_console.core.nats.connection import Connection, Subscription
from replay_console.core.nats.errors import StreamReplaced, Unavailable
from replay_console.core.nats.protocol import Messages
from replay_console.core.nats.stream_reader import StreamReader
from replay_console.core.recording.capture_file import CaptureFile


class Traffic(ABC):
    def __init__(self, file: CaptureFile, note: Callable[[Note], None]) -> None:
        self._file = file
        self._note = note

    @abstractmethod
    async def record(self, connection: Connection, on_listening: Callable[[], None]) -> None:
        """Record until cancelled, or until there is no more. After Unavailable it is called again."""

    async def drain(self) -> None:  # noqa: B027
        """Take what is already on its way, since `record` is about to be cancelled."""

    def _add_gap(self, cause: str) -> None:
        if not self._file.is_full:
            self._file.add_gap(cause)
            self._note(Note(f"The capture has a gap: {cause}.", warning=True))


class LiveTraffic(Traffic):
    def __init__(self, file: CaptureFile, note: Callable[[Note], None], subjects: list[str]) -> None:
        super().__init__(file, note)
        self._subjects = subjects
        self._listening: tuple[Connection, Subscription] | None = None
        self._clock_offset = time.time_ns() - time.monotonic_ns()  # so that setting the clock makes no jump

    async def record(self, connection: Connection, on_listening: Callable[[], None]) -> None:
        subscription = connection.subscribe(self._subjects, self._take)
        await connection.flush()
        self._listening = connection, subscription
        on_listening()
        try:
            while True:
                await connection.wait(lambda: not self._file.has_room.is_set())
                connection.pause_reading()
                await self._file.has_room.wait()
                connection.resume_reading()
        except Unavailable as error:
            self._end_with_gap(f"{error} (a server also disconnects a recorder that falls behind)")
            raise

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
            self._add_gap(cause)

    def _take(self, messages: Messages) -> None:
        self._file.add(messages, [time.monotonic_ns() + self._clock_offset] * len(messages))


class StoredTraffic(Traffic):
    """A stream's messages, with the times at which they were stored."""

    def __init__(
        self, file: CaptureFile, note: Callable[[Note], None], new_reader: Callable[..., StreamReader]
    ) -> None:
        super().__init__(file, note)
        self._new_reader = new_reader
        self._reader = new_reader()
        self._has_caught_up = False

    async def record(self, connection: Connection, on_listening: Callable[[], None]) -> None:
        while True:
            try:
                return await self._read(connection, on_listening)
            except StreamReplaced as error:
                self._add_gap(str(error))
                if not self._reader.follows:
                    return
                self._reader = self._new_reader(first=1)

    async def _read(self, connection: Connection, on_listening: Callable[[], None]) -> None:
        async with aclosing(self._reader.read(connection)) as reading:
            async for stored in reading:
                on_listening()
                if stored.gap is not None:
                    self._add_gap(stored.gap)
                self._file.add(stored.messages, stored.times)
                if stored.is_latest and not (self._has_caught_up or self._reader.is_finished):
                    self._has_caught_up = True
                    self._note(Note("All that the stream had stored is read; waiting for new messages."))
                await self._file.has_room.wait()
