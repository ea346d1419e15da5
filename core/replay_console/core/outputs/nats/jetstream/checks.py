"""Looks at the streams: at the start, for each new subject, after each interruption, and at the end."""

import math
import time

from replay_console.core.errors import DestinationError
from replay_console.core.nats.client import Client
from replay_console.core.nats.streams import StreamApi, is_stream_name
from replay_console.core.outputs.nats.jetstream.history import START_AGAIN, History
from replay_console.core.outputs.nats.jetstream.targets import Targets


class StreamChecks:
    """Its coroutines raise DestinationError if the run may not go on."""

    def __init__(self, client: Client, targets: Targets, history: History, subjects: list[str]) -> None:
        self.new_subjects = subjects  # their streams are still to be looked up
        self.suspected_mapping: str | None = None  # this stream answered, and the expected one did not
        self._client = client
        self._targets = targets
        self._history = history
        self._looked_up: set[str] = set()  # names from answers
        self._has_started = False

    @property
    def has_questions(self) -> bool:
        return bool(self.new_subjects) or not self._looked_up.issuperset(self._history.hidden)

    async def on_connect(self, api: StreamApi, sent_at: float | None) -> float:
        """`sent_at` is when the oldest unconfirmed message was sent. Returns until when it may be resent."""
        history = self._history
        await self.check_known(api)
        if not self._has_started:
            await self._check_subjects_stayed(api)
        await self.look_up(api)
        deadline = math.inf if sent_at is None else history.resend_deadline(sent_at)
        if time.time() > deadline or (history.was_interrupted and not self._has_started):
            history.begin_search(sent_at)
            await history.search(self._client, self._targets.streams.values(), has_hidden=self._has_hidden())
            deadline = math.inf
        self._has_started = True
        return deadline

    async def check_known(self, api: StreamApi) -> None:
        history, targets = self._history, self._targets
        await targets.refresh(api, sorted(history.highest.keys() - history.hidden))
        for stream in targets.streams.values():
            history.check(stream)
        name, self.suspected_mapping = self.suspected_mapping, None
        if name and is_stream_name(name) and await targets.adopt(api, name, 0):
            history.check(targets.streams[name], may_hold_ours=True)
            targets.is_mapped = True

    async def look_up(self, api: StreamApi) -> None:
        """Find the streams of new subjects, and the hidden ones that have answered."""
        history, targets = self._history, self._targets
        if subjects := self.new_subjects:
            await targets.look_up(api, subjects)
        for name in set(history.hidden) - self._looked_up:
            if is_stream_name(name):
                await targets.adopt(api, name, history.highest[name])
            self._looked_up.add(name)
        new = [stream for name, stream in targets.streams.items() if not history.has_checked(name)]
        for stream in new:
            history.check(stream)
        if self._has_started and history.is_catching_up and (subjects or new):
            await history.search(self._client, new, has_hidden=self._has_hidden())
        if subjects is self.new_subjects:  # else more have come in the meantime
            self.new_subjects = []

    def _has_hidden(self) -> bool:
        return bool(self._history.hidden or (self._targets.unlisted and not self._targets.streams))

    async def _check_subjects_stayed(self, api: StreamApi) -> None:
        """On a resume, the job's subjects must still lead to a stream that the checkpoint knows."""
        if (known := self._targets.streams.keys()) and not self._history.hidden:
            names = await self._targets.names(api, self.new_subjects)
            if names and names.isdisjoint(known):
                raise DestinationError(
                    f"the records so far went to stream {min(known)}, but their subjects now belong to "
                    f"{min(names)}; {START_AGAIN}"
                )
