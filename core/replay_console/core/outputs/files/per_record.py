"""One file for each record, named by a template."""

import asyncio
import glob
import os
import re
import sqlite3
from collections.abc import Callable, Mapping
from contextlib import closing
from functools import partial
from io import FileIO
from pathlib import Path
from typing import Any

from replay_console.core.archive.paths import would_read
from replay_console.core.batch import Batch
from replay_console.core.job.model import OutputSpec
from replay_console.core.outputs.base import Delivery, OutputContext
from replay_console.core.outputs.blocking import Abandoned
from replay_console.core.outputs.files.base import FileOutput, refuse_existing
from replay_console.core.outputs.sink import Sink
from replay_console.core.routing.template import Escaping, Template
from replay_console.core.sources.choice import traits_of

_ESCAPING = Escaping(unsafe=r'[%~/\\<>:"|?*]|\A[. ]|[. ]\Z', empty=b"%")
_LONGEST_NAME = 240  # bytes; file systems take 255, and a repeated name needs room for its number


class RecordFiles(FileOutput):
    """Its state is the number of files written. The names in use are in a database, so memory stays flat."""

    most_bytes = 0  # a file for each record is slow, and a pause or a stop should not find much queued
    _names: sqlite3.Connection

    def __init__(self, spec: OutputSpec, context: OutputContext) -> None:
        super().__init__(spec, context)
        self._template = Template(str(self.path), _ESCAPING, "out")
        literals = self._template.literals
        self._extension = len(os.fsencode(re.sub(r"^[^.]*", "", os.path.basename(literals[-1]))))
        self._place = os.path.abspath(self.path)
        saved = context.saved or {}
        self._count = saved.get("count", 0)
        self._may_replace = context.job.overwrite or saved.get("path") == self._place
        self._is_source_endless = traits_of(context.job).is_endless  # so it may find the files written
        self._serializer = self.new_serializer()
        self.refuse_feedback(Path("1".join(literals)))
        for name in glob.iglob("*".join(map(glob.escape, literals)), include_hidden=True):
            self.refuse_feedback(Path(name))
            if not self._may_replace:
                refuse_existing(Path(name))

    def screen(self, batch: Batch) -> Mapping[int, str]:
        job = self.context.job
        names, errors = self._template.render(batch)
        for index, name in enumerate(names):
            if max(map(len, name.split(os.sep.encode()))) > _LONGEST_NAME:
                errors.setdefault(index, f"its file's name would be longer than {_LONGEST_NAME} bytes")
            elif self._is_source_endless and would_read(job, Path(os.fsdecode(name))):
                errors.setdefault(index, f"the job would read its own output {os.fsdecode(name)}")
        return {**self._serializer.screen(batch), **errors}

    def begin(self) -> Any:
        checkpoint = self.context.job.checkpoint
        name = re.sub(r"\W", lambda match: f"%{ord(match[0]):X}", self.spec.name)
        self._names = sqlite3.connect("" if checkpoint is None else f"{checkpoint}.{name}.names")
        with self._names:
            self._names.execute("PRAGMA synchronous = OFF")
            self._names.execute("CREATE TABLE IF NOT EXISTS names (name BLOB PRIMARY KEY, number INTEGER)")
            self._names.execute("DELETE FROM names WHERE number > ?", [self._count])
        return self._state()

    def work_for(self, delivery: Delivery) -> Callable[[], Any]:
        return partial(self._write_each, delivery, self._template.render(delivery.batch)[0])

    async def sync(self) -> None:
        if hasattr(os, "sync"):  # syncing thousands of files one by one would take far longer
            await asyncio.to_thread(os.sync)

    def end(self) -> None:
        self._names.close()

    def _write_each(self, delivery: Delivery, names: list[bytes]) -> Any:
        with self._names:
            for index, name in enumerate(names):
                if self.is_closing:
                    raise Abandoned
                delivery.sent = index + 1
                self._count += 1
                content = self.new_serializer().encode_alone(delivery.batch[index : index + 1])
                self._write(os.fsdecode(self._unique(name)), content)
                delivery.answered = index + 1
        return self._state()

    def _unique(self, name: bytes) -> bytes:
        """Letter case tells no names apart, since on many file systems it does not."""
        key = os.fsencode(os.fsdecode(name).casefold())
        if self._names.execute("INSERT OR IGNORE INTO names VALUES (?, ?)", [key, self._count]).rowcount:
            return name
        stem = len(name) - self._extension
        return b"%b~%d%b" % (name[:stem], self._count, name[stem:])

    def _write(self, name: str, content: bytes) -> None:
        os.makedirs(os.path.dirname(name) or ".", exist_ok=True)
        if not self._may_replace:
            refuse_existing(Path(name))
        with closing(Sink(FileIO(name, "w"), self.codec)) as sink:
            sink.write(content)
            sink.seal()

    def _state(self) -> Any:
        return {"path": self._place, "count": self._count}
