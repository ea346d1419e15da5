"""The recorder. It runs on a thread of its own, and every method may be called from any thread."""

import asyncio
import os
import signal
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, Literal, Self

from msgspec import Struct
from msgspec.structs import replace

from replay_console.core.errors import DestinationError, JobError, OutputClosed
from replay_console.core.events import Note
from replay_console.core.job.model import Job
from replay_console.core.job.secrets import Secrets
from replay_console.core.nats.capture_format import encode_header
from replay_console.core.nats.client import Client
from replay_console.core.nats.errors import Unavailable
from replay_console.core.nats.settings import ConnectionSettings
from replay_console.core.outputs.blocking import explaining
from replay_console.core.outputs.files.base import file_path, refuse_existing
from replay_console.core.recording.capture_file import CaptureFile
from replay_console.core.recording.options import RecordOptions
from replay_console.core.recording.traffic import LiveTraffic, StoredTraffic
from replay_console.core.routing.headers import HeaderFilter
from replay_console.core.stages.masking.mask import Mask
from replay_console.core.system.json_values import dump_json
from replay_console.core.system.loop_thread import LoopThread
from replay_console.core.system.units import SECOND, counted, parse_duration

_DRAIN_SECONDS, _TICK = 3.0, 0.02


class Recording(Struct, frozen=True, kw_only=True):
    """What a recorder has done so far, and how it ended."""

    status: Literal["recording", "finished", "stopped", "failed"] = "recording"
    recorded: int = 0  # messages in the file
    bytes: int = 0  # of their payloads
    gaps: int = 0  # times that messages were dropped, or may have been
    seconds: float = 0.0
    error: str | None = None
    exit_code: int = 0


class Recorder:
    """Captures one or more subjects, or what `stream` holds of them, in the file `out`; "-" prints it.

    `options` are those of RecordOptions. Of `connection`, only the connection options count. Raises JobError.
    """

    def __init__(
        self,
        out: str | os.PathLike[str],
        subject: str | Sequence[str] | None = None,
        *,
        connection: Job | None = None,
        secrets: Secrets | None = None,
        on_note: Callable[[Note], object] | None = None,
        **options: Any,
    ) -> None:
        self._options = wanted = RecordOptions.checked(out=out, subject=subject, **options)
        job = connection or Job()
        settings = ConnectionSettings.of(job, secrets or Secrets())
        if not settings.servers:
            raise JobError("a private server has no traffic to record; name one with --server", "local")
        path = None if wanted.out == "-" else file_path(wanted.out)
        if path is not None and not wanted.overwrite:
            refuse_existing(path)
        if wanted.summary not in (None, "-") and not file_path(wanted.summary).parent.is_dir():
            raise JobError(f"--summary {wanted.summary}: not a file in a folder that exists", "summary")

        fields = [wanted.mask] if isinstance(wanted.mask, str) else wanted.mask
        mask = Mask(Job(mask=fields), secrets) if fields else None
        if mask is not None:
            mask.use_drawn_key(os.urandom(16).hex())

        self._note = on_note or (lambda _: None)
        self._client = Client(settings, job.retry_for, self._report_outage)
        self._ended = asyncio.Event()
        self._file = CaptureFile(
            path, wanted.limit, HeaderFilter(wanted.drop_header), self._end_if_full, self._note, mask
        )
        self._traffic = (StoredTraffic if wanted.stream else LiveTraffic)(wanted, self._file, self._note)
        self._thread = LoopThread("recorder")
        self._began: float | None = None
        self._is_connected = False
        self._signal: int | None = None  # that stopped it before its end
        self._is_told_to_stop = False
        self._error: BaseException | None = None
        self._outcome: Recording | None = None

    def start(self) -> None:
        """Returns once it is listening. Raises DestinationError or JobError."""
        self._thread.start(self._run)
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
        file, seconds = self._file, 0.0 if self._began is None else time.monotonic() - self._began
        return self._outcome or Recording(
            recorded=file.recorded,
            bytes=file.bytes,
            gaps=file.gaps,
            seconds=seconds,
            exit_code=min(file.gaps, 1),
        )

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    async def _run(self) -> None:
        try:
            self._write_summary(None)
            await self._record()
        except Exception as error:
            self._error = self._error or error
        self._outcome = self._conclude(self.snapshot())
        try:
            self._write_summary(self._outcome)
        except DestinationError as error:
            self._outcome = replace(
                self._outcome, error=self._outcome.error or str(error), exit_code=self._outcome.exit_code or 1
            )
        if self._error is not None:
            raise self._error

    async def _record(self) -> None:
        record = partial(self._traffic.record, on_listening=self._on_listening)
        listening = asyncio.create_task(self._client.run(record))
        listening.add_done_callback(self._end_with)
        if self._signal is None:
            await self._ended.wait()
        if self._error is None:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._traffic.drain(), _DRAIN_SECONDS)
        listening.cancel()
        await asyncio.wait([listening])
        await self._file.finish(lambda: self._is_told_to_stop)

    def _conclude(self, counts: Recording) -> Recording:
        error, expected = self._error, self._options.expect
        if error is not None and not isinstance(error, OutputClosed):
            return replace(
                counts, status="failed", error=str(error), exit_code=getattr(error, "exit_code", 1)
            )
        if self._signal and self._options.has_end and not self._file.is_full:
            return replace(counts, status="stopped", exit_code=counts.exit_code or 128 + self._signal)
        if expected is not None and expected != counts.recorded:
            shortfall = f"expected {counted(expected, 'message')}, but the count is {counts.recorded:,}"
            counts = replace(counts, error=shortfall, exit_code=1)
        return replace(counts, status="stopped" if self._signal or error else "finished")

    def _write_summary(self, outcome: Recording | None) -> None:
        """With no outcome yet, it empties the summary of an earlier recording."""
        if (name := self._options.summary) is not None:
            with explaining(name):
                if name != "-":
                    Path(name).expanduser().write_bytes(
                        b"" if outcome is None else dump_json(outcome) + b"\n"
                    )
                elif outcome is not None:
                    print(dump_json(outcome).decode(), flush=True)

    def _on_listening(self) -> None:
        """Only now is the file made, so a refusal leaves none."""
        self._is_connected = True
        self._client.mark_working()
        if self._file.writing is None:
            header = encode_header(" ".join(self._options.subjects) or None, self._options.stream)
            self._file.start(header, self._on_open).add_done_callback(self._end_with)

    def _report_outage(self, cause: Unavailable | None) -> None:
        self._is_connected = cause is None
        text = (
            f"Reconnecting to {self._client.settings.describe()}: {cause}." if cause else "Listening again."
        )
        self._note(Note(text, warning=cause is not None))

    def _on_open(self) -> None:
        options, self._began = self._options, time.monotonic()
        if options.duration is not None:
            asyncio.get_running_loop().call_later(parse_duration(options.duration) / SECOND, self._ended.set)
        if options.until_idle is not None:
            self._idling = asyncio.create_task(
                self._wait_for_quiet(parse_duration(options.until_idle) / SECOND)
            )
            self._idling.add_done_callback(self._end_with)
        self._end_if_full()
        what = ", ".join(options.subjects) or "all"
        what += "" if options.stream is None else f" of the stream {options.stream}"
        self._note(
            Note(f"Listening on {self._client.settings.describe()}: recording {what} to {self._file.name}.")
        )
        self._thread.mark_ready()

    async def _wait_for_quiet(self, seconds: float) -> None:
        """It is not quiet while we cannot hear: in an outage, or while the file holds us up."""
        taken, since = 0, time.monotonic()
        while True:
            await asyncio.sleep(_TICK)
            can_hear = self._is_connected and self._file.has_room.is_set() and self._traffic.is_up_to_date
            if self._file.taken != taken or not can_hear:
                taken, since = self._file.taken, time.monotonic()
            elif time.monotonic() - since >= seconds:
                return

    def _end_if_full(self) -> None:
        if self._file.is_full and self._began is not None:
            self._ended.set()

    def _end_with(self, task: asyncio.Task[None]) -> None:
        if not task.cancelled():
            self._error = self._error or task.exception()
        self._ended.set()
