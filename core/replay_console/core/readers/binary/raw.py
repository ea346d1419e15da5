"""--format raw: each file is one message."""

from collections.abc import Iterator

from replay_console.core.archive.stream import Stream
from replay_console.core.batch.raw_json import is_not_json
from replay_console.core.cursor import Mark
from replay_console.core.job.model import Job
from replay_console.core.readers.base import TEXT_OPTIONS, Reader, Records, too_long


class RawReader(Reader):
    binary = True
    whole_files = True

    def __init__(self, job: Job) -> None:
        super().__init__(job)
        self.refuse("select", *TEXT_OPTIONS, reading="whole files")

    def read(self, stream: Stream, start: Mark) -> Iterator[Records]:
        if start.state is not None:
            return
        content, errors = bytearray(), {}
        for block in stream.blocks():
            content += block
            if len(content) > self.max_record_size:
                errors[0], content = too_long(bytes(content), self.max_record_size), bytearray()
                break
            yield Records()
        payload, end = bytes(content), Mark(stream.offset, state="sent")
        yield Records(payloads=[payload], lines=[1], errors=errors, plain=[is_not_json(payload)], end=end)
