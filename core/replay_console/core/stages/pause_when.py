"""Marks the records before which the run pauses."""

from collections.abc import Iterator
from dataclasses import replace

from replay_console.core.batch import Batch
from replay_console.core.errors import JobError
from replay_console.core.events import Note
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
        has_warned = False
        for batch in batches:
            tested = self._filter.one(replace(batch, failures=[])) if batch else Batch()
            if matches := set(tested.numbers or ()):
                batch = replace(batch, pauses=[number in matches for number in batch.numbers or ()])
            if tested.failures and not has_warned:
                note = Note(f"--pause-when does not pause where it fails: {tested.failures[0]}", warning=True)
                batch, has_warned = replace(batch, reports=[*batch.reports, note]), True
            yield batch
