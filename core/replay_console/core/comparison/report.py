"""What a comparison found, as counts and as text that reads like a test's failure."""

from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from replay_console.core.system.units import counted

Kind = Literal["changed", "missing", "extra", "reordered"]

_LONGEST_SHOWN = 200  # characters of a value or a message
_MOST_FIELDS_SHOWN = 10


class FieldDifference(Struct, frozen=True):
    """The values are JSON text, or None where the field is absent. Plain text has no field name."""

    field: str
    expected: str | None
    actual: str | None

    def __str__(self) -> str:
        expected, actual = self.expected or "nothing", self.actual or "nothing"
        unequal = (at for at, (one, other) in enumerate(zip(expected, actual, strict=False)) if one != other)
        first = next(unequal, min(len(expected), len(actual)))
        start = first - _LONGEST_SHOWN // 4 if first > _LONGEST_SHOWN // 2 else 0
        return (
            f"{self.field or 'the message'}: expected {_cut(expected, start)}, actual {_cut(actual, start)}"
        )


class Place(Struct, frozen=True, omit_defaults=True):
    """A message, and where it stands."""

    n: int  # from 1
    file: str
    line: int
    subject: str | None
    record: str
    fields: str | None = None  # as JSON, where --parse or --codec gave the record fields

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


class Difference(Struct, frozen=True, omit_defaults=True):
    kind: Kind
    key: str | None = None  # such as `order_id=17`
    expected: Place | None = None
    actual: Place | None = None
    fields: list[FieldDifference] = []
    repeats: Place | None = None  # the message of which an extra one is a duplicate

    def lines(self) -> Iterator[str]:
        sides = (("expected", self.expected), ("actual", self.actual))
        places = ", ".join(f"{side} {place}" for side, place in sides if place)
        duplicate = f", a duplicate of {self.repeats}" if self.repeats else ""
        yield f"{self.kind}{f' {_cut(self.key)}' if self.key else ''} ({places}{duplicate})"
        yield from (f"  {field}" for field in self.fields[:_MOST_FIELDS_SHOWN])
        if (more := len(self.fields) - _MOST_FIELDS_SHOWN) > 0:
            yield f"  and {counted(more, 'more field')}"
        if not self.fields and (place := self.expected or self.actual):
            yield f"  {f'[{place.subject}] ' if place.subject else ''}{_cut(place.record)}"


class Comparison(Struct, kw_only=True):
    """docs/comparing.md defines each count."""

    same: int = 0
    changed: int = 0
    missing: int = 0
    extra: int = 0
    reordered: int = 0
    fields: dict[str, int] = {}  # in how many of the `examined` changed messages each field differs
    examined: int = 0
    differences: list[Difference] = []  # the first of each kind
    ignored: list[str] = []
    unreadable: int = 0  # records and files
    problems: list[str] = []  # the first of those
    notes: list[str] = []
    exit_code: int = 0

    @property
    def count(self) -> int:
        """Of all the differences."""
        return self.changed + self.missing + self.extra + self.reordered

    @property
    def agrees(self) -> bool:
        return not (self.count or self.unreadable)

    @property
    def headline(self) -> str:
        if self.agrees:
            return f"The messages agree: {self.same:,} same."
        names = ("same", "changed", "missing", "extra", "reordered", *["unreadable"] * bool(self.unreadable))
        return f"The messages differ: {', '.join(f'{getattr(self, name):,} {name}' for name in names)}."

    def __str__(self) -> str:
        lines = [self.headline]
        if self.ignored:
            lines.append(f"Ignored: {', '.join(self.ignored)}")
        if self.fields:
            among = f" in the first {self.examined:,} changed" if self.examined < self.changed else ""
            commonest = list(self.fields.items())[:_MOST_FIELDS_SHOWN]
            lines.append(f"Fields that differ{among}: {', '.join(f'{f} ({n:,})' for f, n in commonest)}")
        lines += self.notes + self.problems
        for difference in self.differences:
            lines += ["", *difference.lines()]
        if more := self.count - len(self.differences):
            lines += ["", f"and {counted(more, 'more difference')}"]
        return "\n".join(lines)


def _cut(text: str, start: int = 0) -> str:
    shown = text[start : start + _LONGEST_SHOWN].replace("\n", "\\n")
    return "…" * bool(start) + shown + "…" * (len(text) > start + _LONGEST_SHOWN)
