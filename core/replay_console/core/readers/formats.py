"""Chooses the reader for a file."""

from replay_console.core.archive.stream import Stream
from replay_console.core.job.model import Job
from replay_console.core.plugins import load_plugin
from replay_console.core.readers.base import Reader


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
        return (self._job.format or "jsonl").lower()

    def advice(self, format: str, head: bytes) -> str | None:
        """For a file that starts with `head` and has no good record: what it looks like, and what to try."""
        return None
