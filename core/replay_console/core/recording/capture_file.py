"""The capture file while it is being recorded."""

import asyncio
import os
import time
from collections.abc import Callable, Sequence
from io import FileIO
from math import inf
from pathlib import Path

from replay_console.core.archive.compressors import codec_of
from replay_console.core.errors import DestinationError
from replay_console.core.events import Note
from replay_console.core.nats.capture_format import encode_gap, encode_messages
from replay_console.core.nats.protocol import Messages
from replay_console.core.outputs.blocking import WorkThread, explaining
from replay_console.core.outputs.sink import Sink
from replay_console.core.recording.masking import masked
from replay_console.core.routing.headers import HeaderFilter
from replay_console.core.stages.masking.mask import MOST_HELD_BYTES, MOST_HELD_RECORDS, Mask
from replay_console.core.system.units import counted

_WRITE_EVERY = 0.1  # seconds, so a killed recorder loses at most this much
_POLL_SECONDS, _STOPPING_SECONDS = 0.01, 1.5
_WRITE_BYTES = 1024 * 1024
_MOST_BYTES = 32 * 1024 * 1024


class CaptureFile:
    """Gathers lines on the event loop, and writes them on a thread. After each write the file is complete."""

    def __init__(
        self,
        path: Path | None,
        limit: int | None,
        left_out: HeaderFilter,
        on_full: Callable[[], None],
        note: Callable[[Note], object],
        mask: Mask | None = None,
    ) -> None:
        """No path means standard output. Raises JobError; touches nothing."""
        self.taken = 0  # messages, written or not
        self.recorded = 0  # messages in the file
        self.bytes = 0  # of their payloads
        self.gaps = 0
        self.appends = False  # to what the file holds already
        self.has_room = asyncio.Event()
        self.has_room.set()
        self._path = path
        self._codec = None if path is None else codec_of(path)
        self._limit = limit
        self._on_full = on_full
        self._note = note
        self._left_out = left_out
        self._mask = mask
        self._taken_bytes = 0
        self._lines = bytearray()
        self._is_due = asyncio.Event()
        self._is_finished = self._has_left_out = False
        self.writing: asyncio.Task[None] | None = None

    @property
    def name(self) -> str:
        return "standard output" if self._path is None else str(self._path)

    @property
    def is_full(self) -> bool:
        return self.taken == self._limit

    def add(self, messages: Messages, times: Sequence[int]) -> None:
        if self._mask is None or not messages:
            return self._add(messages, times)
        (messages, errors), start = masked(self._mask, messages), 0
        for row in [*sorted(errors), len(messages)]:
            self._add(messages.pick(range(start, row)), times[start:row])
            if row in errors:  # there may be many, so only the first is told
                cause = f"a message is left out: {errors[row]}"
                self.add_gap(cause, times[row], is_told=not self._has_left_out)
                self._has_left_out = True
            start = row + 1

    def _add(self, messages: Messages, times: Sequence[int]) -> None:
        if self._limit is not None and self.taken + len(messages) >= self._limit:
            messages = messages.pick(range(self._limit - self.taken))
        self.taken += len(messages)
        if self.is_full:
            self._on_full()
        self._taken_bytes += sum(map(len, messages.payloads))
        messages.headers = list(self._left_out.apply(messages.headers))
        self._lines += encode_messages(messages, times)
        if len(self._lines) > _WRITE_BYTES:
            self._is_due.set()
        if len(self._lines) > _MOST_BYTES:
            self.has_room.clear()

    def add_gap(self, cause: str, at: int | None = None, *, is_told: bool = True) -> None:
        if not self.is_full:
            self.gaps += 1
            self._lines += encode_gap(at or time.time_ns(), cause)
            if is_told:
                self._note(Note(f"The capture has a gap: {cause}.", warning=True))

    def start(self, header: bytes, on_open: Callable[[], None]) -> asyncio.Task[None]:
        """The task writes until the file is finished. It raises DestinationError."""
        self.writing = asyncio.create_task(self._run(header, on_open))
        return self.writing

    async def finish(self, is_stopping: Callable[[], bool]) -> None:
        """Nothing more will be added."""
        self._is_finished = True
        self._is_due.set()
        await self.wait_until_written(is_stopping)

    async def wait_until_written(self, is_stopping: Callable[[], bool]) -> None:
        """A slow file or pipe is waited for, but not for long after a stop. Raises DestinationError."""
        taken, deadline = self.taken, inf
        while self.writing and not self.writing.done() and (self._is_finished or self.recorded < taken):
            if is_stopping():
                deadline = min(deadline, time.monotonic() + _STOPPING_SECONDS)
            if time.monotonic() > deadline:
                if count := self.taken - self.recorded:
                    raise DestinationError(f"{self.name} did not take the last {counted(count, 'message')}")
                return
            await asyncio.wait([self.writing], timeout=_POLL_SECONDS)

    async def _run(self, header: bytes, on_open: Callable[[], None]) -> None:
        thread = WorkThread()
        try:
            with explaining(self.name):
                sink = await thread.submit(self._open)
                try:
                    await thread.submit(lambda: _write(sink, header))
                    on_open()
                    while self._lines or not self._is_finished:
                        await self._write_when_due(thread, sink)
                    await thread.submit(sink.sync)
                finally:
                    thread.submit(sink.close).cancel()
        finally:
            thread.release()

    def _open(self) -> Sink:
        if self._path is None:
            return Sink.standard_output()
        self._path.parent.mkdir(parents=True, exist_ok=True)
        file = FileIO(self._path, "a" if self.appends else "w")
        return Sink(file, self._codec, length=os.fstat(file.fileno()).st_size)

    async def _write_when_due(self, thread: WorkThread, sink: Sink) -> None:
        timer = asyncio.get_running_loop().call_later(_WRITE_EVERY, self._is_due.set)
        await self._is_due.wait()
        timer.cancel()
        if not self._is_finished:
            self._is_due.clear()
        if self._mask is not None and self._mask.unseen and self.taken:  # the field may be misspelled
            if self._is_finished or self.taken > MOST_HELD_RECORDS or len(self._lines) > MOST_HELD_BYTES:
                raise self._mask.refusal("message so far")
            return
        lines, counts = bytes(self._lines), (self.taken, self._taken_bytes)
        self._lines.clear()
        self.has_room.set()
        if lines:
            await thread.submit(lambda: _write(sink, lines))
            self.recorded, self.bytes = counts


def _write(sink: Sink, lines: bytes) -> None:
    sink.write(lines)
    sink.seal()
