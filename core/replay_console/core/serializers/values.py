"""Takes JSON apart one level at a time, so that every number keeps its spelling."""

import msgspec
from msgspec import Raw

from replay_console.core.batch import Batch
from replay_console.core.batch.raw_json import elements_of, members_of

Value = bytes | Raw

_string = msgspec.json.Decoder(str).decode


def parts(value: Value) -> dict[str, Raw] | list[Raw] | None:
    """An object's members or an array's elements; None for any other value."""
    first = bytes(value).lstrip()[:1]
    return members_of(value) if first == b"{" else elements_of(value) if first == b"[" else None


def as_text(value: Value) -> str | None:
    """A string's content, None for null, and any other value as it is spelled, on one line."""
    spelled = bytes(value).strip()
    if spelled[0] == 0x22:
        return _string(spelled)
    return None if spelled == b"null" else one_line(spelled).decode()


def one_line(value: bytes) -> bytes:
    """Only a value that spans lines is changed, and only in the white space between its tokens."""
    if not _spans_lines(value):
        return value
    try:
        return msgspec.json.format(value, indent=-1)
    except (ValueError, RecursionError):  # valid JSON that msgspec declines, such as half a surrogate pair
        return b"".join(map(bytes.strip, value.splitlines()))


def json_on_one_line(batch: Batch) -> list[bytes]:
    """The payloads, with those that are JSON each on one line."""
    payloads = list(batch.payloads)
    if not _spans_lines(b"".join(payloads)):
        return payloads
    rows = zip(batch.payloads, batch.plain or [False] * len(batch), strict=True)
    return [payload if is_plain else one_line(payload) for payload, is_plain in rows]


def _spans_lines(text: bytes) -> bool:
    return 0x0A in text or 0x0D in text
