"""The job's --where and --map."""

from collections.abc import Iterator

from replay_console.core.batch import Batch
from replay_console.core.job.model import Job
from replay_console.core.stages.base import Stage
from replay_console.core.stages.rewrite import Rewrite
from replay_console.core.system.workers import Workers


class WhereAndMap(Stage):
    def __init__(self, job: Job) -> None:
        self._rewrite = Rewrite(job.where, job.map)

    def apply(self, batches: Iterator[Batch], workers: Workers) -> Iterator[Batch]:
        return self._rewrite.each(batches, workers)
