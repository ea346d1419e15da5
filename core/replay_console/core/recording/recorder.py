"""The recorder. It runs on a thread of its own, and every method may be called from any thread."""

import asyncio
import os
import signal
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Self

from msgspec import Struct

from replay_console.core.errors import DestinationError, JobError, OutputClosed
from replay_console.core.events import Note
from replay_console.core.job.model import Job
from replay_console.core.job.secrets import Secrets
from replay_console.core.nats.capture_format import encode_header
from replay_console.core.nats.client import Client
from replay_console.core.nats.connection import Connection
from replay_console.core.nats.errors import Unavailable
from replay_console.core.nats.settings import ConnectionSettings
from replay_console.core.nats.stream_reader import StreamReader
from replay_console.core.nats.streams import check_stream_name
from replay_console.core.nats.subjects import check_pattern
from replay_console.core.outputs.files.base import file_path, refuse_existing
from replay_console.core.recording.capture_file import CaptureFile
from replay_console.core.recording.traffic import LiveTraffic, StoredTraffic, Traffic
from replay_console.core.system.loop_thread import LoopThread
from replay_console.core.system.units import SECOND, counted, parse_duration

_DRAIN_SECONDS, _WRITE_SECONDS = 3.0, 1.5


class Recording(Struct, frozen=True, kw_only=True):
    """What a recorder has done so far, and how it ended."""

    recorded: int = 0  # messages in the file
    bytes: int = 0  # of their payloads
    gaps: int = 0  # times that messages were dropped, or may have been
    seconds: float = 0.0
    error: str | None = None
    exit_code: int = 0


class Recorder:
    """Captures `subject`, or what `stream` holds of it, in the file `out`; "-" is standard output.

    It ends when it is stopped, after `limit` messages, after `duration`, or with `to_end` at what was the
    stream's last message. Of `connection`, only the connection options count. Raises JobError.
    """

    def __init__(
        self,
        out: str | os.PathLike[str],
        subject: str | None = None,
        *,
        stream: str | None = None,
        limit: int | None = None,
        duration: str | None = None,
        to_end: bool = False,
        overwrite: bool = False,
        connection: Job | None = None,
        secrets: Secrets | None = None,
        on_note: Callable[[Note], object] | None = None,
    ) -> None:
        _check_types(
            subject=(subject, str), stream=(stream, str), limit=(limit, int), duration=(duration, str)
        )
        _check(subject, stream, limit, to_end)
        job = connection or Job()
        self._settings = ConnectionSettings.of(job, secrets or Secrets())
        if not self._settings.servers:
            raise JobError("a private server has no traffic to record; name one with --server", "local")
        self._client = Client(self._settings, job.retry_for, self._report_outage)
        self._duration = None if duration is None else parse_duration(duration, "duration") / SECOND
        self._has_end = to_end or limit is not None or duration is not None
        path = None if out == "-" else file_path(os.fspath(out))
        if path is not None and not overwrite:
            refuse_existing(path)

        self._on_note = on_note
        self._ended = asyncio.Event()
        self._file = CaptureFile(path, limit, self._end_if_full)
        self._header = encode_header(subject, stream)
        self._what = subject if stream is None else f"{subject or 'all'} of the stream {stream}"
        self._traffic: Traffic = (
            LiveTraffic(self._file, self._note, [subject or ">"])
            if stream is None
            else StoredTraffic(
                self._file, self._note, partial(StreamReader, stream, [subject or ">"], follow=not to_end)
            )
        )
        self._thread = LoopThread("recorder")
        self._writing: asyncio.Task[None] | None = None
        self._began: float | None = None
        self._finished: float | None = None
        self._signal: int | None = None  # that stopped it before its end
        self._is_told_to_stop = False
        self._error: BaseException | None = None

    def start(self) -> None:
        """Returns once it is listening. Raises DestinationError or JobError."""
        self._thread.start(self._record)
        if not self._thread.wait_until_ready() and self._thread.error is not None:
            raise self._thread.error

    def request_stop(self, *, by_signal: int = signal.SIGINT) -> None:
        """Returns at once, so a signal handler may call it."""
        self._is_told_to_stop = True
        if not self._ended.is_set():
            self._signal = self._signal or by_signal
        self._thread.call(self._ended.set)

    def stop(self) -> Recording:
        """Takes what the server had already routed to us, and closes the file, within five seconds."""
        self.request_stop()
        if self._thread.can_be_awaited:
            self.wait()
        return self.snapshot()

    def wait(self, timeout: float | None = None) -> Recording | None:
        """The outcome, or None if it has not ended within `timeout` seconds."""
        return self.snapshot() if self._thread.wait(timeout) else None

    def snapshot(self) -> Recording:
        file = self._file
        error = None if isinstance(self._thread.error, OutputClosed) else self._thread.error
        by_signal = 128 + self._signal if self._signal and self._has_end and not file.is_full else 0
        return Recording(
            recorded=file.recorded,
            bytes=file.bytes,
            gaps=file.gaps,
            seconds=0.0 if self._began is None else (self._finished or time.monotonic()) - self._began,
            error=None if error is None else str(error),
            exit_code=getattr(error, "exit_code", 1) if error else 1 if file.gaps else by_signal,
        )

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    async def _record(self) -> None:
        listening = asyncio.create_task(self._client.run(self._listen))
        listening.add_done_callback(self._end_with)
        if self._signal is None:
            await self._ended.wait()
        if self._error is None:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._traffic.drain(), _DRAIN_SECONDS)
        listening.cancel()
        await asyncio.wait([listening])
        self._file.finish()
        try:
            if self._writing is not None:
                await self._finish_writing(self._writing)
        finally:
            self._finished = time.monotonic()
            if self._error is not None:
                raise self._error

    async def _finish_writing(self, writing: asyncio.Task[None]) -> None:
        """A slow file or pipe is waited for, but not for long once we are told to stop."""
        while not (writing.done() or self._is_told_to_stop):
            await asyncio.wait([writing], timeout=0.1)
        await asyncio.wait([writing], timeout=_WRITE_SECONDS)
        if count := not writing.done() and self._file.unwritten:
            raise DestinationError(f"{self._file.name} did not take the last {counted(count, 'message')}")

    async def _listen(self, connection: Connection) -> None:
        await self._traffic.record(connection, self._on_listening)

    def _on_listening(self) -> None:
        """Only now is the file made, so a refusal leaves none."""
        self._client.mark_working()
        if self._writing is None:
            self._writing = asyncio.create_task(self._file.run(self._header, self._on_open))
            self._writing.add_done_callback(self._end_with)

    def _report_outage(self, cause: Unavailable | None) -> None:
        text = f"Reconnecting to {self._settings.describe()}: {cause}." if cause else "Listening again."
        self._note(Note(text, warning=cause is not None))

    def _on_open(self) -> None:
        self._began = time.monotonic()
        if self._duration is not None:
            asyncio.get_running_loop().call_later(self._duration, self._ended.set)
        self._end_if_full()
        self._note(
            Note(f"Listening on {self._settings.describe()}: recording {self._what} to {self._file.name}.")
        )
        self._thread.mark_ready()

    def _end_if_full(self) -> None:
        if self._file.is_full and self._began is not None:
            self._ended.set()

    def _end_with(self, task: asyncio.Task[None]) -> None:
        if not task.cancelled():
            self._error = self._error or task.exception()
        self._ended.set()

    def _note(self, note: Note) -> None:
        if self._on_note is not None:
            self._on_note(note)


def _check_types(**values: tuple[object, type]) -> None:
    for name, (value, kind) in values.items():
        if value is not None and not isinstance(value, kind):
            wanted = 'text such as "5s"' if name == "duration" else kind.__name__
            raise JobError(f"{name} must be {wanted}, not {value!r}", name)


def _check(subject: str | None, stream: str | None, limit: int | None, to_end: bool) -> None:
    if subject is None and stream is None:
        raise JobError("name a subject to record, or a stream with --stream", "subject")
    if subject is not None:
        check_pattern(subject, "subject")
    check_stream_name(stream, "stream")
    if limit is not None and limit < 0:
        raise JobError(f"--limit must be at least 0, not {limit}", "limit")
    if to_end and stream is None:
        raise JobError("--to-end needs --stream", "to_end")
