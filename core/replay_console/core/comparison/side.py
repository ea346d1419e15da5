"""Reads one side of a comparison as a replay would."""

import os
from collections.abc import Generator, Iterator
from contextlib import closing

from msgspec.structs import replace

from replay_console.core.batch import Batch
from replay_console.core.errors import JobError
from replay_console.core.events import Note
from replay_console.core.job.model import Job
from replay_console.core.job.secrets import Secrets
from replay_console.core.readers.base import UnfitOption
from replay_console.core.run.plan import Plan

_MOST_TOLD = 10


class Side:
    def __init__(self, source: Job | str | os.PathLike[str], secrets: Secrets | None) -> None:
        """Raises JobError, or DestinationError for a server that is out of reach."""
        self.unfit: dict[str, JobError] = {}  # options that this side's format has no use for
        self.unreadable = 0
        self.problems: list[str] = []
        self.notes: list[str] = []
        job = source if isinstance(source, Job) else Job(path=os.fspath(source))
        self._plan = self._planned(replace(job, dry_run=True), secrets)
        self._batches = self._read()
        self._ahead = Batch()

    def peek(self) -> Batch:
        """The messages that come next; none at the end."""
        if not self._ahead:
            self._ahead = next(self._batches, self._ahead)
        return self._ahead

    def skip(self, count: int) -> None:
        self._ahead = self._ahead[count:]

    def rest(self) -> Iterator[Batch]:
        yield self._ahead
        yield from self._batches

    def close(self) -> None:
        self._batches.close()
        self._plan.close()

    def _planned(self, job: Job, secrets: Secrets | None) -> Plan:
        """Both sides get the same options, so a table's --types must not stop a capture from being read."""
        try:
            return Plan(job, secrets=secrets)
        except UnfitOption as error:
            if error.field is None or not job.is_given(error.field):
                raise
            self.unfit[error.field] = error
            return self._planned(job.without([error.field]), secrets)

    def _read(self) -> Generator[Batch]:
        with closing(self._plan.batches()) as batches:
            for batch in batches:
                notes = [report for report in batch.reports if isinstance(report, Note)]
                problems = [*batch.failures, *batch.failed_files]
                self.unreadable += len(problems)
                self.problems += map(str, problems[: _MOST_TOLD - len(self.problems)])
                self.notes += map(str, notes[: _MOST_TOLD - len(self.notes)])
                if batch:
                    yield batch
