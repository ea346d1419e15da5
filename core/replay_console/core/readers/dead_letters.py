"""Plays a --dead-letters file: each letter is read again in the format that it first had."""

import re
from collections.abc import Iterator
from io import BytesIO
from typing import Annotated

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from replay_console.core.archive.stream import Stream
from replay_console.core.batch.fields import map_or
from replay_console.core.batch.raw_json import STRING, is_not_json, longest_line_holding, members_of
from replay_console.core.cursor import Mark
from replay_console.core.errors import ArchiveError, JobError
from replay_console.core.job.model import Job
from replay_console.core.readers.base import Reader, Records, UnfitOption
from replay_console.core.readers.lines import line_blocks, without_blanks
from replay_console.core.readers.sniffing import REMARK, SKIPPED_REMARKS, TEXT_LINES
from replay_console.core.system.plugins import load_plugin, plugin_names

_START = re.compile(
    rb'\s*\{\s*"file"\s*:%b,\s*"line"\s*:\s*\d+\s*,\s*"error"\s*:%b,\s*"format"\s*:%b,'
    rb'\s*"(?:text|base64|prologue)"' % (STRING, STRING, STRING)
)


class _Letter(Struct):
    format: str
    error: str = ""
    text: str | None = None
    base64: bytes = b""
    prologue: str = ""
    subject: str | None = None
    headers: list[Annotated[str, Meta(pattern=r"\A[^\r\n:]+:[^\r\n]*\Z")]] = []

    def as_message(self, data: bytes) -> Records:
        """For a record that failed after it was read, and so is sent as it stands."""
        records = Records(payloads=[data], plain=[is_not_json(data)])
        if self.subject is not None:
            records.subjects = [self.subject.encode()]
            records.headers = ["".join(f"{line}\r\n" for line in self.headers).encode()]
        return records


class DeadLetterReader(Reader):
    def __init__(self, job: Job) -> None:
        super().__init__(job)
        self.refuse("encoding", reading="dead letters, which are always UTF-8")
        self._readers: dict[str, Reader] = {}

    @classmethod
    def recognises(cls, head: bytes) -> bool:
        """A letter of any length by its start, or by its keys if a repair has changed their order."""
        if b'"error"' not in head or b'"format"' not in head:  # quick, for folders of many small files
            return False
        head = TEXT_LINES.sub(b"", head, count=1)
        if _START.match(head):
            return True
        members = map_or(members_of, [head.partition(b"\n")[0]], {})[0]
        formats = [f'"{name}"'.encode() for name in ("message", *plugin_names("readers"))]
        needed, known = {"file", "line", "error", "format"}, {"file", "line", *_Letter.__struct_fields__}
        return needed < members.keys() <= known and bytes(members["format"]) in formats

    def read(self, stream: Stream, start: Mark) -> Iterator[Records]:
        limit = longest_line_holding(self.max_record_size)
        for block in line_blocks(stream, start, limit):
            letters = without_blanks(block.records(limit))
            for index, (letter, line) in enumerate(zip(letters.payloads, letters.lines, strict=True)):
                if REMARK.match(letter):
                    yield Records(notes=[SKIPPED_REMARKS])
                    continue
                found, error = [], letters.errors.get(index)
                try:
                    found = [] if error else self._reread(letter)
                except (ArchiveError, JobError, msgspec.DecodeError, RecursionError) as caught:
                    error = str(caught)
                # What fails again keeps its whole letter, which can then be repaired once more.
                for records in [Records(payloads=[letter], errors={0: error})] if error else found:
                    yield replace(records, lines=[line] * len(records.payloads), end=None, notes=[])
            yield Records(end=block.end)

    def _reread(self, line: bytes) -> list[Records]:
        letter = msgspec.json.decode(line, type=_Letter)
        data = letter.base64 if letter.text is None else letter.text.encode()
        if letter.format == "message" or (data and load_plugin("readers", letter.format).binary):
            return [letter.as_message(data)]
        if not data:
            raise ArchiveError(f"the letter holds no text: {letter.error}")
        end = b"\n" * (letter.format in ("csv", "tsv"))  # without it, a short row counts as cut off
        stream = Stream(BytesIO(letter.prologue.encode() + data + end), "letter")
        items = self._reader(letter.format).read(stream, Mark())
        found = [records for item in items if (records := item() if callable(item) else item).payloads]
        if not found:
            raise ArchiveError(
                "the letter holds no record" + (" that --select matches" if self.job.select else "")
            )
        for records in found:
            for error in records.errors.values():
                raise ArchiveError(error)
        return found

    def _reader(self, format: str) -> Reader:
        """Letters may be of several formats, so each takes only the options that it honours."""
        job = self.job
        if format == "json" and job.select is None:
            job = replace(job, select="$")  # an element that is an array was one record
        while format not in self._readers:
            try:
                self._readers[format] = load_plugin("readers", format)(job)
            except UnfitOption as error:
                job = job.without([str(error.field)])
        return self._readers[format]
