"""What makes two messages equal, and in which fields two unequal ones differ."""

import os
from collections.abc import Iterable, Sequence
from itertools import repeat
from typing import Any

from replay_console.core.batch import Batch
from replay_console.core.batch.fields import Field
from replay_console.core.batch.views import buffers
from replay_console.core.comparison.report import FieldDifference
from replay_console.core.comparison.values import ABSENT, differences, remove, spell, value_of

SUBJECT = "@subject"
HEADER = "@header."
_SEPARATOR = os.urandom(16)  # between joined payloads; random, so that no payload holds it


class Rules:
    def __init__(
        self, *, key: str | None, ignore: Sequence[str], headers: Sequence[str], has_subjects: bool
    ) -> None:
        self.key = None if key is None else Field(key)
        self._ignored = [
            name.split(".") for name in ignore if name != SUBJECT and not name.startswith(HEADER)
        ]
        self.ignores_fields = bool(self._ignored)
        self._headers = [name for name in headers if HEADER + name not in ignore]
        self._has_subjects = has_subjects and SUBJECT not in ignore
        self._has_envelopes = self._has_subjects or bool(self._headers)

    def are_equal(self, one: Batch, other: Batch) -> bool:
        """Row by row. Bytes are tried first, since decoding is far slower."""
        if self._has_envelopes and list(self._envelopes(one)) != list(self._envelopes(other)):
            return False
        if _SEPARATOR.join(buffers(one.payloads)) == _SEPARATOR.join(buffers(other.payloads)):
            return True
        return self.value_digests(one) == self.value_digests(other)

    def byte_digests(self, batch: Batch) -> Iterable[int]:
        """Equal digests mean equal messages, but equal messages may be spelled differently."""
        if self._has_envelopes:
            return map(hash, zip(batch.payloads, self._envelopes(batch), strict=True))
        return map(hash, batch.payloads)

    def value_digests(self, batch: Batch) -> list[int]:
        """Equal for equal messages, and for no others."""
        contents = [self._content(batch, row) for row in range(len(batch))]
        return list(map(hash, zip(contents, self.keys(batch), self._envelopes(batch), strict=True)))

    def keys(self, batch: Batch) -> list[bytes]:
        """Empty where there is none."""
        if self.key is None:
            return [b""] * len(batch)
        values = map(value_of, buffers(self.key.raw(batch.documents)))
        return [b"" if value is ABSENT else spell(value) for value in values]

    def differences(self, expected: Batch, actual: Batch) -> list[FieldDifference]:
        """Of two messages, each alone in its batch."""
        one, other = self._value(expected, 0), self._value(actual, 0)
        found = []
        if one is not ABSENT and other is not ABSENT:
            found = [
                FieldDifference(".".join(path), _shown(left), _shown(right))
                for path, left, right in differences(one, other)
            ]
        if not found and self._content(expected, 0) != self._content(actual, 0):
            found = [FieldDifference("", _quoted(expected.payloads[0]), _quoted(actual.payloads[0]))]
        names = [SUBJECT] * self._has_subjects + [HEADER + name for name in self._headers]
        parts = zip(names, *self._envelopes(expected), *self._envelopes(actual), strict=True)
        return found + [
            FieldDifference(name, _quoted(left), _quoted(right))
            for name, left, right in parts
            if left != right
        ]

    def _value(self, batch: Batch, row: int) -> Any:
        value = value_of(buffers(batch.documents)[row])
        for path in self._ignored:
            remove(value, path)
        return value

    def _content(self, batch: Batch, row: int) -> bytes:
        # A parsed line may hold text that is in none of its fields, so its bytes decide where they can.
        by_bytes = batch.fields is not None and not self._ignored and batch.fields[row] != batch.payloads[row]
        value = ABSENT if by_bytes else self._value(batch, row)
        return batch.payloads[row] if value is ABSENT else spell(value)

    def _envelopes(self, batch: Batch) -> Iterable[tuple[bytes | None, ...]]:
        """What counts of each message besides its payload: its subject, and the chosen headers."""
        columns = [batch.subjects or [None] * len(batch)] if self._has_subjects else []
        columns += ([_header(batch, row, name) for row in range(len(batch))] for name in self._headers)
        return zip(*columns, strict=True) if columns else repeat((), len(batch))


def _header(batch: Batch, row: int, name: str) -> bytes | None:
    values = [value for found, value in batch.header_fields(row) if found.lower() == name.lower()]
    return "\n".join(values).encode(errors="surrogateescape") if values else None


def _shown(value: Any) -> str | None:
    return None if value is ABSENT else spell(value).decode()


def _quoted(data: bytes | None) -> str | None:
    return None if data is None else spell(data.decode(errors="backslashreplace")).decode()
