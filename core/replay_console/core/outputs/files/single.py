"""One file for all the records."""

import asyncio
import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import closing
from functools import partial
from io import FileIO
from pathlib import Path
from typing import Any

from replay_console.core.batch import Batch
from replay_console.core.errors import JobError
from replay_console.core.job.model import OutputSpec
from replay_console.core.outputs.base import Delivery, OutputContext
from replay_console.core.outputs.blocking import Abandoned, explaining
from replay_console.core.outputs.files.base import FileOutput, refuse_existing
from replay_console.core.outputs.sink import Sink
from replay_console.core.serializers.base import Revision
from replay_console.core.system.storing import crc_of


class SingleFile(FileOutput):
    """Its state is the file's length and checksum before the serializer's foot, and that one's own state."""

    _sink: Sink

    def __init__(self, spec: OutputSpec, context: OutputContext) -> None:
        super().__init__(spec, context)
        self._place = os.path.abspath(self.path)
        saved = context.saved if context.saved and not self.is_pipe else {}
        self._length, self._crc = saved.get("length", 0), saved.get("crc", 0)
        if not self.is_pipe:
            self.refuse_feedback(self.path)
        if not (self._length or saved.get("path") == self._place or context.job.overwrite):
            refuse_existing(self.path)
        self._serializer = self.new_serializer(saved.get("serializer"), can_revise=not self.is_pipe)
        self._head = b"" if self._length else self._serializer.head
        self._is_resumable = context.job.checkpoint is not None

    def screen(self, batch: Batch) -> Mapping[int, str]:
        return self._serializer.screen(batch)

    def begin(self) -> Any:
        if self._length:
            self._resume()
        else:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self._sink = self._new_sink(self.path)
        return self._state(self._serializer.state)

    def work_for(self, delivery: Delivery) -> Callable[[], Any]:
        pieces = self._serializer.encode_in_pieces(delivery.batch)
        return partial(self._append, self._serializer.revision(), pieces, self._serializer.state)

    async def sync(self) -> None:
        if not self.is_pipe:
            await asyncio.to_thread(self._sync)  # not behind the writes, which may take long

    def end(self) -> None:
        with closing(self._sink):
            if not self.has_failed:
                self._sink.write(self._head + self._serializer.foot)
                self._sink.seal()

    def _new_sink(self, path: Path) -> Sink:
        return Sink(FileIO(path, "w"), self.codec, crc=0 if self._is_resumable else None)

    def _append(self, revision: Revision | None, pieces: Iterable[bytes], serializer_state: Any) -> Any:
        if revision is not None:
            with closing(self._sink):
                self._sink.seal()
            self._revise(revision)
        for piece in pieces:
            self._sink.write(self._head + piece)
            self._head = b""
        if self._is_resumable:
            self._sink.seal()
        return self._state(serializer_state)

    def _state(self, serializer_state: Any) -> Any:
        sink = self._sink
        return {"path": self._place, "length": sink.length, "crc": sink.crc, "serializer": serializer_state}

    def _sync(self) -> None:
        with explaining(self.describe()), FileIO(self.path, "r+") as file:
            os.fsync(file.fileno())

    def _resume(self) -> None:
        try:
            if crc_of(self.path, self._length) == self._crc:
                self._sink = Sink(FileIO(self.path, "r+"), self.codec, length=self._length, crc=self._crc)
            elif (undo := self._serializer.revision()) is not None:
                self._revise(undo)
            else:
                raise ValueError("it has changed")
        except (ValueError, FileNotFoundError) as error:
            cause = "it is gone" if isinstance(error, FileNotFoundError) else error
            message = f"cannot resume writing {self.path}: {cause}. Delete the checkpoint to start over"
            raise JobError(message, "checkpoint") from error

    def _revise(self, revision: Revision) -> None:
        """Writes aside and renames, so that the file is whole whenever the run is killed."""
        path = self.path.resolve()
        aside = path.with_name(f".{path.name}.new")
        try:
            with closing(self._new_sink(aside)) as revised:
                aside.chmod(path.stat().st_mode)
                with path.open("rb") if self.codec is None else closing(self.codec.lines(path)) as lines:
                    for data in revision(lines):
                        if self.is_closing:
                            raise Abandoned
                        revised.write(data)
                revised.seal()
                if self._is_resumable:
                    revised.sync()
            aside.replace(path)
        finally:
            aside.unlink(missing_ok=True)
        self._sink = Sink(FileIO(path, "r+"), self.codec, length=revised.length, crc=revised.crc)
