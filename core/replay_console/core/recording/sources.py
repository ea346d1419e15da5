"""What a recorder takes messages from, and the plain case: live subjects."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import closing

from nats.aio.client import Client

from replay_console.core.errors import DestinationError
from replay_console.core.events import Note
from replay_console.core.nats.capture_format import Messages
from replay_console.core.nats.connection import Unavailable
from replay_console.core.nats.subscription import Listener
from replay_console.core.recording.capture_file import Tape


class Source(ABC):
    def __init__(self, tape: Tape, note: Callable[[Note], None]) -> None:
        self._tape = tape
        self._note = note

    @abstractmethod
    async def record(self, client: Client, on_listening: Callable[[], None]) -> None:
        """Until it is cancelled or has no more. After Unavailable it goes on with a new client."""

    async def drain(self) -> None:  # noqa: B027
        """Take what is already on its way, since `record` is about to be cancelled."""

    def miss(self, cause: str) -> None:
        self._tape.add_gap(cause)
        self._note(Note(f"The capture has a gap: {cause}.", warning=True))


class LiveSource(Source):
    def __init__(self, tape: Tape, note: Callable[[Note], None], subject: str) -> None:
        super().__init__(tape, note)
        self._subject = subject
        self._listener: Listener | None = None
        self._clock_offset = time.time_ns() - time.monotonic_ns()  # so that setting the clock makes no jump

    async def record(self, client: Client, on_listening: Callable[[], None]) -> None:
        with closing(Listener(client, self._take, self._tape.has_room)) as listener:
            await listener.subscribe(self._subject)
            self._listener = listener
            on_listening()
            try:
                await listener.listen()
            except Unavailable as error:
                self._break_off(str(error))
                raise

    async def drain(self) -> None:
        if self._listener is not None and not self._tape.is_full:
            try:
                await self._listener.unsubscribe()
                self._listener = None
            except DestinationError as error:
                self._break_off(str(error))
            finally:
                self._break_off("the recorder stopped before it had all that the server held for it")

    def _break_off(self, cause: str) -> None:
        if self._listener is not None and not self._tape.is_full:
            self.miss(cause)
        self._listener = None

    def _take(self, messages: Messages) -> None:
        self._tape.add(messages, [time.monotonic_ns() + self._clock_offset] * len(messages))
