"""Templates such as `events.{type|other}.{@stem}`, filled in for a whole batch at a time."""

import json
import os
import re
import string
from collections.abc import Callable
from functools import lru_cache
from operator import attrgetter
from pathlib import PurePath
from typing import NamedTuple, cast

from replay_console.core.archive.suffixes import COMPRESSED
from replay_console.core.batch import Batch
from replay_console.core.batch.fields import Field
from replay_console.core.errors import JobError

_PIECES = re.compile(r"\{\{|\}\}|\{([^{}]*)\}|[{}]|[^{}]+")
_HARMLESS = string.ascii_letters + string.digits + "_-"  # no rule escapes these
_CACHED_VALUES = 4096
_LONGEST_CACHED = 256
_SUFFIXES = re.compile(rf"(?<=.)(\.[^.]*)?(\.\d+)?{COMPRESSED}?$")
_FILE_PARTS: dict[str, Callable[[str], str]] = {
    "@stem": lambda file: _SUFFIXES.sub("", PurePath(file).name, count=1),
    "@dir": lambda file: PurePath(os.path.abspath(file)).parent.name,
}
BUILT_IN_NAMES = (*_FILE_PARTS, "@n", "@seq", "@pass")


class Escaping(NamedTuple):
    """How a value is kept from changing the meaning of the text around it."""

    unsafe: str  # a regular expression; what it matches becomes %XX, as does all that cannot be printed
    empty: bytes = b""  # what stands for the empty string
    separator: str | None = None  # two placeholders without it between them need a delimiter


class Template:
    def __init__(self, text: str, escaping: Escaping, field: str) -> None:
        """`field` is the option to blame. Raises JobError."""
        self.literals, names = _parsed(text, field)
        self._pattern = b"%b".join(os.fsencode(literal).replace(b"%", b"%%") for literal in self.literals)
        self._placeholders = [
            _Placeholder(name, escaping, self._delimiter(at, escaping), field)
            for at, name in enumerate(names)
        ]

    def _delimiter(self, at: int, escaping: Escaping) -> str:
        """In `{a}-{b}`, a value of `a` must escape its dashes."""
        after, is_last = self.literals[at + 1], at + 2 == len(self.literals)
        if is_last or escaping.separator is None or escaping.separator in after:
            return ""
        return next((mark for mark in after if not mark.isalnum()), "")

    def render(self, batch: Batch) -> tuple[list[bytes], dict[int, str]]:
        """A text for each row, and by index the rows that cannot fill it in."""
        errors: dict[int, str] = {}
        if not (self._placeholders and batch):
            return [os.fsencode(self.literals[0])] * len(batch), errors
        columns = [placeholder.column(batch, errors) for placeholder in self._placeholders]
        if len(columns) > 1:
            return list(map(self._pattern.__mod__, zip(*columns, strict=True))), errors
        before, after = map(os.fsencode, self.literals)  # faster than formatting each row
        return (before + (after + b"\0" + before).join(columns[0]) + after).split(b"\0"), errors


def at_fields(text: str) -> list[str]:
    """The placeholders that look built in but are not, and have no default."""
    names = ((piece[1] or "").strip() for piece in _PIECES.finditer(text))
    return [name for name in names if name.startswith("@") and "|" not in name and name not in BUILT_IN_NAMES]


def _parsed(text: str, field: str) -> tuple[list[str], list[str]]:
    """The literal texts, and what stands in the braces between them."""
    if "\0" in text:
        raise JobError(f"{text!r} holds a NUL character", field)
    literals, names = [""], []
    for piece in _PIECES.finditer(text):
        if piece[1] is not None:
            names.append(piece[1])
            literals.append("")
        elif piece[0] in ("{", "}"):
            raise JobError(f"{text!r} has an unmatched {piece[0]}; double it for a literal one", field)
        else:
            literals[-1] += piece[0][0] if piece[0] in ("{{", "}}") else piece[0]
    return literals, names


class _Placeholder:
    def __init__(self, text: str, escaping: Escaping, delimiter: str, field: str) -> None:
        name, has_default, default = text.partition("|")
        self._name = name.strip()
        if not self._name or not self._name.isprintable():
            raise JobError(f"{{{text}}} names no field; write it like {{type}} or {{type|other}}", field)
        self._field = Field(self._name)
        self._empty = escaping.empty
        self._unsafe = re.compile("|".join(filter(None, [escaping.unsafe, re.escape(delimiter)])))
        self._harmless = _HARMLESS.replace(delimiter, "").encode() + b'"\0'
        self._default = self._escaped(default) if has_default else None
        self._cached = lru_cache(_CACHED_VALUES)(self._from_json)

    def column(self, batch: Batch, errors: dict[int, str]) -> list[bytes]:
        if self._name == "@n":
            return [b"%d" % (number + 1) for number in batch.numbers or range(len(batch))]
        if self._name == "@seq":
            return [b"%d" % seq for seq in batch.seqs()]
        if self._name == "@pass":
            return [b"%d" % (batch.pass_index + 1)] * len(batch)
        if part_of := _FILE_PARTS.get(self._name):
            files = list(map(attrgetter("name"), batch.origins))
            return list(map({file: self._escaped(part_of(file)) for file in set(files)}.__getitem__, files))
        joined = self._field.joined(batch.documents)
        if not joined.translate(None, self._harmless) and b"null" not in joined:
            bare = joined.translate(None, b'"').split(b"\0")
            if all(bare):
                return bare
        return self._one_by_one(joined.split(b"\0"), errors)

    def _one_by_one(self, values: list[bytes], errors: dict[int, str]) -> list[bytes]:
        convert = self._cached if max(map(len, values)) <= _LONGEST_CACHED else self._from_json
        texts = list(map(convert, values))
        if None not in texts:
            return cast("list[bytes]", texts)
        for index, text in enumerate(texts):
            if text is None:
                errors.setdefault(index, self._why_unusable(values[index]))
        return [text or b"" for text in texts]

    def _from_json(self, value: bytes) -> bytes | None:
        if value in (b"", b"null"):
            return self._default
        if value.startswith((b"{", b"[")):
            return None
        text = value.decode(errors="surrogateescape")
        if text[0] == '"':
            text = json.loads(text) if "\\" in text else text[1:-1]
        return self._escaped(text)

    def _why_unusable(self, value: bytes) -> str:
        if value.startswith((b"{", b"[")):
            return f"field {self._name!r} holds several values; name one of them, as in {{{self._name}.KEY}}"
        state = "null" if value else "missing"
        return f"field {self._name!r} is {state}; give a default, as in {{{self._name}|none}}"

    def _escaped(self, text: str) -> bytes:
        text = self._unsafe.sub(lambda match: _percent(match[0]), text)
        if not text.isprintable():
            text = "".join(char if char.isprintable() else _percent(char) for char in text)
        return text.encode() or self._empty


@lru_cache(_CACHED_VALUES)
def _percent(text: str) -> str:
    return "".join(f"%{byte:02X}" for byte in text.encode(errors="surrogatepass"))
