"""What to look for, and which records of a batch have it."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate, compress, count, repeat
from operator import add
from typing import Any

import stringzilla
from msgspec import Struct

from replay_console.core.batch import Batch
from replay_console.core.batch.json_lines import CheckedLines
from replay_console.core.batch.views import UnparsedLines, buffers, picked
from replay_console.core.errors import JobError
from replay_console.core.events import Failure

_LOWER_CASE = bytes(range(256)).lower()
_WHOLE_RECORD_ANCHOR = re.compile(r"\\[AzC]|\(\?\w*-")  # these mean something else in a block of lines


class Query(Struct, frozen=True, kw_only=True):
    """The conditions that are given must all hold."""

    text: str | None = None
    regex: str | None = None
    where: str | None = None
    ignore_case: bool = False


class Matcher:
    def __init__(self, query: Query) -> None:
        """Raises JobError."""
        given = {"text": query.text, "regex": query.regex}
        self.patterns = [
            Pattern(text, field, query.ignore_case) for field, text in given.items() if text is not None
        ]
        self.where = None
        if query.where is not None:
            from replay_console.core.stages.rewrite import Rewrite

            self.where = Rewrite(query.where, None)
        elif not self.patterns:
            raise JobError("say what to find, with --text, --regex or --where", "text")

    def rows(self, batch: Batch) -> tuple[Sequence[int], list[Failure]]:
        """The indexes of the matching records, and the records on which `where` could not be tested."""
        payloads = batch.payloads
        rows = payloads.matching if isinstance(payloads, UnparsedLines) else self._with_patterns(payloads)
        if self.where is None or not rows:
            return rows, []
        tested = replace(batch, slots=range(len(batch)), failures=[])
        kept = self.where.one((tested if len(rows) == len(batch) else tested.pick(rows)).readable())
        return kept.slots or (), kept.failures

    def skips_parsing(self, lines: UnparsedLines) -> bool:
        """Searches the lines. Only `where` needs them parsed, and only if the patterns leave some."""
        lines.matching = self._with_patterns(lines)
        return self.where is None or not lines.matching

    def _with_patterns(self, payloads: Sequence[bytes]) -> Sequence[int]:
        rows = self.patterns[0].rows(payloads) if self.patterns else range(len(payloads))
        for pattern in self.patterns[1:]:
            rows = [rows[at] for at in pattern.rows(picked(payloads, rows))]
        return rows


class Pattern:
    """A text or a regular expression. RE2 runs the latter, in a time that grows only with the text."""

    def __init__(self, pattern: str, field: str, ignore_case: bool) -> None:
        if not pattern:
            raise JobError(f"--{field} is empty", field)
        source = pattern.encode(errors="surrogateescape")
        self._in_record: Callable[[bytes], object]
        self._in_lines: Callable[[bytes], dict[int, int]]
        if field == "text" and not ignore_case:
            self._in_record = lambda record: stringzilla.contains(record, source)
            self._in_lines = partial(_lines_with_text, source)
        else:
            options = {"literal": field == "text", "case_sensitive": not ignore_case}
            self._in_record = _compiled(source, field, **options).search
            by_line = source if field == "text" else b"(?m)" + source
            self._in_lines = partial(_lines_with_match, _compiled(by_line, field, never_nl=True, **options))
            if field == "text" and source.isascii():
                self._in_lines = partial(_lines_in_any_case, source.lower(), self._in_lines)
        self._suits_lines = not ("\n" in pattern if field == "text" else _WHOLE_RECORD_ANCHOR.search(pattern))

    def rows(self, payloads: Sequence[bytes]) -> list[int]:
        if not self._suits_lines or (lines := _as_lines(payloads)) is None:
            return list(compress(range(len(payloads)), map(self._in_record, payloads)))
        offsets = self._in_lines(lines)
        if isinstance(payloads, UnparsedLines):
            payloads.note_offsets(offsets)
        return list(offsets)


def _lines_with_text(text: bytes, lines: bytes) -> dict[int, int]:
    """The index of each line that holds the text, and the offset of a match in it."""
    before_each = stringzilla.split(lines, text)[:-1]
    rows = accumulate(map(stringzilla.count, before_each, repeat(b"\n")))
    offsets = map(add, accumulate(map(len, before_each)), count(0, len(text)))
    return dict(zip(rows, offsets, strict=True))


def _lines_in_any_case(
    text: bytes, otherwise: Callable[[bytes], dict[int, int]], lines: bytes
) -> dict[int, int]:
    """In ASCII, lowering the letters and then searching takes a fraction of RE2's time."""
    if not lines.isascii():
        return otherwise(lines)
    return _lines_with_text(text, stringzilla.translate(lines, _LOWER_CASE))


def _lines_with_match(pattern: Any, lines: bytes) -> dict[int, int]:
    """The same for a regular expression."""
    offsets = {}
    row = start = 0
    while start < len(lines) and (match := pattern.search(lines, start, len(lines) - 1)):
        row += stringzilla.count(lines, b"\n", start, match.start())
        offsets[row] = match.start()
        row, start = row + 1, lines.index(b"\n", match.end()) + 1
    return offsets


def _as_lines(payloads: Sequence[bytes]) -> bytes | None:
    """The records, each followed by LF; None if one of them has several lines."""
    if isinstance(payloads, CheckedLines | UnparsedLines) and b"\r" not in payloads.lines:
        return payloads.lines
    lines = b"\n".join([*buffers(payloads), b""])
    return lines if stringzilla.count(lines, b"\n") == len(payloads) else None


def _compiled(pattern: bytes, field: str, **settings: bool) -> Any:
    import re2

    options = re2.Options()
    for name, value in {"log_errors": False, "never_capture": True, **settings}.items():
        setattr(options, name, value)
    try:
        return re2.compile(pattern, options)
    except re2.error as error:
        cause = error.args[0].decode(errors="replace")
        advice = " (RE2 has no lookaround and no back references)" * (field == "regex")
        raise JobError(f"--{field} cannot be used: {cause}{advice}", field) from None
