"""JSON documents: one, or many in a row."""

from collections.abc import Iterator
from functools import partial

from replay_console.core.archive.stream import Stream
from replay_console.core.cursor import Mark
from replay_console.core.job.model import Job
from replay_console.core.readers.base import TABLE_OPTIONS, Deferred, Reader, Records
from replay_console.core.readers.json.walk import Walk


class JsonReader(Reader):
    extensions = (".json", ".geojson", ".har")

    def __init__(self, job: Job) -> None:
        super().__init__(job)
        self.refuse("record_start", *TABLE_OPTIONS, reading="JSON")
        self._steps, self._select = None, None
        self._hint = "; if the records are inside it, name them with --select, as in $.records[*]"
        if job.select is not None:
            from replay_console.core.readers.json.select import Selection

            selection = Selection(job.select, streamed=True)
            self._steps = selection.steps
            self._select = None if selection.is_all_streamed else selection.apply
            cause = selection.why_not_streamed
            self._hint = f"; --select cannot stream it: {cause}" if cause else ""

    def read(self, stream: Stream, start: Mark) -> Iterator[Records | Deferred]:
        for _ in stream.skip_to(start.offset):
            yield Records()
        for records in Walk(stream, start, self.max_record_size, self._steps, self._hint).records():
            yield partial(self._select, records) if self._select and records.payloads else records
