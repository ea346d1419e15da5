"""Records, during a run, what arrives on the --capture subjects and the replies to --request."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from replay_console.core.archive.paths import would_read
from replay_console.core.errors import DestinationError, JobError
from replay_console.core.events import Note
from replay_console.core.job.model import Job
from replay_console.core.nats.capture_format import encode_header
from replay_console.core.nats.client import Client
from replay_console.core.nats.connection import Connection
from replay_console.core.nats.errors import Unavailable
from replay_console.core.nats.protocol import Messages
from replay_console.core.observing.background import Background
from replay_console.core.outputs.files.base import file_path, refuse_existing
from replay_console.core.recording.capture_file import CaptureFile
from replay_console.core.recording.options import RecordOptions
from replay_console.core.recording.traffic import LiveTraffic
from replay_console.core.routing.headers import HeaderFilter

_BUSY_BYTES = 128 * 1024  # half of what one read of a socket can give
_DRAIN_SECONDS = 1.0


class _CapturedMessages(CaptureFile):
    """Only counts them if the job names no file."""

    def __init__(self, job: Job, path: Path | None, tell: Callable[[Note], None]) -> None:
        super().__init__(path, None, HeaderFilter(()), on_full=lambda: None, note=tell)
        self.is_written = job.capture_to is not None

    def add(self, messages: Messages, times: Sequence[int]) -> None:
        if self.is_written:
            super().add(messages, times)
        else:
            self.taken += len(messages)


class Capture(LiveTraffic):
    def __init__(
        self,
        job: Job,
        background: Background,
        tell: Callable[[Note], None],
        on_messages: Callable[[Messages], None],
        *,
        is_resumed: bool,
    ) -> None:
        """Raises JobError; touches nothing."""
        self.file = _CapturedMessages(job, _path(job, may_exist=is_resumed or job.overwrite), tell)
        self.file.appends = is_resumed
        super().__init__(RecordOptions(out="-", subject=job.capture), self.file, tell)
        self._job = job
        self._background = background
        self._on_messages = on_messages
        self._connection: Connection | None = None
        self._is_listening = asyncio.Event()
        self._recording: asyncio.Task[None] | None = None
        self._bytes_lately = 0
        self._last_arrival = 0.0

    async def start(self, client: Client, has_missed_some: bool) -> None:
        """Returns once the server has our subscriptions and the file is open. Raises DestinationError."""
        if self._job.capture:
            self._recording = self._background.add(client.run(partial(self._listen, client)))
            await self._background.watch(self._recording, self._is_listening)
        if self.file.is_written:
            is_open = asyncio.Event()
            header = encode_header(" ".join(self._job.capture) or None, None)
            await self._background.watch(self.file.start(header, is_open.set), is_open)
        if has_missed_some and self._job.capture:
            self.file.add_gap("nothing was captured between the earlier run and this one")

    @property
    def is_behind(self) -> bool:
        """Sending more now could cause answers that we lose."""
        is_away = bool(self._job.capture) and not self._is_listening.is_set()
        return is_away or self._bytes_lately > _BUSY_BYTES or not self.file.has_room.is_set()

    async def catch_up(self) -> None:
        """Read all that the server holds for us, since it disconnects a subscriber that falls behind."""
        await self.file.has_room.wait()
        while self._job.capture:
            await self._is_listening.wait()
            assert self._connection is not None
            try:
                await self._connection.flush()
                break
            except DestinationError:
                self._is_listening.clear()
        self._bytes_lately = 0

    async def wait_for_quiet(self, seconds: float) -> None:
        now = asyncio.get_running_loop().time
        self._last_arrival = now()
        while True:
            await asyncio.sleep(self._last_arrival + seconds - now())
            await self.catch_up()  # a pause of our own process is no quiet
            if now() - self._last_arrival >= seconds:
                return

    async def close(self, is_stopping: Callable[[], bool]) -> None:
        if self._recording is not None:
            with suppress(TimeoutError):
                await asyncio.wait_for(self.drain(), _DRAIN_SECONDS if is_stopping() else None)
            self._recording.cancel()
        await self.file.finish(is_stopping)

    async def _listen(self, client: Client, connection: Connection) -> None:
        def on_listening() -> None:
            client.mark_working()
            self._connection, self._last_arrival = connection, asyncio.get_running_loop().time()
            self._is_listening.set()

        try:
            await self.record(connection, on_listening)
        except Unavailable:
            self._is_listening.clear()
            raise

    def _take(self, messages: Messages) -> None:
        self._on_messages(messages)
        super()._take(messages)
        self._bytes_lately += sum(map(len, messages.payloads)) + 32 * len(messages)
        self._last_arrival = asyncio.get_running_loop().time()


def _path(job: Job, *, may_exist: bool) -> Path | None:
    if job.capture_to in (None, "-"):
        return None
    try:
        path = file_path(job.capture_to or "")
        if would_read(job, path):
            raise JobError(f"the job would read its own capture {path}; write it somewhere else")
        if not may_exist:
            refuse_existing(path)
    except JobError as error:
        raise JobError(str(error), "capture_to") from None
    return path
