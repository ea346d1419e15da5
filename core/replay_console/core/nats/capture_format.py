"""The capture format: JSON lines, the first of which is a header. docs/recording.md defines it."""

import re
from collections.abc import Sequence
from itertools import repeat
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from replay_console.core.nats.protocol import Messages, status_of

NAME = "replay-console-capture"
VERSION = 1
LATEST_TIME = 2**63 - 1

_HEADER_LINES = re.compile(rb"(?:[^\r\n:]+:[^\r\n]*\r\n)+")
_encode_lines = msgspec.json.Encoder().encode_lines


class Header(Struct, omit_defaults=True):
    format: str
    version: int
    subject: str | None = None
    stream: str | None = None


class CaptureLine(Struct, omit_defaults=True, forbid_unknown_fields=True, gc=False):
    """A message, or a gap. A value that is not UTF-8 goes into the matching base64 field."""

    time: Annotated[int, Meta(ge=0, le=LATEST_TIME)]
    subject: str | None = None
    headers: list[str] | None = None
    text: str | None = None
    base64: bytes | None = None
    subject_base64: bytes | None = None
    headers_base64: bytes | None = None
    status: str | None = None
    gap: str | None = None

    def wire_subject(self) -> bytes | None:
        return self.subject_base64 if self.subject is None else self.subject.encode()

    def wire_headers(self) -> bytes:
        """Raises ValueError if the file was edited, and they are no longer valid headers."""
        if not (self.headers or self.headers_base64):
            return b""
        block = self.headers_base64 or "\r\n".join([*(self.headers or ()), ""]).encode()
        if not _HEADER_LINES.fullmatch(block) or (self.headers and block.count(b"\r\n") != len(self.headers)):
            raise ValueError('each header must be one line, as in "Name: value"')
        return block

    def payload(self) -> bytes | None:
        return self.base64 if self.text is None else self.text.encode()


def encode_header(subject: str | None, stream: str | None) -> bytes:
    return _encode_lines([Header(NAME, VERSION, subject, stream)])


def encode_gap(time: int, cause: str) -> bytes:
    return _encode_lines([CaptureLine(time, gap=cause)])


def encode_messages(messages: Messages, times: Sequence[int]) -> bytes:
    try:
        headers = map(_header_lines, messages.headers) if any(messages.headers) else repeat(None)
        subjects, texts = map(bytes.decode, messages.subjects), map(bytes.decode, messages.payloads)
        return _encode_lines(list(map(CaptureLine, times, subjects, headers, texts)))
    except ValueError:
        return _encode_lines(
            list(map(_any_line, times, messages.subjects, messages.headers, messages.payloads))
        )


def _header_lines(block: bytes) -> list[str] | None:
    """Raises ValueError for a block that has a status or is not UTF-8."""
    if not block:
        return None
    if not block.startswith(b"NATS/1.0\r\n") or not block.endswith(b"\r\n\r\n"):
        raise ValueError
    return block.decode().split("\r\n")[1:-2] or None


def _any_line(time: int, subject: bytes, block: bytes, payload: bytes) -> CaptureLine:
    line = CaptureLine(time)
    line.subject, line.subject_base64 = _text_or_bytes(subject)
    line.text, line.base64 = _text_or_bytes(payload)
    if block:
        fields = block.removesuffix(b"\r\n").partition(b"\r\n")[2]
        line.status = status_of(block).decode(errors="replace") or None
        text, line.headers_base64 = _text_or_bytes(fields)
        line.headers = text.removesuffix("\r\n").split("\r\n") if text else None
    return line


def _text_or_bytes(data: bytes) -> tuple[str, None] | tuple[None, bytes]:
    try:
        return data.decode(), None
    except UnicodeDecodeError:
        return None, data
