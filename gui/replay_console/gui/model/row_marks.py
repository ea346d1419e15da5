"""What the last run did with each record, as far as that is known for certain."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Literal

from msgspec.structs import replace

from replay_console.core import Failure, Job, JobError, Row, faults_of
from replay_console.gui.model.archive_index import ArchiveIndex
from replay_console.gui.model.archive_queries import messages_of
from replay_console.gui.model.player import Player
from replay_console.gui.model.scale import RecordOrTime

RowMark = Literal["", "sent", "failed", "left out"]


class RowMarks:
    def __init__(self, index: ArchiveIndex, player: Player) -> None:
        self._index, self._player = index, player
        self._leaves_out: Callable[[RecordOrTime], bool] | None = None
        self._is_same_job = False
        self._problems_read = 0
        self._failed: dict[int, RecordOrTime] = {}
        for signal in (index.changed, player.opened):
            signal.connect(self._start_over)

    @property
    def failed(self) -> dict[int, RecordOrTime]:
        """By record number. Empty if the job has changed since the run."""
        listed = self._player.problems.listed if self._is_same_job else []
        if len(listed) < self._problems_read:
            self._start_over()
        for problem in listed[self._problems_read :]:
            if isinstance(problem, Failure):
                self._failed[problem.number + 1] = RecordOrTime(problem.number + 1, problem.time)
        self._problems_read = len(listed)
        return self._failed

    @property
    def seeded_job(self) -> Job | None:
        """The job, if it has faults and their seed is known."""
        job, seed = self._index.job, self._player.snapshot.summary.seed
        if job.fault and job.seed is None and self._is_same_job:
            job = replace(job, seed=seed)
        return job if job.fault and job.seed is not None and not self._index.is_live else None

    def faults(self, rows: Sequence[Row]) -> dict[int, list[str]]:
        """The deliberate faults of these records in the first pass, by number."""
        numbers = [row.n for row in rows if row.kept and not row.error]
        with suppress(JobError):  # the form says what is wrong
            if job := self.seeded_job:
                return dict(zip(numbers, faults_of(job, numbers), strict=True))
        return {}

    def of(self, row: Row, faults: Sequence[str] = ()) -> RowMark:
        job, failed = self._player.problems.job, self.failed
        is_outside = self._leaves_out and self._leaves_out(RecordOrTime(row.n, row.time))
        if not row.kept or "drop" in faults or is_outside:
            return "left out"
        if row.error or row.n in failed:
            return "failed"
        is_played = any(first <= row.n <= last for first, last in self._player.played.items())
        may_have_failed = self._player.problems.is_cut and row.n > next(reversed(failed), 0)
        # The engine does not say which of the records that it played these options left out.
        may_be_left_out = job.shard or job.dry_run or any(one.where for one in job.ports.outputs)
        is_unsure = may_have_failed or may_be_left_out or (job.fault and not self.seeded_job)
        return "sent" if self._is_same_job and is_played and not is_unsure else ""

    def _start_over(self) -> None:
        job, scale = self._index.job, self._index.scale
        self._leaves_out = scale.leaves_out(job) if scale else None
        played = self._player.problems.job
        self._is_same_job = not self._index.is_live and messages_of(played) == messages_of(job)
        self._failed, self._problems_read = {}, 0
