"""Captures, and the files that `nats sub --dump` writes."""

import re
from collections.abc import Iterator
from functools import partial

import msgspec
from msgspec import Struct

from replay_console.core.archive.stream import Stream
from replay_console.core.batch.raw_json import STRING, is_not_json, longest_line_holding
from replay_console.core.cursor import NO_TIME, Mark
from replay_console.core.errors import ArchiveError
from replay_console.core.job.model import Job
from replay_console.core.nats.capture_format import NAME, VERSION, CaptureLine, Header, encode_header
from replay_console.core.readers.base import LOST_DATA, TABLE_OPTIONS, Deferred, Reader, Records
from replay_console.core.readers.dumps import head_to_recognise, is_dump
from replay_console.core.readers.lines import LineBlock, line_blocks
from replay_console.core.readers.sniffing import REMARK, SKIPPED_REMARKS, TEXT_LINES
from replay_console.core.system.units import format_size, format_time

_MEMBER = rb"%b:(?:%b|[\w\s]+)," % (STRING, STRING)
_CAPTURE = re.compile(rb'%b\{(?:%b)*\s*"format"\s*:\s*"%b"' % (TEXT_LINES.pattern, _MEMBER, NAME.encode()))

_decode_line = msgspec.json.Decoder(CaptureLine).decode


class _Dumped(Struct, rename="pascal"):
    subject: str
    header: dict[str, list[str]] | None = None
    data: bytes | None = None


class CaptureReader(Reader):
    timed = True

    def __init__(self, job: Job) -> None:
        super().__init__(job)
        self.refuse("select", "record_start", *TABLE_OPTIONS, reading="a capture")
        self._longest_line = longest_line_holding(self.max_record_size)
        self._first_reply: str | None = None

    @classmethod
    def recognises(cls, head: bytes) -> bool:
        """Whether a file that starts with `head` is a capture or a dumped message."""
        return bool(NAME.encode() in head and _CAPTURE.match(head)) or is_dump(head)

    def read(self, stream: Stream, start: Mark) -> Iterator[Records | Deferred]:
        head = b"" if start.offset else head_to_recognise(stream)[0]
        if is_dump(head):
            yield from self._read_dump(stream)
            return
        has_header = start.offset > 0 or bool(_CAPTURE.match(head))
        for block in line_blocks(stream, start, self._longest_line, reports_nuls=not self.as_first_release):
            if not has_header and (first := next(filter(bytes.strip, block.lines), None)):
                if not _is_header(first):
                    raise ArchiveError("not a capture: its first line is no capture header", block.first_line)
                has_header = True
            yield partial(_records, block, self.max_record_size) if has_header else Records()

    def _read_dump(self, stream: Stream) -> Iterator[Records]:
        if re.search(r"(?<![^/\\])\d+_reply\.json", stream.name):
            self._first_reply = self._first_reply or stream.name
            note = "this and the other replies are left out, since each went to one requester's inbox"
            yield Records(notes=[note] * (stream.name == self._first_reply))
            return
        content = bytearray()
        for block in stream.blocks():
            content += block
            if len(content) > self._longest_line:
                raise ArchiveError(_too_large(self.max_record_size))
            yield Records()
        try:
            dumped = msgspec.json.decode(content, type=_Dumped)
            fields = [
                f"{name}: {value}" for name, values in (dumped.header or {}).items() for value in values
            ]
            line = CaptureLine(0, dumped.subject, fields, base64=dumped.data or b"")
            subject, headers, payload = _message(line, self.max_record_size)
        except (ValueError, RecursionError) as error:
            yield Records(payloads=[bytes(content)], lines=[1], errors={0: f"bad message: {error}"})
        else:
            yield Records(
                payloads=[payload],
                lines=[1],
                plain=[is_not_json(payload)],
                subjects=[subject],
                headers=[headers],
            )


def _is_header(text: bytes) -> bool:
    """Raises ArchiveError for a header of another version."""
    try:
        header = msgspec.json.decode(text, type=Header)
    except (ValueError, RecursionError):
        return False
    if header.format == NAME and header.version != VERSION:
        raise ArchiveError(f"it is a version {header.version} capture; this release reads version {VERSION}")
    return header.format == NAME


def _records(block: LineBlock, limit: int) -> Records:
    """A header may come anywhere, so that captures can be joined end to end."""
    records = Records(end=block.end, prologue=encode_header(None, None))
    rows: list[tuple[int, int, bytes | None, bytes, bytes]] = []
    for number, text in enumerate(block.lines, block.first_line):
        try:
            line = _decode_line(text)
            if line.gap is None:
                rows.append((number, line.time, *_message(line, limit)))
            else:
                records.notes.append(f"messages may be missing at {format_time(line.time)}: {line.gap}")
        except (ValueError, RecursionError) as error:
            is_overlong = number - block.first_line in block.overlong
            if REMARK.match(text):
                records.notes.append(SKIPPED_REMARKS)
            elif is_overlong or (text.strip() and not _is_header(text)):
                unread = LOST_DATA if block.end is None else _too_large(limit)
                records.errors[len(rows)] = unread if is_overlong else f"bad message: {error}"
                rows.append((number, rows[-1][1] if rows else NO_TIME, None, b"", text))
    if rows:
        records.lines, records.times, records.subjects, headers, records.payloads = map(
            list, zip(*rows, strict=True)
        )
        records.headers = headers if any(headers) else None
        records.plain = list(map(is_not_json, records.payloads))
    return records


def _message(line: CaptureLine, limit: int) -> tuple[bytes, bytes, bytes]:
    """Its subject, headers and payload. Raises ValueError."""
    subject, payload = line.wire_subject(), line.payload()
    if subject is None or payload is None:
        raise ValueError("it needs a subject, and text or base64")
    if len(payload) > limit:
        raise ValueError(_too_large(limit))
    return subject, line.wire_headers(), payload


def _too_large(limit: int) -> str:
    return f"it is larger than {format_size(limit)}; see --max-record-size"
