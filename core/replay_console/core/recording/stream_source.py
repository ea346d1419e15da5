"""Records what a JetStream stream has stored, with the times at which it was stored."""

import asyncio
import uuid
from base64 import b64decode
from collections.abc import Callable
from contextlib import closing
from datetime import datetime
from typing import Any

from nats.aio.client import Client

from replay_console.core.errors import DestinationError
from replay_console.core.events import Note
from replay_console.core.nats.capture_format import Messages
from replay_console.core.nats.consumer import HEARTBEAT, Consumer
from replay_console.core.nats.settings import ConnectionSettings
from replay_console.core.nats.streams import ApiError, StreamApi
from replay_console.core.recording.capture_file import Tape
from replay_console.core.recording.sources import Source
from replay_console.core.system.units import SECOND, counted

_NO_SUCH_MESSAGE = 10037
_POLL = 0.1  # seconds


class StreamSource(Source):
    """Leaves the stream as it is. After an outage it goes on from the last message that it has."""

    def __init__(
        self,
        tape: Tape,
        note: Callable[[Note], None],
        settings: ConnectionSettings,
        stream: str,
        subject: str,
        *,
        to_end: bool,
    ) -> None:
        super().__init__(tape, note)
        self._settings = settings
        self._stream = stream
        self._subject = subject
        self._to_end = to_end
        self._next = 0  # in the stream's sequence; 0 until we have seen the stream
        self._last_stored = 0  # when we began
        self._unbroken_from: int | None = None  # where a skipped number means a message that we missed
        self._has_caught_up = False

    async def record(self, client: Client, on_listening: Callable[[], None]) -> None:
        api = StreamApi(client, self._settings)
        try:
            info = await api.request(f"STREAM.INFO.{self._stream}")
        except ApiError as error:
            raise DestinationError(f"cannot read the stream {self._stream} on {error}") from None
        if not self._next:
            self._begin(info["state"])
        if info["config"]["retention"] == "limits":
            await self._consume(client, api, on_listening)
        else:  # here a consumer would take messages away, or keep them from going
            await self._look_up(api, on_listening)

    def _begin(self, state: dict[str, Any]) -> None:
        self._next, self._last_stored = max(state["first_seq"], 1), state["last_seq"]
        if self._subject == ">":
            self._unbroken_from = self._last_stored + 1 if state.get("num_deleted") else self._next

    async def _consume(self, client: Client, api: StreamApi, on_listening: Callable[[], None]) -> None:
        inbox = f"{self._settings.inbox_prefix}.{uuid.uuid4().hex}"
        config = {
            "deliver_subject": inbox,
            "deliver_policy": "by_start_sequence",
            "opt_start_seq": self._next,
            "filter_subject": "" if self._subject == ">" else self._subject,
            "ack_policy": "none",
            "max_deliver": 1,
            "flow_control": True,
            "idle_heartbeat": HEARTBEAT * SECOND,
            "inactive_threshold": 10 * SECOND,
            "mem_storage": True,
            "num_replicas": 1,
        }
        consumer = await api.request(
            f"CONSUMER.CREATE.{self._stream}", stream_name=self._stream, config=config
        )
        with closing(Consumer(client, self._tape.has_room, self._store)) as reader:
            await reader.subscribe(inbox)
            on_listening()
            if not consumer["num_pending"]:
                self._catch_up()
            await reader.listen(until=self._is_complete)

    async def _look_up(self, api: StreamApi, on_listening: Callable[[], None]) -> None:
        action = f"STREAM.MSG.GET.{self._stream}"
        on_listening()
        while not self._is_complete():
            await self._tape.has_room.wait()
            try:
                found = (await api.request(action, seq=self._next, next_by_subj=self._subject))["message"]
            except ApiError as error:
                if error.code != _NO_SUCH_MESSAGE:
                    raise
                self._catch_up()
                await asyncio.sleep(_POLL)
                continue
            headers, payload = b64decode(found.get("hdrs", "")), b64decode(found.get("data", ""))
            message = Messages([found["subject"].encode()], [b""], [headers], [payload])
            self._store(message, [found["seq"]], [_nanoseconds(found["time"])], False)

    def _store(self, messages: Messages, numbers: list[int], times: list[int], is_last: bool) -> None:
        if self._to_end and numbers[-1] > self._last_stored:
            numbers, is_last = [number for number in numbers if number <= self._last_stored], True
            messages = messages.pick(range(len(numbers)))
        if numbers and not self._tape.is_full:
            if self._unbroken_from is not None:
                expected = range(max(self._next, self._unbroken_from), numbers[-1] + 1)
                if missed := len(expected) - sum(map(expected.__contains__, numbers)):
                    self.miss(f"{counted(missed, 'message')} left the stream before the recorder got there")
            self._next = numbers[-1] + 1
            self._tape.add(messages, times)
        if is_last or self._next > self._last_stored:
            self._catch_up()

    def _is_complete(self) -> bool:
        return self._has_caught_up and self._to_end

    def _catch_up(self) -> None:
        if not (self._has_caught_up or self._to_end or self._tape.is_full):
            self._note(Note("All that the stream had stored is read; waiting for new messages."))
        self._has_caught_up = True


def _nanoseconds(stamp: str) -> int:
    """Of a time as the server spells it: RFC 3339 in UTC."""
    seconds, _, fraction = stamp.removesuffix("Z").partition(".")
    return int(datetime.fromisoformat(f"{seconds}Z").timestamp()) * SECOND + int(fraction.ljust(9, "0"))
