"""Puts each message under a key."""

from collections.abc import Iterator
from dataclasses import replace

from msgspec import json

from replay_console.core.batch import Batch
from replay_console.core.errors import JobError
from replay_console.core.job.model import Job
from replay_console.core.stages.base import Stage
from replay_console.core.stages.values import json_values
from replay_console.core.system.workers import Workers


class Wrap(Stage):
    def __init__(self, job: Job) -> None:
        if not job.wrap or not job.wrap.isprintable():
            raise JobError("--wrap needs a key of printable text, such as data", "wrap")
        self._opening = b"{%b:" % json.encode(job.wrap)
        self.added_bytes = len(self._opening + b"}")

    def apply(self, batches: Iterator[Batch], workers: Workers) -> Iterator[Batch]:
        for batch, values in map(json_values, batches):
            payloads = [b"%b%b}" % (self._opening, value) for value in values]
            yield replace(batch, payloads=payloads, plain=None, fields=None)
