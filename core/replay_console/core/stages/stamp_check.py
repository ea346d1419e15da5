"""With --retime, checks that --map has left each stamp where it can be found and rewritten."""

from collections.abc import Iterator

from replay_console.core.batch import UNSTAMPED, Batch
from replay_console.core.errors import JobError
from replay_console.core.job.model import Job
from replay_console.core.stages.base import Stage
from replay_console.core.stamps.finder import Stamps
from replay_console.core.system.workers import Workers


class StampCheck(Stage):
    def __init__(self, job: Job) -> None:
        self._stamps = None if job.map is None else Stamps(job)
        self._error = (
            f"--retime cannot find the stamp at {job.timestamp or job.timestamp_pattern!r} after --map. "
            "Keep it there, or move it in an output's own map, which runs after --retime"
        )

    def apply(self, batches: Iterator[Batch], workers: Workers) -> Iterator[Batch]:
        """If the first records all lose their stamps, the job is refused. Any later one fails alone."""
        is_first = True
        for batch in batches:
            if batch and self._stamps is not None:
                flags = batch.stamp_flags or [0] * len(batch)
                rows = enumerate(zip(self._stamps.texts(self._stamps.records_of(batch)), flags, strict=True))
                lost = [row for row, (text, flag) in rows if flag != UNSTAMPED and text in (b"", b"null")]
                if is_first and lost and len(lost) == len(batch) - flags.count(UNSTAMPED):
                    raise JobError(self._error, "retime")
                batch, is_first = batch.without(dict.fromkeys(lost, self._error)), False
            yield batch
