"""What to look for, and which records of a batch have it."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, compress, islice, repeat
from operator import contains
from typing import Any

from msgspec import Struct

from replay_console.core.batch import Batch
from replay_console.core.batch.views import UnparsedLines, Views, buffers
from replay_console.core.errors import JobError
from replay_console.core.events import Failure
from replay_console.core.readers.base import count_of

_WHOLE_RECORD_ANCHOR = re.compile(r"\\[AzC]|\(\?\w*-")  # these mean something else in a block of lines
_MANY_MATCHES = 10  # in one block; from here on, splitting it at the text is quicker than a call for each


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
            rows = [rows[at] for at in pattern.rows([payloads[row] for row in rows])]
        return rows


class Pattern:
    """A text or a regular expression. RE2 runs it, in a time that grows only with the text's length."""

    def __init__(self, pattern: str, field: str, ignore_case: bool) -> None:
        if not pattern:
            raise JobError(f"--{field} is empty", field)
        source = pattern.encode(errors="surrogateescape")
        self._literal = source if field == "text" and not ignore_case else None
        options = {"literal": field == "text", "case_sensitive": not ignore_case}
        self._in_record = _compiled(source, field, **options)
        self._in_lines = None
        if field == "text":
            self._in_lines = None if "\n" in pattern else self._in_record
        elif not _WHOLE_RECORD_ANCHOR.search(pattern):
            self._in_lines = _compiled(b"(?m)" + source, field, never_nl=True, **options)

    def rows(self, payloads: Sequence[bytes]) -> list[int]:
        lines = None if self._in_lines is None else _as_lines(payloads)
        if lines is None or self._in_lines is None:
            found = (
                map(contains, payloads, repeat(self._literal))
                if self._literal
                else map(self._in_record.search, payloads)
            )
            return list(compress(range(len(payloads)), found))
        rows: list[int] = []
        row = start = 0
        while start < len(lines) and (match := self._in_lines.search(lines, start, len(lines) - 1)):
            if self._literal and len(rows) >= _MANY_MATCHES:
                before_each = lines[start:].split(self._literal)[:-1]
                counts = accumulate(map(count_of, repeat(b"\n"), before_each), initial=row)
                return rows + list(dict.fromkeys(islice(counts, 1, None)))
            row += count_of(b"\n", lines[start : match.start()])
            if isinstance(payloads, UnparsedLines):
                payloads.note_start(row, lines.rfind(b"\n", 0, match.start()) + 1)
            rows.append(row)
            row, start = row + 1, lines.index(b"\n", match.end()) + 1
        return rows


def _as_lines(payloads: Sequence[bytes]) -> bytes | None:
    """The records, each followed by LF; None if one of them has several lines."""
    if isinstance(payloads, Views | UnparsedLines) and payloads.lines and b"\r" not in payloads.lines:
        return payloads.lines
    lines = b"\n".join([*buffers(payloads), b""])
    return lines if count_of(b"\n", lines) == len(payloads) else None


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
