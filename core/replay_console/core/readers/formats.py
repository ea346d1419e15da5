"""Chooses the reader for a file."""

import os
import re
from collections.abc import Iterable
from functools import cache

from replay_console.core.archive.stream import Stream
from replay_console.core.archive.suffixes import COMPRESSION_BY_SUFFIX
from replay_console.core.job.model import Job
from replay_console.core.readers.base import Reader
from replay_console.core.readers.dumps import telling_head
from replay_console.core.system.plugins import load_plugin, plugin_names

_WRAPPINGS = {suffix[1:] for suffix in COMPRESSION_BY_SUFFIX} | {"old", "bak", ""}
_EXTENSION = re.compile(r"[a-z][a-z0-9]*|")  # of `log-20260101`, `log`; of `1`, nothing
_JSON_OBJECT = re.compile(rb'[\s\0]*\{\s*["}]')
_JSON_ARRAY = re.compile(rb'\s*\[\s*([\[{"\]]|[-\d.]+\s*,|$)')
_KNOWN_BY_CONTENT = ("capture", "dead-letters")  # these look like JSON, so their names tell nothing
_PACKED = re.compile(rb"PK\x03\x04|.{257}ustar", re.DOTALL)
_LOOKS = {
    "json": "a JSON document",
    "jsonl": "JSON lines",
    "xml": "XML",
    "csv": "a table",
    "tsv": "a table with tabs",
    "text": "plain text",
}


class Formats:
    """The readers of one job, each made when it is first needed."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._readers: dict[str, Reader] = {}

    def reader(self, format: str) -> Reader:
        """Raises JobError."""
        if format not in self._readers:
            self._readers[format] = load_plugin("readers", format, "format")(self._job)
        return self._readers[format]

    def format_of(self, stream: Stream) -> str | None:
        """The job's format, else the one that the name and first bytes tell; None until those arrive."""
        if self._job.format is not None:
            return self._job.format.lower()
        extension = _extension(stream.name)
        named = _format_with(extension)
        if named is not None and load_plugin("readers", named).binary:
            return named
        head, is_waiting = telling_head(stream)
        has_enough = head.strip() if named in ("json", "xml") else b"\n" in head.lstrip()
        if is_waiting and not has_enough:
            return None
        if named is None:
            return _recognised(head, plugin_names("readers")) or ("text" if self._wants_text else "jsonl")
        if head.lstrip().startswith(b"{") and (recognised := _recognised(head, _KNOWN_BY_CONTENT)):
            return recognised
        return "jsonl" if extension == ".log" and not self._wants_text and _holds_objects(head) else named

    def advice(self, format: str, head: bytes) -> str | None:
        """For a file that starts with `head` and has no good record: what it looks like, and what to try."""
        if _PACKED.match(head):
            return "it looks like a zip or tar file, which is unpacked only if its name ends in .zip or .tar"
        if b"\0" in head.strip(b"\0"):
            return "it looks like binary data, or text that needs --encoding"
        likely = _looks_like(head)
        if likely in (format, None) or (likely, format) == ("jsonl", "json"):
            return None
        return f"it looks like {_LOOKS[likely]}; try --format {likely}"

    @property
    def _wants_text(self) -> bool:
        return self._job.record_start is not None


def _extension(name: str) -> str:
    """Past any suffix of compression or rotation."""
    for suffix in reversed(os.path.basename(name).lower().split(".")[1:]):
        if (word := _EXTENSION.findall(suffix)[0]) not in _WRAPPINGS:
            return f".{word}"
    return ""


@cache
def _format_with(extension: str) -> str | None:
    """Asks the likeliest readers first, so that the others are not imported."""
    names = sorted(
        plugin_names("readers"), key=lambda name: (f".{name}" != extension, name not in ("text", "jsonl"))
    )
    return next(
        (name for name in names if extension in map(str.lower, load_plugin("readers", name).extensions)), None
    )


def _recognised(head: bytes, formats: Iterable[str]) -> str | None:
    return next((name for name in formats if load_plugin("readers", name).recognises(head)), None)


def _first_lines(head: bytes) -> list[bytes]:
    return [line for line in head.splitlines()[:20] if line.strip()]


def _holds_objects(head: bytes) -> bool:
    lines = _first_lines(head)
    return 2 * sum(1 for line in lines if _JSON_OBJECT.match(line)) >= max(len(lines), 1)


def _looks_like(head: bytes) -> str | None:
    lines = _first_lines(head)
    if not lines:
        return None
    if _holds_objects(head) and not re.match(rb"\s*\[|.*(\}\s*\{|[\[{,]\s*$)", lines[0]):
        return "jsonl"
    if head.lstrip().startswith(b"{") or _JSON_ARRAY.match(head):
        return "json"
    if re.match(rb"\s*<[?!A-Za-z]", head):
        return "xml"
    rows = [re.sub(rb'"[^"]*"', b"", line) for line in lines[:-1] or lines]
    for format, delimiter in (("tsv", b"\t"), ("csv", b","), ("csv", b";")):
        if delimiter in rows[0] and len({row.count(delimiter) for row in rows}) == 1:
            return format
    return "text"
