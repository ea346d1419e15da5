"""Headers from templates, and what becomes of the headers that a record brings with it."""

import re
from collections.abc import Iterable, Sequence

from replay_console.core.batch import Batch
from replay_console.core.errors import JobError
from replay_console.core.routing.template import Escaping, Template

# Server 2.9 acts on these wherever it finds them: at the end of another header's name, or in a value.
_FOUND_ANYWHERE = r"(?:Rollup|Msg-Id|Expected-[A-Za-z-]+):"
# Clients trim a value. A percent sign is ambiguous only where it looks like an escape.
_ESCAPING = Escaping(unsafe=rf"\A | \Z|%(?=[0-9A-F]{{2}})|(?<=Nats)-(?={_FOUND_ANYWHERE})")
_NAME = re.compile(r"[!-9;-~]+")
_ORDER_HEADER = "nats-expected-last-msg-id"

_INFORMATIVE = (
    "(?:Stream|Subject|Sequence|Last-Sequence|UpTo-Sequence|Time-Stamp|Msg-Size|Num-Pending"
    "|Service-Error|Service-Error-Code):"
)
_ANY_NATS_NAME = re.compile(rf"(?m)^(?i:Nats-)|Nats-(?={_FOUND_ANYWHERE})".encode())
_ACTIVE_NATS_NAME = re.compile(rf"(?m)^(?i:Nats-(?!{_INFORMATIVE}))|Nats-(?={_FOUND_ANYWHERE})".encode())

_PURGE = b"KV-Operation: PURGE\r\nNats-Rollup: sub\r\n"
_OBJECT_INFO = re.compile(rb"\$O\.[^.]+\.M\.")
_KEY_IS_GONE = re.compile(rb"^(?:KV-Operation: ?PURGE\r\n|(?=Original-Marker-Reason:))", re.MULTILINE)
_TTL = re.compile(rb"^Original-(?=TTL:)", re.MULTILINE)
_ROLLUP = re.compile(rb"^Original-(?=Rollup: ?sub\r)", re.MULTILINE)


class HeaderTemplate:
    def __init__(self, text: str, field: str, *, jetstream: bool) -> None:
        """Raises JobError."""
        name, has_value, value = (side.strip() for side in text.partition("="))
        if not has_value or not _NAME.fullmatch(name):
            raise JobError(f"{text!r} is not NAME=TEMPLATE, with no space or colon in the name", field)
        if not value.isprintable():
            raise JobError(f"header {name} holds a line break or a control character", field)
        if jetstream and name.lower() == _ORDER_HEADER:
            raise JobError(f"{name} cannot be set: it would break the order of delivery", field)
        self.name = name
        self._template = Template(value, _ESCAPING, field)
        self._line = name.encode().replace(b"%", b"%%") + b": %b\r\n"

    def render(self, batch: Batch) -> tuple[list[bytes], dict[int, str]]:
        values, errors = self._template.render(batch)
        return list(map(self._line.__mod__, values)), errors


class HeaderFilter:
    """Leaves out the headers with these names, in any letter case."""

    def __init__(self, names: Iterable[str]) -> None:
        """Raises JobError."""
        patterns = []
        for name in names:
            if not _NAME.fullmatch(name):
                raise JobError(f"{name!r} is not a header's name: leave out spaces and colons", "drop_header")
            # A user may know a header by the name that it is sent under.
            patterns.append(re.sub(r"(?i)^Original\\-", "(?:Original|Nats)-", re.escape(name)))
        self._lines = re.compile(rf"(?im)^(?:{'|'.join(patterns)}) *:.*\n".encode()) if patterns else None

    def apply(self, headers: Sequence[bytes]) -> Sequence[bytes]:
        return headers if self._lines is None else [self._lines.sub(b"", lines) for lines in headers]


def without_effect(
    headers: Sequence[bytes], subjects: Iterable[bytes | None], *, every: bool
) -> Sequence[bytes]:
    """Rename `Nats-X` to `Original-X`, since a stream would act on it again, even in a core publish.

    Unless `every` is set, the headers that only inform keep their names.
    """
    # Most stored messages have just this one, and it needs no pattern.
    headers = [lines.replace(b"Nats-Msg-Id:", b"Original-Msg-Id:") for lines in headers]
    if b"nats-" not in b"".join(headers).lower():
        return headers
    rename = (_ANY_NATS_NAME if every else _ACTIVE_NATS_NAME).sub
    return [
        _for_a_bucket(rename(b"Original-", lines), subject or b"")
        for lines, subject in zip(headers, subjects, strict=False)
    ]


def _for_a_bucket(lines: bytes, subject: bytes) -> bytes:
    """In a key-value or object bucket some headers are part of the data, so they must act."""
    if subject.startswith(b"$KV."):
        if _KEY_IS_GONE.search(lines):  # a server's marker for an expired key becomes an ordinary purge
            return _PURGE + _KEY_IS_GONE.sub(b"", lines)
        return _TTL.sub(b"Nats-", lines)
    return _ROLLUP.sub(b"Nats-", lines) if _OBJECT_INFO.match(subject) else lines
