"""Who receives a run's messages, whether or not the job names them. No failure here affects the run."""

import asyncio
import time
from collections.abc import Callable
from contextlib import closing, suppress

from replay_console.core.errors import ReplayError
from replay_console.core.events import Note
from replay_console.core.nats.client import Client
from replay_console.core.nats.connection import Connection
from replay_console.core.nats.errors import ApiError, Forbidden, NoResponders, Unavailable
from replay_console.core.nats.streams import StreamApi
from replay_console.core.nats.subjects import intersections
from replay_console.core.observing.background import Background
from replay_console.core.observing.consumer_info import ConsumerInfo, consumers_of
from replay_console.core.observing.listeners import listeners
from replay_console.core.outcome import ConsumerLag

_FIRST_LOOK_SECONDS = 0.25  # the most that the first message waits
_LOOK_SECONDS, _RETRY_SECONDS = 0.5, 2.0
_MOST_SUBJECTS = _MOST_STREAMS = 10


class Audience:
    """It asks only when told to, since a subscriber to `>` would receive its questions among the records."""

    def __init__(self, subjects: list[str], core_subjects: list[str], tell: Callable[[Note], None]) -> None:
        """`core_subjects` are those that may have no listener."""
        self.consumers: dict[str, ConsumerLag] = {}
        self.nobody_listens = False
        self._subjects, self._core_subjects = subjects, core_subjects
        self._tell = tell
        self._has_warned = self._is_overheard = False
        self._may_list_consumers = True
        self._first: dict[str, ConsumerInfo] = {}
        self._has_looked = asyncio.Event()

    async def start(self, client: Client, background: Background, *, keeps_looking: bool) -> None:
        background.add(self._run(client, keeps_looking)).add_done_callback(lambda _: self._has_looked.set())
        if self._core_subjects:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._has_looked.wait(), _FIRST_LOOK_SECONDS)

    async def _run(self, client: Client, keeps_looking: bool) -> None:
        with suppress(ReplayError, LookupError, ValueError, TypeError):  # refused, or an unknown answer
            while True:
                with suppress(Unavailable), closing(await client.connect()) as connection:
                    return await self._look(connection, keeps_looking)
                self._has_looked.set()
                self.consumers, self.nobody_listens = {}, False
                await asyncio.sleep(_RETRY_SECONDS)

    async def _look(self, connection: Connection, keeps_looking: bool) -> None:
        while True:
            began = time.monotonic()
            await self._look_for_listeners(connection)
            self._has_looked.set()
            if keeps_looking and self._may_list_consumers:
                await self._list_consumers(StreamApi(connection))
            if not keeps_looking or (self._is_overheard and not self.consumers):
                return
            await asyncio.sleep(max(_LOOK_SECONDS, 10 * (time.monotonic() - began)))

    async def _look_for_listeners(self, connection: Connection) -> None:
        try:
            found = await listeners(connection, self._core_subjects)
            self.nobody_listens, self._is_overheard = not found, ">" in found
        except (Forbidden, NoResponders):
            self._core_subjects = []
        if self.nobody_listens and not self._has_warned:
            self._has_warned = True
            subjects = ", ".join(self._core_subjects[:3]) + ", …" * (len(self._core_subjects) > 3)
            self._tell(Note(f"Nobody is listening: there is no subscriber or stream for {subjects}.", True))

    async def _list_consumers(self, api: StreamApi) -> None:
        found: dict[str, ConsumerInfo] = {}
        try:
            streams = {name for one in self._subjects[:_MOST_SUBJECTS] for name in await api.names(one)}
            for stream in sorted(streams)[:_MOST_STREAMS]:
                for info in await consumers_of(api, stream):
                    if intersections(info.filters or [">"], self._subjects):
                        found[f"{stream}/{info.name}"] = info
        except (Forbidden, NoResponders):
            self._may_list_consumers = False
        except ApiError:  # a stream has just been deleted
            return
        self._first = {name: self._first.get(name, info) for name, info in found.items()}
        self.consumers = {
            name: info.lag(self._first[name], self.consumers.get(name, ConsumerLag()))
            for name, info in found.items()
        }
