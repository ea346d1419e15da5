"""The shaping stage: where, map, window and wrap, in that order."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from msgspec import json

from replay_console.core.batch import Batch
from replay_console.core.errors import JobError
from replay_console.core.job.model import Job
from replay_console.core.stages.rewrite import Rewrite
from replay_console.core.stages.values import json_values
from replay_console.core.stages.window import Windows, parse_window
from replay_console.core.system.units import parse_size
from replay_console.core.system.workers import Workers


class Shaper:
    def __init__(self, job: Job) -> None:
        """Raises JobError."""
        self._rewrite = None if job.where is None and job.map is None else Rewrite(job.where, job.map)
        self._window = None if job.window is None else parse_window(job.window)
        self._most_bytes = parse_size(job.max_record_size, "max_record_size")
        self._opening = None if job.wrap is None else _opening(job.wrap)
        self.needs_time = self._window is not None and self._window.span is not None

    def apply(self, batches: Iterator[Batch], workers: Workers) -> Iterator[Batch]:
        if self._rewrite is not None:
            batches = self._rewrite.each(batches, workers)
        if self._window is not None:
            wrapping = 0 if self._opening is None else len(self._opening + b"}")
            batches = Windows(self._window, self._most_bytes - wrapping).apply(batches)
        if self._opening is not None:
            batches = map(partial(_wrapped, self._opening), batches)
        return batches


def _wrapped(opening: bytes, batch: Batch) -> Batch:
    batch, values = json_values(batch)
    return replace(batch, payloads=[b"%b%b}" % (opening, value) for value in values], plain=None)


def _opening(key: str) -> bytes:
    if not key or not key.isprintable():
        raise JobError("--wrap needs a key of printable text, such as data", "wrap")
    return b"{%b:" % json.encode(key)
