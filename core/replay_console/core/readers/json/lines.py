"""JSON lines."""

from collections.abc import Iterator, Sequence
from functools import partial

from replay_console.core.archive.stream import Stream
from replay_console.core.batch.json_lines import CheckedLines, LineChecker, lines_of
from replay_console.core.batch.views import UnparsedLines
from replay_console.core.cursor import Mark
from replay_console.core.job.model import Job
from replay_console.core.readers.base import TABLE_OPTIONS, Deferred, Reader, Records
from replay_console.core.readers.formats import extension_of
from replay_console.core.readers.json.syntax import fault_in, rejected
from replay_console.core.readers.lines import line_blocks, text_fault, without_blanks
from replay_console.core.readers.sniffing import JSON_OBJECT
from replay_console.core.readers.unparsed import unparsed_where_allowed


class JsonLinesReader(Reader):
    extensions = (".jsonl", ".ndjson", ".ldjson", ".jsonlines")

    def __init__(self, job: Job) -> None:
        super().__init__(job)
        self.refuse("record_start", *TABLE_OPTIONS, reading="JSON lines")
        self._select = None
        if job.select is not None:
            from replay_console.core.readers.json.select import Selection

            self._select = Selection(job.select).apply

    def read(self, stream: Stream, start: Mark) -> Iterator[Records | Deferred]:
        may_be_log = self.job.format is None and self._select is None
        parsed = partial(_quick_cut, LineChecker())
        quick = parsed if self._select else unparsed_where_allowed(stream, rb"[^{]", parsed)
        reports_nuls = not self.as_first_release
        for block in line_blocks(stream, start, self.max_record_size, quick, reports_nuls=reports_nuls):
            records = block.records(self.max_record_size)
            if not isinstance(records.payloads, CheckedLines | UnparsedLines):
                records = _checked(records)
            if records.errors and may_be_log and extension_of(stream.name) == ".log":
                _allow_text(records, self.job)
            yield partial(self._select, records) if self._select and records.payloads else records


def _quick_cut(checker: LineChecker, block: bytes) -> Sequence[bytes] | None:
    """`lines_of` spares a block with a bad line the copying of its good ones."""
    return checker.checked(block) or lines_of(block)


def _allow_text(records: Records, job: Job) -> None:
    """Programs print banners and stack traces among their JSON lines. A broken object still fails."""
    plain = records.plain = [False] * len(records.payloads)
    for index in list(records.errors):
        line = records.payloads[index]
        if line and not JSON_OBJECT.match(line) and not text_fault(line, job.encoding):
            plain[index] = True
            del records.errors[index]


def _checked(records: Records) -> Records:
    has_blanks = False
    for index in rejected(records.payloads):
        if records.payloads[index].isspace():
            has_blanks = True
        elif fault := fault_in(records.payloads[index]):
            records.errors.setdefault(index, fault)
    return without_blanks(records) if has_blanks else records
