"""Indexes the archive in the background, which gives its count of records and its density over time."""

from itertools import accumulate

from replay_console.core import Job, Overview, ReplayError, overview, traits_of
from replay_console.gui.model.archive_queries import ArchiveQueries, source_of
from replay_console.gui.model.draft import Draft
from replay_console.gui.model.player import Player
from replay_console.gui.model.scale import Scale
from replay_console.gui.model.signal import Signal

BUCKETS = 4096


class ArchiveIndex:
    """It is about the job that is playing, else the one in the form."""

    def __init__(self, draft: Draft, player: Player, queries: ArchiveQueries) -> None:
        self._draft, self._player, self._queries = draft, player, queries
        self._indexing = queries.new_task()
        self._has_failed = False
        self._seen: tuple[Job, bool] | None = None
        self.source = Job(path=[])
        self.records: int | None = None  # None until it is indexed
        self.scale: Scale | None = None
        self.totals = [0]  # about how many records come before each of BUCKETS equal stretches of the scale
        self.source_changed = Signal()  # record numbers now mean something else
        self.changed = Signal()  # also when the job does
        draft.changed.connect(self._follow_job)
        player.changed.connect(self._follow_job)

    @property
    def job(self) -> Job:
        return self._player.job if self._player.is_active else self._draft.job

    @property
    def is_live(self) -> bool:
        return traits_of(self.source).is_live

    @property
    def why_no_scale(self) -> str:
        if self.is_live:
            return "Live input has no timeline"
        if self._indexing.is_busy:
            return "Indexing…"
        return "Indexing waits for the replay" if self._player.is_flat_out else ""

    def records_between(self, view: Scale) -> tuple[int, int]:
        """Record numbers that cover a part of the scale, with some to spare."""
        assert self.scale and self.records
        first, last = (
            self.totals[min(int(self.scale.place(value) * BUCKETS) + step, len(self.totals) - 1)]
            for value, step in ((view.start, 0), (view.end, 1))
        )
        spare = self.records // BUCKETS + 1
        return (max(first - spare, 1), last + spare) if view.is_timed else (view.start + 1, view.end)

    def refresh(self) -> None:
        """Index again, for files that changed on disk."""
        self._start_over()
        self._seen = None
        self._follow_job()

    def _start_over(self) -> None:
        self._indexing.cancel()
        self.source = source_of(self.job)
        self.records, self.scale, self._has_failed = None, None, False
        self.source_changed.emit()

    def _follow_job(self) -> None:
        if (seen := (self.job, self._player.is_flat_out)) == self._seen:
            return
        self._seen = seen
        if source_of(self.job) != self.source:
            self._start_over()
        if self._player.is_flat_out:  # indexing would slow the replay
            self._indexing.cancel()
        elif (
            self.source.paths
            and self.records is None
            and not (self._has_failed or self._indexing.is_busy or self.is_live)
        ):
            self._indexing.start(self._index())
        self.changed.emit()

    async def _index(self) -> None:
        try:
            found: Overview = await self._queries.ask(overview, self.source, BUCKETS)
            self.records, self.totals = found.records, [0, *accumulate(found.density)]
            self.scale = Scale.of(found) if found.records else None
        except ReplayError:  # the form says what is wrong
            self._has_failed = True
        self._queries.process.close()
        self.changed.emit()
