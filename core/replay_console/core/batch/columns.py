"""The batch: many records in parallel columns, so that no stage builds an object for each."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from itertools import accumulate, chain, compress, repeat
from operator import attrgetter, is_not, itemgetter, not_
from typing import Any

from msgspec import Struct, structs

from replay_console.core.batch.decoder import Decoder
from replay_console.core.batch.times import latest_so_far
from replay_console.core.batch.views import Computed, Joined, Picked, Views, buffers, picked, without_rows
from replay_console.core.cursor import NO_TIME, Cursor, Mark, Position, Turn
from replay_console.core.events import Failure, FileReport, Note

UNSTAMPED, OUT_OF_ORDER = 1, 2  # values of Batch.stamp_flags


class Origin(Struct, frozen=True, kw_only=True):
    """Where a run of records came from. They all share one of these."""

    file: int  # the id that positions and message ids use
    name: str
    key: str  # the name relative to the path that found it
    format: str
    position: Position  # at or before the first of the records
    end: Position | None = None  # after the last of them
    prologue: bytes = b""
    decoder: Decoder | None = None  # what filled `Batch.fields`
    sequences: Sequence[int] | None = None  # of the records in their stream, which are also their lines

    def position_after(self, ordinal: int) -> Position:
        if self.end is not None and self.end.record == ordinal + 1:
            return self.end
        if self.sequences is not None:  # a stream may lose earlier messages, so counting them is not safe
            mark = Mark(self.sequences[ordinal - self.position.record] + 1)
            return structs.replace(self.position, mark=mark, before_mark=ordinal + 1, record=ordinal + 1)
        return structs.replace(self.position, record=ordinal + 1)


# Each column, and what fills it where one batch has it and its neighbour has not.
_COLUMNS: dict[str, Any] = {
    "payloads": b"",
    "origins": None,
    "lines": 0,
    "ordinals": 0,
    "numbers": 0,
    "errors": None,
    "plain": False,
    "fields": b"",
    "unmasked": b"",
    "times": NO_TIME,
    "stamp_flags": 0,
    "subjects": None,
    "headers": b"",
    "parts": b"",
    "resumes": None,
    "pauses": False,
    "faults": 0,
    "delays": 0,
    "dues": 0,
    "slots": 0,
}
_SELDOM_READ = ("origins", "lines", "ordinals")
_UNMEASURED: tuple[None, list[int], int] = (None, [], 0)
_NUMBER = attrgetter("number")


@dataclass(slots=True)
class Batch:
    """An empty batch is ordinary: it means "nothing yet", or only carries reports."""

    payloads: Sequence[bytes] = ()
    origins: Sequence[Origin] = ()
    lines: Sequence[int] = ()
    ordinals: Sequence[int] = ()  # the record's place in its file, from 0

    # These columns are None until a stage has something to put in them.
    numbers: Sequence[int] | None = None  # the record's place in the timeline, from 0
    errors: Sequence[str | None] | None = None  # unreadable records keep their place until they are sliced
    plain: Sequence[bool] | None = None  # the payload is text or binary, not JSON
    fields: Sequence[bytes] | None = None  # JSON from --parse or --codec; reset it along with the payloads
    unmasked: Sequence[bytes] | None = None  # the documents before --mask, for --where alone
    times: Sequence[int] | None = None
    stamp_flags: Sequence[int] | None = None
    subjects: Sequence[bytes | None] | None = None
    headers: Sequence[bytes] | None = None  # as on the wire: b"Name: value\r\n" for each
    parts: Sequence[bytes] | None = None  # the end of the id, where records and messages are not one to one
    resumes: Sequence[int | None] | None = None  # the number to resume at after it; None if there is none
    pauses: Sequence[bool] | None = None  # the run pauses before this message
    faults: Sequence[int] | None = None  # a bit for each kind of deliberate fault
    delays: Sequence[int] | None = None  # nanoseconds to wait after the message is due
    dues: Sequence[int] | None = None  # when a paced message was due, if the run measures latency
    slots: Sequence[int] | None = None  # inside one output: which paced message it came from

    # What left the columns, in timeline order.
    failures: list[Failure] = field(default_factory=list)
    filtered: list[int] = field(default_factory=list)  # numbers
    withheld: Sequence[int] = ()  # slots that an output leaves out on purpose, and that are not counted
    reports: list[FileReport | Note] = field(default_factory=list)  # told once the whole batch is played

    cursor_before: Callable[[int], Cursor] | None = None  # the cursor just before a number of this batch
    cursor_after: Callable[[], Cursor] | None = None  # the cursor after it; None where a run cannot resume
    checkpoint_first: bool = False  # `cursor_after` must be on disk before anything later is sent
    turn: Turn | None = None  # on an empty batch; it must be on disk before any later message is sent
    pass_index: int = 0
    seq_offset: int = 0  # added to a number, it gives the record's place over all passes
    disk_bytes: int = 0  # how much of the archive it accounts for
    _measured: tuple[Sequence[bytes] | None, list[int], int] = field(default=_UNMEASURED, compare=False)

    def __len__(self) -> int:
        return len(self.payloads)

    @property
    def lasting_numbers(self) -> Sequence[int]:
        """For ids and shards: each record's number in its file or stream, the same in every run."""
        return self.lines if self.origins and self.origins[0].sequences is not None else self.ordinals

    @property
    def documents(self) -> Sequence[bytes]:
        """Where to look for a record's fields: what --parse or --codec made of it, or else its payload."""
        return self.payloads if self.fields is None else self.fields

    @property
    def failed_files(self) -> list[FileReport]:
        return [report for report in self.reports if isinstance(report, FileReport) and report.error]

    def is_json(self, index: int) -> bool:
        """Whether `documents[index]` is JSON."""
        return self.fields is not None or self.plain is None or not self.plain[index]

    def with_documents(self, documents: Sequence[bytes]) -> Batch:
        """Write changed fields back in each record's own form. Where that fails, its bytes are dropped."""
        if self.fields is None:
            return replace(self, payloads=documents)
        payloads, errors = list(self.payloads), {}
        for index, (old, new, origin) in enumerate(zip(self.fields, documents, self.origins, strict=True)):
            try:
                if new != old and origin.decoder is not None:
                    payloads[index] = origin.decoder.encode(payloads[index], new)
            except ValueError as error:
                payloads[index], errors[index] = b"", str(error)
        return replace(self, payloads=payloads, fields=documents).without(errors)

    @property
    def sizes(self) -> list[int]:
        return self._measure()[1]

    @property
    def size(self) -> int:
        """The bytes of all its payloads."""
        return self._measure()[2]

    def _measure(self) -> tuple[object, list[int], int]:
        """Only once, unless `payloads` is replaced."""
        payloads = self.payloads
        if self._measured[0] is not payloads:
            sizes = list(map(len, buffers(payloads)))
            self._measured = (payloads, sizes, sum(sizes))
        return self._measured

    def number(self, index: int) -> int:
        return index if self.numbers is None else self.numbers[index]

    def seqs(self) -> Iterable[int]:
        """Each record's place over all passes, from 1."""
        return map((self.seq_offset + 1).__add__, self.numbers or range(len(self)))

    def header_fields(self, index: int) -> list[tuple[str, str]]:
        lines = (
            self.headers[index].decode(errors="surrogateescape").split("\r\n")[:-1] if self.headers else ()
        )
        return [(name, value.removeprefix(" ")) for name, _, value in (line.partition(":") for line in lines)]

    def time(self, index: int) -> int | None:
        return None if self.times is None or self.times[index] == NO_TIME else self.times[index]

    def latest_times(self, before: int) -> Sequence[int]:
        """For each row, the latest time so far, counting from `before`."""
        return latest_so_far(self.times or [before] * len(self), before)

    def _with_columns(self, change: Callable[[Any], Any]) -> Batch:
        changed = replace(self, _measured=_UNMEASURED)
        for name in _COLUMNS:
            if (column := getattr(self, name)) is not None:
                setattr(changed, name, change(column))
        return changed

    def __getitem__(self, rows: slice) -> Batch:
        """These rows of every column. All else stays as it is."""
        part = self._with_columns(itemgetter(rows))
        if self._measured[0] is self.payloads:
            part._measured = (part.payloads, sizes := self._measured[1][rows], sum(sizes))
        return part

    def pick(self, indexes: Sequence[int]) -> Batch:
        """These rows of every column. Once rows are numbered they must ascend, or cursors would be wrong."""
        if len(indexes) < 2:
            return self[indexes[0] : indexes[0] + 1] if indexes else self[:0]
        picker = itemgetter(*indexes)

        def picked_from(rows: Sequence[Any]) -> list[Any]:
            if isinstance(rows, Views):  # copied, so that a few rows do not hold on to their whole block
                return list(Views(list(picker(rows.buffers))))
            return list(picker(rows if isinstance(rows, list | range) else list(rows)))

        return self._with_columns(picked_from)

    def without(self, errors: Mapping[int, str], *, unread: bool = False) -> Batch:
        """Move these rows to `failures`. `unread` ones still have the form that they had in the file."""
        if not errors:
            return self
        rows = sorted(errors)
        kept = without_rows(range(len(self)), rows)
        rest = self._with_columns(
            lambda column: (
                without_rows(column, rows)
                if isinstance(column, list | Views) or column is self.payloads
                else Picked(column, kept)  # such as line numbers, which are seldom looked at
            )
        )
        failed = (self.failure(index, errors[index], unread=unread) for index in rows)
        rest.failures = sorted(chain(self.failures, failed), key=_NUMBER)
        return rest

    def readable(self) -> Batch:
        """Move the records that could not be read to `failures`."""
        if (errors := self.errors) is None:
            return self
        unread = {index: errors[index] or "" for index in compress(range(len(errors)), errors)}
        return replace(self, errors=None).without(unread, unread=True)

    def keeping(self, wanted: Sequence[object]) -> Batch:
        """Count the rows that are not wanted as filtered."""
        if all(wanted):
            return self
        kept = self.pick(list(compress(range(len(self)), wanted)))
        dropped = compress(self.numbers or range(len(self)), map(not_, wanted))
        kept.filtered = sorted(chain(self.filtered, dropped))
        return kept

    def repeated(self, rows: list[int]) -> Batch:
        """`rows` ascend, with repeats. Each repeat gets an id of its own, and only the last a cursor."""

        def part(index: int) -> bytes:
            row, first = rows[index], bisect_left(rows, rows[index])
            own = b".%d" % (index - first) if rows[first + 1 : first + 2] == [row] else b""
            return own if self.parts is None else self.parts[row] + own

        def resume(index: int) -> int | None:
            return None if rows[index + 1 : index + 2] == [rows[index]] else self._resume(rows[index])

        many = self.rearranged(rows)
        many.parts, many.resumes = Computed(part, range(len(rows))), Computed(resume, range(len(rows)))
        return many

    def reordered(self, order: Sequence[int]) -> Batch:
        """Every row once, in this order. A cursor comes only where no row is still out of its place."""
        furthest = cache(lambda: list(accumulate(order, max)))
        moved = self.rearranged(order)
        moved.resumes = Computed(
            lambda row: self._resume(row) if furthest()[row] == row else None, range(len(order))
        )
        return moved

    def rearranged(self, rows: Sequence[int]) -> Batch:
        """As `pick`, but only the payloads are copied now: most of the other values are never looked at."""
        return self._with_payloads(picked(buffers(self.payloads), rows), rows)

    def selected(self, wanted: bytes, rows: Sequence[int]) -> Batch:
        """As `rearranged`, and quicker, for the `rows` at which `wanted` is not 0."""
        changed = self._with_payloads(list(compress(buffers(self.payloads), wanted)), rows)
        changed._measured = (changed.payloads, sizes := list(compress(self.sizes, wanted)), sum(sizes))
        return changed

    def _with_payloads(self, payloads: list[bytes], rows: Sequence[int]) -> Batch:
        changed = self._with_columns(lambda column: Picked(column, rows))
        changed.payloads = Views(payloads) if isinstance(self.payloads, Views) else payloads
        return changed

    def _resume(self, index: int) -> int | None:
        return self.number(index) + 1 if self.resumes is None else self.resumes[index]

    def with_rows_of(self, other: Batch) -> Batch:
        """The columns of `other`, with the failures, reports and cursors of this batch."""
        columns = {name: getattr(other, name) for name in _COLUMNS}
        return replace(self, **columns)

    def for_one_output(self) -> Batch:
        """Each message in its slot, and nothing failed or filtered by that output yet."""
        return replace(self, slots=range(len(self)), failures=[], filtered=[])

    def failure(self, index: int, error: str, *, unread: bool = False) -> Failure:
        origin, payload = self.origins[index], self.payloads[index]
        subject = None if self.subjects is None or unread else self.subjects[index]
        if unread:
            format = origin.format
        elif subject is not None or b"\n" in payload:
            format = "message"
        else:
            format = "text" if self.plain is not None and self.plain[index] else "jsonl"
        return Failure(
            file=origin.name,
            line=self.lines[index],
            error=error,
            data=payload,
            format=format,
            prologue=origin.prologue if unread else b"",
            subject=subject,
            headers=b"" if subject is None or self.headers is None else self.headers[index],
            number=self.number(index),
            slot=index if self.slots is None else self.slots[index],
            time=self.time(index),
        )

    def cut(self, start: int, stop: int) -> Batch:
        """Rows `start` to `stop`, with the failures, reports and cursor that belong with them.

        Consecutive cuts share out everything, and the one that reaches the end takes what is left.
        """
        size = len(self)
        if start == 0 and stop >= size:
            return self
        piece = self[start:stop]
        low = self._boundary(start) if start else 0
        piece.disk_bytes = self.disk_bytes * min(stop, size) // size - self.disk_bytes * start // size
        if stop >= size:
            return piece.between(low, None)
        piece = piece.between(low, self._boundary(stop))
        if self.resumes is not None and self.resumes[stop - 1] is None:
            piece.cursor_after = None
        return piece

    def _boundary(self, stop: int) -> int:
        """The number that a run would resume at, if only the rows before `stop` were sent."""
        resumes = map(self._resume, reversed(range(stop)))
        return next((number for number in resumes if number is not None), 0)

    def between(self, low: int, high: int | None) -> Batch:
        """Keep the failed and filtered records numbered `low` up to `high`, and end the batch at `high`."""

        def within(items: list[Any], key: Callable[[Any], int] | None = None) -> list[Any]:
            end = None if high is None else bisect_left(items, high, key=key)
            return items[bisect_left(items, low, key=key) : end]

        part = replace(self, failures=within(self.failures, _NUMBER), filtered=within(self.filtered))
        if high is not None:
            part.reports, part.checkpoint_first = [], False
            part.cursor_after = None if self.cursor_before is None else partial(self.cursor_before, high)
        return part

    @staticmethod
    def join(batches: Sequence[Batch]) -> Batch:
        """The columns of `batches`, of one pass end to end, without their failures, reports or cursors."""
        joined = (
            Batch(pass_index=batches[0].pass_index, seq_offset=batches[0].seq_offset) if batches else Batch()
        )
        for name, filler in _COLUMNS.items():
            columns = list(map(attrgetter(name), batches))
            if any(map(is_not, columns, repeat(None))):
                filled: Iterable[Iterable[Any]] = (
                    repeat(filler, len(batch)) if column is None else column
                    for batch, column in zip(batches, columns, strict=True)
                )
                setattr(joined, name, list(chain.from_iterable(filled)))
        return joined

    @staticmethod
    def merged(
        pieces: Sequence[tuple[Batch, slice]], order: Sequence[int], times: Sequence[int] | None
    ) -> Batch:
        """These rows of each batch, end to end and then taken in `order`. Only the columns are kept.

        `times` saves work, if the caller has that column in the new order already.
        """
        merged = Batch(times=times)
        for name, filler in _COLUMNS.items():
            columns = [getattr(batch, name) for batch, _ in pieces]
            if any(column is not None for column in columns) and not getattr(merged, name):
                joined = Joined(
                    [filler] * (rows.stop - rows.start) if column is None else buffers(column)[rows]
                    for column, (_, rows) in zip(columns, pieces, strict=True)
                )
                if name == "payloads":
                    merged.payloads = Views(picked(joined, order))
                else:
                    setattr(merged, name, (Picked if name in _SELDOM_READ else picked)(joined, order))
        return merged
