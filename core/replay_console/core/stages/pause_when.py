"""Marks the records before which the run pauses."""

from collections.abc import Iterator
from dataclasses import replace

from replay_console.core.batch import Batch
from replay_console.core.errors import JobError
from replay_console.core.job.model import Job
from replay_console.core.stages.base import Stage
from replay_console.core.stages.rewrite import Rewrite
from replay_console.core.system.workers import Workers


class PauseWhen(Stage):
    def __init__(self, job: Job) -> None:
        try:
            self._filter = Rewrite(job.pause_when, None)
        except JobError as error:
            raise JobError(str(error).replace("--where", "--pause-when", 1), "pause_when") from None

    def apply(self, batches: Iterator[Batch], workers: Workers) -> Iterator[Batch]:
        """A record on which the expression fails does not match, and is played like any other."""
        for batch in batches:
            if batch and (matches := set(self._filter.one(batch).numbers or ())):
                batch = replace(batch, pauses=[number in matches for number in batch.numbers or ()])
            yield batch
