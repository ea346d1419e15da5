"""Follows a path into a streamed JSON document, and takes the values that it leads to."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

from replay_console.core.archive.encoding import not_utf8
from replay_console.core.archive.stream import Stream
from replay_console.core.cursor import Mark
from replay_console.core.errors import ArchiveError
from replay_console.core.readers.base import LOST_DATA, Records, too_long
from replay_console.core.readers.json.runs import Run, RunCutter
from replay_console.core.readers.json.scanner import Reading, Scanner, Value
from replay_console.core.readers.json.syntax import fault_in

_CLOSERS = {b"[": "]", b"{": "}"}
_SMALLEST_BATCH = 1000  # records; shorter runs are joined


class Step(NamedTuple):
    """Which children of an array or object the path goes on to."""

    indexes: range = range(2**62)
    key: str | bool = True  # one, all or none


@dataclass(slots=True)
class _Container:
    closer: str
    count: int = 0  # children passed so far
    needs_comma: bool = False


class Walk:
    """With no `steps`, the records are the elements of top-level arrays, and all other top-level values."""

    def __init__(
        self, stream: Stream, start: Mark, limit: int, steps: Sequence[Step] | None, hint: str
    ) -> None:
        self._scanner = Scanner(stream, start.line, limit)
        self._runs = RunCutter(self._scanner, limit)
        self._limit = limit
        self._hint = hint  # follows the cause when an array or object is too long
        self._has_path = steps is not None
        self._steps = [Step()] if steps is None else steps
        self._inside = [_Container(*container) for container in start.state or ()]
        self._taken: list[Records] = []
        self._singles: tuple[list[bytes], list[int]] | None = None  # the open end of `_taken`

    def records(self) -> Iterator[Records]:
        try:
            for _ in self._walk():
                yield from self._flush() or [Records()]
        except ArchiveError:
            yield from self._flush()
            raise
        yield from self._flush()

    def _flush(self) -> list[Records]:
        taken, self._taken, self._singles = self._taken, [], None
        if len(taken) < 4 + sum(len(records.payloads) for records in taken) // _SMALLEST_BATCH:
            return taken
        payloads: list[bytes] = []
        errors: dict[int, str] = {}
        for records in taken:
            errors |= {len(payloads) + at: cause for at, cause in records.errors.items()}
            payloads += records.payloads
        lines = list(chain.from_iterable(records.lines for records in taken))
        return [Records(payloads=payloads, lines=lines, errors=errors, end=taken[-1].end)]

    def _walk(self) -> Reading[None]:
        scanner = self._scanner
        while byte := (yield from scanner.next_byte()):
            if has_comma := byte == b",":
                scanner.at += 1
                byte = yield from scanner.next_byte()
            if not byte:
                break
            if not self._inside:
                yield from self._enter(byte, None)
            elif ord(byte) == ord(self._inside[-1].closer):
                scanner.at += 1
                self._inside.pop()
            else:
                yield from self._child(byte, has_comma)
        if self._inside:
            raise self._cut_short()

    def _child(self, byte: bytes, has_comma: bool) -> Reading[None]:
        container, step = self._inside[-1], self._steps[len(self._inside) - 1]
        fault = (
            "not valid JSON: no comma comes before it" if container.needs_comma and not has_comma else None
        )
        if container.closer == "]":
            is_wanted = container.count in step.indexes
            holds_records = len(self._inside) == len(self._steps)
            if holds_records and not fault and self._take_run(container, step.indexes):
                return
        else:
            key = yield from self._key()
            is_wanted = step.key is True or step.key == key
            if not (byte := (yield from self._scanner.next_byte())):
                raise self._cut_short()
        container.count += 1
        container.needs_comma = True
        if is_wanted:
            yield from self._enter(byte, fault)
        else:
            yield from self._skip_value()

    def _enter(self, byte: bytes, fault: str | None) -> Reading[None]:
        """Deal with a value that the path has led to."""
        depth = len(self._inside)
        if depth == len(self._steps) or not (self._has_path or byte == b"["):
            if depth or not self._take_run(None, Step().indexes):
                yield from self._take_one(fault)
        elif byte in _CLOSERS:
            self._inside.append(_Container(_CLOSERS[byte]))
            self._scanner.at += 1
        else:
            yield from self._skip_value()

    def _key(self) -> Reading[str]:
        scanner, line = self._scanner, self._scanner.line
        key = yield from scanner.value()
        if not (byte := (yield from scanner.next_byte())):
            raise self._cut_short()
        if byte != b":" or not key.data.startswith(b'"') or self._fault_in(key):
            near = key.data[:30].decode(errors="replace")
            cause = not_utf8(key.data) or f"not valid JSON: a key and a colon are expected at {near!r}"
            raise ArchiveError(cause, line)
        scanner.at += 1
        name: str = json.loads(key.data)
        return name

    def _take_run(self, array: _Container | None, indexes: range) -> bool:
        if (run := self._runs.take(in_array=array is not None)) is None:
            return False
        count, passed = len(run.values), array.count if array else 0
        ahead = indexes[max(-((indexes.start - passed) // indexes.step), 0) :]
        wanted = range(ahead.start - passed, min(ahead.stop - passed, count), ahead.step)
        errors = _faults(run, wanted)
        if array is not None:
            array.count, array.needs_comma = passed + count, count - 1 not in errors
        self._taken.append(_wanted(run, wanted, errors, self._mark()))
        self._singles = None
        return True

    def _take_one(self, fault: str | None) -> Reading[None]:
        line = self._scanner.line
        value = yield from self._value()
        self._add(value, line, self._fault_in(value) or fault)

    def _skip_value(self) -> Reading[None]:
        """A broken value may contain records, so it is reported even though it is not selected."""
        line = self._scanner.line
        value = yield from self._value()
        if value.is_whole and (fault := fault_in(value.data)):
            self._add(value, line, fault)

    def _value(self) -> Reading[Value]:
        line = self._scanner.line
        value = yield from self._scanner.value()
        if value.is_cut and self._inside:
            raise ArchiveError(
                "the value that starts here never ends: the file is cut short or damaged", line
            )
        return value

    def _add(self, value: Value, line: int, fault: str | None) -> None:
        if self._singles is None:
            self._singles = [], []
            self._taken.append(Records(payloads=self._singles[0], lines=self._singles[1]))
        records, (payloads, lines) = self._taken[-1], self._singles
        if fault:
            records.errors[len(payloads)] = fault
            if self._inside:
                self._inside[-1].needs_comma = False  # the comma may be part of the damage
        payloads.append(value.data if value.is_whole else b"")
        lines.append(line)
        records.end = self._mark()

    def _fault_in(self, value: Value) -> str | None:
        if value.data.startswith(b"\0"):
            return LOST_DATA
        if value.is_whole:
            return not_utf8(value.data) or fault_in(value.data)
        return too_long(value.data, self._limit) + (self._hint if value.data[:1] in _CLOSERS else "")

    def _mark(self) -> Mark:
        state = [[inside.closer, inside.count, inside.needs_comma] for inside in self._inside]
        return Mark(self._scanner.offset, self._scanner.line, state or None)

    def _cut_short(self) -> ArchiveError:
        closer = self._inside[-1].closer
        return ArchiveError(f"the file is cut short: its closing {closer} is missing", self._scanner.line)


def _faults(run: Run, wanted: range) -> dict[int, str]:
    """By index. A value that is not wanted fails only if it is broken, as in `Walk._skip_value`."""
    faults = {
        at: (not_utf8(run.values[at]) if at in wanted else None) or fault_in(run.values[at])
        for at in run.maybe_bad
    }
    return {at: fault for at, fault in faults.items() if fault}


def _wanted(run: Run, wanted: range, errors: dict[int, str], end: Mark) -> Records:
    """The wanted values, and the bad ones among the others."""
    if len(wanted) == len(run.values):
        return Records(payloads=run.values, lines=run.lines, errors=errors, end=end)
    if not errors:
        cut = slice(wanted.start, wanted.stop, wanted.step) if wanted else slice(0)
        return Records(payloads=run.values[cut], lines=run.lines[cut], end=end)
    rows = sorted({*wanted, *errors})
    return Records(
        payloads=[run.values[at] for at in rows],
        lines=[run.lines[at] for at in rows],
        errors={row: errors[at] for row, at in enumerate(rows) if at in errors},
        end=end,
    )
