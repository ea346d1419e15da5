"""Chooses the reader for a file."""

import os
import re
from collections.abc import Iterable
from copy import copy

from replay_console.core.archive.stream import Stream
from replay_console.core.archive.suffixes import COMPRESSION_BY_SUFFIX
from replay_console.core.errors import ArchiveError, JobError
from replay_console.core.job.model import Job
from replay_console.core.readers.base import Reader
from replay_console.core.readers.dumps import head_to_recognise
from replay_console.core.readers.sniffing import (
    binary_kind,
    holds_json_in_a_row,
    holds_json_lines,
    likely_format,
)
from replay_console.core.system.plugins import load_plugin, plugin_for, plugin_names

_IGNORED_SUFFIXES = {suffix[1:] for suffix in COMPRESSION_BY_SUFFIX} | {"old", "bak", ""}
_EXTENSION = re.compile(r"[a-z][a-z0-9]*|")  # of `log-20260101`, `log`; of `1`, nothing
_KNOWN_BY_CONTENT = ("capture", "dead-letters")  # these look like JSON, so their names tell nothing
_LONGEST_FIRST_VALUE = 256 * 1024  # of JSON values that follow one another on one line
_DESCRIPTIONS = {
    "json": "a JSON document",
    "jsonl": "JSON lines",
    "xml": "XML",
    "csv": "a table",
    "tsv": "a table with tabs",
    "text": "plain text",
}


class Formats:
    """The readers of one job, each made when it is first needed."""

    def __init__(self, job: Job, *, is_endless: bool = False) -> None:
        """`is_endless` is the source's trait."""
        self._job = job
        self._is_endless = is_endless
        self._readers: dict[str, Reader] = {}

    def reader(self, format: str, *, as_first_release: bool = False) -> Reader:
        """Raises JobError."""
        if format not in self._readers:
            self._readers[format] = load_plugin("readers", format, "format")(self._job)
        reader = self._readers[format]
        if self._is_endless and reader.whole_files:
            cause = "since nothing says when a file is whole"
            raise JobError(f"--format {format} cannot be followed, {cause}", "follow")
        if as_first_release:
            reader = copy(reader)
            reader.as_first_release = True
        return reader

    def format_of(self, stream: Stream, *, as_first_release: bool = False) -> str | None:
        """The job's format, else the one that the name and first bytes tell; None until those arrive.

        Raises ArchiveError for a binary file that no reader takes.
        """
        if self._job.format is not None:
            return self._job.format.lower()
        if self._job.parse is not None or self._job.codec is not None:
            return self._format_to_decode(stream)
        extension = extension_of(stream.name)
        named = plugin_for("readers", extension)
        if named is not None and load_plugin("readers", named).binary:
            return named
        head, is_waiting = head_to_recognise(stream)
        if kind := binary_kind(head):
            if recognised := _recognised(head, plugin_names("readers")):
                return recognised
            if named is None or load_plugin("readers", named).__module__.startswith(__package__):
                raise ArchiveError(f"it is {kind}")
        may_be_any = (named is None or extension == ".log") and not self._wants_text
        if may_be_any and not as_first_release and head.lstrip()[:1] in (b"{", b"["):
            first = head if b"\n" in head else stream.head(_LONGEST_FIRST_VALUE)[0]
            if holds_json_in_a_row(first):
                return _recognised(head, _KNOWN_BY_CONTENT) or "json"
            if is_waiting and head.strip() in (b"{", b"["):
                return None
        has_enough = head.strip() if named in ("json", "xml") else b"\n" in head.lstrip()
        if is_waiting and not has_enough:
            return None
        if named is None:
            is_text = self._wants_text or (likely_format(head) == "text" and self._job.select is None)
            return _recognised(head, plugin_names("readers")) or ("text" if is_text else "jsonl")
        if b"{" in head and (recognised := _recognised(head, _KNOWN_BY_CONTENT)):
            return recognised
        return "jsonl" if may_be_any and holds_json_lines(head) else named

    def advice(self, format: str, head: bytes) -> str | None:
        """For a file that starts with `head` and has no good record: what it looks like, and what to try."""
        if self._job.format is not None and (kind := binary_kind(head)):
            return f"it is {kind}"
        if b"\0" in head.strip(b"\0"):
            return "it looks like binary data, or text that needs --encoding"
        likely = likely_format(head)
        if likely in (format, None) or (likely, format) == ("jsonl", "json"):
            return None
        lines = "--format text sends its lines as they are, or " if likely in ("csv", "tsv", "xml") else ""
        return f"it looks like {_DESCRIPTIONS[likely]}; {lines}try --format {likely}"

    def _format_to_decode(self, stream: Stream) -> str | None:
        """With --parse or --codec, a file's name does not count."""
        head, is_waiting = head_to_recognise(stream)
        if is_waiting and b"\n" not in head.lstrip():
            return None
        return _recognised(head, _KNOWN_BY_CONTENT) or ("raw" if self._job.parse is None else "text")

    @property
    def _wants_text(self) -> bool:
        return self._job.record_start is not None


def extension_of(name: str) -> str:
    """The one before any suffixes of compression or rotation."""
    for suffix in reversed(os.path.basename(name).lower().split(".")[1:]):
        if (word := _EXTENSION.findall(suffix)[0]) not in _IGNORED_SUFFIXES:
            return f".{word}"
    return ""


def _recognised(head: bytes, formats: Iterable[str]) -> str | None:
    return next((name for name in formats if load_plugin("readers", name).recognises(head)), None)
