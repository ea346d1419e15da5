"""Text: a record for each line. With --record-start, a record may span several lines."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import pairwise
from time import monotonic

from replay_console.core.archive.stream import Stream
from replay_console.core.cursor import Mark
from replay_console.core.errors import ArchiveError
from replay_console.core.job.model import Job
from replay_console.core.readers.base import BEGINNING, TABLE_OPTIONS, Reader, Records, too_long
from replay_console.core.readers.cri import PartialLines
from replay_console.core.readers.lines import LineBlock, line_blocks, text_fault, without_blanks
from replay_console.core.readers.unparsed import unparsed_where_allowed
from replay_console.core.system.user_pattern import UserPattern

QUIET_SECONDS = 0.5  # after this long with no new bytes, the last record of a growing file is complete


class TextReader(Reader):
    extensions = (".txt", ".text", ".log")

    def __init__(self, job: Job) -> None:
        super().__init__(job)
        self.refuse("select", *TABLE_OPTIONS, reading="text")
        self._record_start = (
            None if job.record_start is None else UserPattern(job.record_start, "record_start")
        )

    def read(self, stream: Stream, start: Mark) -> Iterator[Records]:
        found: Iterator[Records]
        fault = partial(text_fault, encoding=self.job.encoding)
        quick = None if self._record_start else unparsed_where_allowed(stream, rb"[\t \v\f\r]*\n")
        blocks = line_blocks(
            stream, start, self.max_record_size, quick, reports_nuls=not self.as_first_release
        )
        if self._record_start is None:
            found = (block.records(self.max_record_size, fault) for block in blocks)
            if (self.job.parse or "").lower() == "cri":  # --record-start joins the parts by its own rule
                found = PartialLines(self.max_record_size).joined(found)
        else:
            found = _Entries(self._record_start, self.max_record_size, fault).read(stream, start, blocks)
        if self._record_start is not None and not start.offset:
            head = stream.peek().decode(errors="replace").split("\n")[:-1]
            if len(head) > 1 and not self._record_start.run(_matching, head):
                yield Records(notes=[f"--record-start matches none of the first {len(head):,} lines"])
        for records in found:
            if isinstance(records.payloads, list) and not all(map(bytes.strip, records.payloads)):
                records = without_blanks(records)
            records.plain = [True] * len(records.payloads)
            yield records


class _Entries:
    """Joins lines into entries. The last is held back, since more of it may follow."""

    def __init__(self, record_start: UserPattern, limit: int, fault: Callable[[bytes], str | None]) -> None:
        self._fault = fault
        self._record_start = record_start
        self._limit = limit
        self._held = bytearray()
        self._line = 0  # where the held entry starts
        self._is_overlong = False
        self._blank_lines = 0  # after it; they count only if more of it follows

    def read(self, stream: Stream, start: Mark, blocks: Iterator[LineBlock]) -> Iterator[Records]:
        end, offset, active_at = start, start.offset, monotonic()
        try:
            for block in blocks:
                is_idle = stream.offset == offset
                if block.end is not None:
                    yield self._join(block, end)
                    end = block.end
                elif block.overlong:  # NUL bytes, which make a record of their own
                    yield self._release(None)
                    yield block.records(self._limit)
                else:
                    is_quiet = is_idle and monotonic() - active_at > QUIET_SECONDS
                    yield self._release(end) if is_quiet else Records()
                if not is_idle:
                    offset, active_at = stream.offset, monotonic()
        except ArchiveError:
            yield self._release(end)
            raise
        yield self._release(end)

    def _join(self, block: LineBlock, start: Mark) -> Records:
        lines = block.lines
        shown = [block.overlong.get(at, line) for at, line in enumerate(lines)] if block.overlong else lines
        texts = b"\n".join(shown).decode(errors="replace").split("\n")
        starts = self._record_start.run(_matching, texts)
        self._hold(block, 0, starts[0] if starts else len(lines))
        if not starts:
            return Records()
        records = self._release(_mark_before(block, starts[-1], start))
        payloads, numbers = list(records.payloads), list(records.lines)
        if block.overlong or len(block.data) > self._limit or self._fault(block.data):
            for first, stop in pairwise(starts):
                self._hold(block, first, stop)
                entry = self._release(start)
                records.errors |= {len(numbers): cause for cause in entry.errors.values()}
                payloads += entry.payloads
                numbers += entry.lines
        else:
            payloads += [b"\n".join(lines[at:stop]).strip(b"\n") for at, stop in pairwise(starts)]
            numbers += [block.first_line + at for at in starts[:-1]]
        records.payloads, records.lines = payloads, numbers
        self._hold(block, starts[-1], len(lines))
        return records

    def _hold(self, block: LineBlock, first: int, stop: int) -> None:
        for at in range(first, stop):
            if not (line := block.overlong.get(at, block.lines[at])):
                self._blank_lines += 1
                continue
            if not self._held:
                self._line = block.first_line + at
                self._held += line
            elif not self._is_overlong:
                self._held += b"\n" * min(self._blank_lines + 1, self._limit) + line
            self._blank_lines = 0
            if at in block.overlong or len(self._held) > self._limit:
                self._is_overlong = True
                del self._held[BEGINNING:]

    def _release(self, end: Mark | None) -> Records:
        entry, is_overlong = bytes(self._held), self._is_overlong
        self._held, self._is_overlong = bytearray(), False
        if not entry:
            return Records(end=end)
        cause = too_long(entry, self._limit) if is_overlong else self._fault(entry)
        errors = {0: cause} if cause else {}
        return Records(payloads=[b"" if is_overlong else entry], lines=[self._line], errors=errors, end=end)


def _matching(pattern: re.Pattern[str], lines: Sequence[str]) -> list[int]:
    return [index for index, match in enumerate(map(pattern.search, lines)) if match]


def _mark_before(block: LineBlock, index: int, start: Mark) -> Mark:
    if not index or block.end is None:
        return start
    earlier = block.data.rsplit(b"\n", len(block.lines) - index + 1)[0]
    return Mark(block.end.offset - len(block.data) + len(earlier) + 1, block.first_line + index)
