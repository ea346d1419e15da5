"""--parse: the fields of a line of text."""

import re
from abc import abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from itertools import repeat
from typing import Any

import msgspec

from replay_console.core.batch.decoder import Decoder
from replay_console.core.errors import JobError
from replay_console.core.system.user_pattern import UserPattern

Fields = dict[str, Any]
Groups = tuple[str | None, ...] | None

_QUOTED = r'[^"\\]*+(?>\\.[^"\\]*+)*+'
_MESSAGE = r"(?P<message>(?s:.*))"  # with --record-start, it has several lines
_PRIORITY = r"<(?P<priority>[0-9]{1,3})>"
_PATTERNS = {
    "clf": [
        r"(?:(?P<vhost>[^ :]++:[0-9]++) )??(?P<host>[^ ]++(?:(?<=,) [^ ]++)*+) "
        # A user has spaces only after an empty ident, or else extra words in front would shift the fields.
        r"(?P<ident>[^ ]++) (?P<user>[^ \[]*+|(?<= - )[^\[]*) \[(?P<time>[^\]]++)\] "
        r'"(?:(?P<method>[A-Z]++) (?P<path>[^ "]++|/(?:[^"\\]|\\.)*?(?= HTTP/[0-9.]++"))'
        rf'(?: (?P<protocol>[^ "]++))?"|(?P<request>{_QUOTED})") '
        r"(?:(?P<status>[0-9]{1,3})|-)(?: (?:(?P<bytes>[0-9]{1,18})|-))?"
        rf'(?: "(?P<referer>{_QUOTED})" "(?P<agent>{_QUOTED})")?(?: (?P<rest>(?s:.*)))?$'
    ],
    "syslog": [
        rf"{_PRIORITY}1 (?P<time>\S++) (?P<host>\S++) (?P<app>\S++) "
        r"(?:-|(?P<pid>\S++)) (?:-|(?P<msgid>\S++)) "
        rf'(?:-|(?P<data>(?:\[(?:[^\]"]|"{_QUOTED}")*+\])++))(?: \ufeff?{_MESSAGE})?$',
        rf"(?:{_PRIORITY})?(?P<time>[A-Z][a-z]{{2}} [ \d]?\d \d\d:\d\d:\d\d(?:\.\d+)?"
        r"|\d{4}-\d\d-\d\dT\S++) "
        rf"(?:(?P<host>\S++)(?<!:) )?(?:(?P<app>[^\s\[:]++)(?:\[(?P<pid>[^\]]*+)\])?: ?)?{_MESSAGE}",
    ],
    "cri": [rf"(?P<time>\d{{4}}-\S++) (?P<stream>stdout|stderr) (?P<tag>[FP]\S*+) ?{_MESSAGE}"],
}
_NO_PLACE = "a changed field has no place in the line"
_NUMBERS = ("status", "bytes", "priority")

_PAIR = re.compile(rf'\s*+([^\s="]++)(?:=("{_QUOTED}"|[^\s"]\S*+|))?(?!\S)')
_GO_ESCAPE = re.compile(r"\\x([0-7][0-9a-f])|\\.")
_NEEDS_QUOTES = re.compile(r'[\s="\\]').search
_encode = msgspec.json.Encoder().encode


@cache
def line_decoder(parse: str) -> Decoder:
    """Raises JobError."""
    return _Logfmt(parse) if parse.lower() == "logfmt" else _Patterns(parse)


class _LineDecoder(Decoder):
    def __init__(self, parse: str) -> None:
        self._parse = parse

    def __reduce__(self) -> tuple[Any, ...]:
        return line_decoder, (self._parse,)

    @abstractmethod
    def fields(self, lines: Sequence[str]) -> list[Any]:
        """A dict or a struct for each line; None for one that does not match."""

    @abstractmethod
    def edits(self, line: str, changed: Fields) -> list[tuple[int, int, str]]:
        """The start, the end and the new text of each changed field."""

    def decode(self, payloads: Sequence[bytes]) -> tuple[Sequence[bytes], dict[int, str]]:
        found = self.fields(list(map(bytes.decode, payloads, repeat("utf-8"), repeat("replace"))))
        name = "--parse" if "(?P<" in self._parse else f"--parse {self._parse}"
        errors = {at: f"the line does not match {name}" for at, fields in enumerate(found) if fields is None}
        return list(map(_encode, found)), errors

    def encode(self, payload: bytes, fields: bytes) -> bytes:
        line = payload.decode(errors="surrogateescape")
        old = msgspec.to_builtins(self.fields([payload.decode(errors="replace")])[0]) or {}
        new = msgspec.json.decode(fields)
        changed = {name: new.get(name) for name in old | new if old.get(name) != new.get(name)}
        pieces, done = [], 0
        for start, stop, text in sorted(self.edits(line, changed), key=lambda edit: (edit[0], -edit[1])):
            if start >= done:  # a field inside another one is replaced along with it
                pieces += [line[done:start], text]
                done = stop
        return "".join([*pieces, line[done:]]).encode(errors="surrogateescape")


class _Patterns(_LineDecoder):
    """The named groups of the first pattern that matches. A group that took no part is left out."""

    def __init__(self, parse: str) -> None:
        super().__init__(parse)
        self._known = [re.compile(pattern) for pattern in _PATTERNS.get(parse.lower(), ())]
        self._given = None if self._known else UserPattern(parse, "parse")
        if self._given and not self._given.compiled.groupindex:
            example = "(?P<level>\\w+) (?P<message>.*)"
            choices = (
                f"clf, syslog, logfmt, cri, or a regular expression with named groups such as '{example}'"
            )
            raise JobError(f"--parse takes {choices}", "parse")

    def fields(self, lines: Sequence[str]) -> list[Any]:
        if self._given:
            return _records(self._given.compiled, self._given.run(_searched, lines))
        found: list[Any] = []
        for pattern in self._known:
            groups = [match and match.groups() for match in map(pattern.match, lines)]
            records = _records(pattern, groups, [name for name in _NUMBERS if name in pattern.groupindex])
            found = [old or new for old, new in zip(found, records, strict=True)] if found else records
        return found

    def edits(self, line: str, changed: Fields) -> list[tuple[int, int, str]]:
        matches = [self._given.compiled.search(line)] if self._given else [p.match(line) for p in self._known]
        match = next(filter(None, matches), None)
        if match is None or None in map(match.groupdict().get, changed):
            raise ValueError(_NO_PLACE)
        return [(*match.span(name), _text(value)) for name, value in changed.items()]


def _searched(pattern: re.Pattern[str], lines: Sequence[str]) -> list[Groups]:
    return [(match := pattern.search(line)) and tuple(match.groupdict().values()) for line in lines]


def _records(pattern: re.Pattern[str], found: list[Groups], numbers: Sequence[str] = ()) -> list[Any]:
    """A struct for each match, since those are built and encoded twice as fast as dicts."""
    kind = _record_type(tuple(pattern.groupindex))
    records = [groups and kind(*groups) for groups in found]
    for name in numbers:
        for record in filter(None, records):
            if text := getattr(record, name):
                setattr(record, name, int(text))
    return records


@cache
def _record_type(names: tuple[str, ...]) -> type[msgspec.Struct]:
    return msgspec.defstruct("Line", [(name, Any, None) for name in names], omit_defaults=True, gc=False)


class _Logfmt(_LineDecoder):
    """`key=value` pairs. Values are strings, and a key alone is true."""

    def fields(self, lines: Sequence[str]) -> list[Any]:
        return [_by_key(_pairs(line)) or None for line in lines]

    def edits(self, line: str, changed: Fields) -> list[tuple[int, int, str]]:
        pairs = [pair for pair in _pairs(line) if pair[1] in changed]
        if len({pair[1] for pair in pairs}) < len(changed):
            raise ValueError(_NO_PLACE)
        texts = {name: _text(value) for name, value in changed.items()}
        return [(pair.end(1), pair.end(), f"={_spelled(texts[pair[1]], pair[2])}") for pair in pairs]


def _pairs(line: str) -> list[re.Match[str]]:
    """Empty unless the whole line is made of them, and it starts with one that has a value."""
    pairs, at = [], 0
    while pair := _PAIR.match(line, at):
        pairs.append(pair)
        at = pair.end()
    return pairs if pairs and pairs[0][2] is not None and not line[at:].strip() else []


def _by_key(pairs: list[re.Match[str]]) -> Fields:
    """Of a repeated key, a last value with no letter or digit would hide the others from a mask."""
    fields = {pair[1]: _value(pair[2]) for pair in pairs}
    if len(fields) < len(pairs):
        fields |= {pair[1]: _value(pair[2]) for pair in pairs if any(map(str.isalnum, pair[2] or ""))}
    return fields


def _value(text: str | None) -> str | bool:
    if text is None:
        return True
    if not text.startswith('"'):
        return text
    with suppress(ValueError):
        return msgspec.json.decode(text, type=str)
    with suppress(ValueError):  # Go writes a control character as \x1b; with other escapes, the text stays
        as_json = _GO_ESCAPE.sub(lambda escape: rf"\u00{escape[1]}" if escape[1] else escape[0], text)
        return msgspec.json.decode(as_json.replace("\t", r"\t"), type=str)
    return text[1:-1]


def _text(value: Any) -> str:
    return "" if value is None else value if isinstance(value, str) else _encode(value).decode()


def _spelled(text: str, old: str | None) -> str:
    return _encode(text).decode() if _NEEDS_QUOTES(text) or (old or "").startswith('"') else text
