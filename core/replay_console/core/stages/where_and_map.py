"""The job's --where and --map."""

from collections.abc import Iterator
from dataclasses import replace

from replay_console.core.batch import Batch
from replay_console.core.job.model import Job
from replay_console.core.stages.base import Stage
from replay_console.core.stages.rewrite import Rewrite
from replay_console.core.stages.split_records import with_cursors_inside
from replay_console.core.system.workers import Workers


class WhereAndMap(Stage):
    def __init__(self, job: Job) -> None:
        is_apart = job.mask and job.where is not None  # only the filter may see the real values
        self._filter = Rewrite(job.where, None, reads_unmasked=True) if is_apart else None
        where = None if is_apart else job.where
        self._may_resume_among_results = bool(job.map and job.checkpoint)
        self._rewrite = None if where is None and job.map is None else Rewrite(where, job.map)

    def apply(self, batches: Iterator[Batch], workers: Workers) -> Iterator[Batch]:
        if self._filter is not None:
            batches = (replace(batch, unmasked=None) for batch in self._filter.each(batches, workers))
        if self._rewrite is not None:
            batches = self._rewrite.each(batches, workers)
        if self._may_resume_among_results and self.order_may_change:
            batches = with_cursors_inside(batches)
        return batches
