"""What the archive holds: its files, its first messages, likely options, and its density over time."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from replay_console.core import (
    DEFAULT_SUBJECT,
    Job,
    JobError,
    OutputSpec,
    Overview,
    Preview,
    ReplayError,
    Route,
    options_affecting,
    output_specs,
    overview,
    traits_of,
)
from replay_console.gui.model.draft import Draft
from replay_console.gui.model.latest_task import LatestTask
from replay_console.gui.model.player import Player
from replay_console.gui.model.scale import Scale
from replay_console.gui.model.signal import Signal
from replay_console.gui.processes import queries
from replay_console.gui.processes.query_process import QueryProcess

BUCKETS = 1200


class ArchiveInfo:
    def __init__(self, draft: Draft, player: Player) -> None:
        self._draft, self._player = draft, player
        self._previewer, self._indexer = QueryProcess(), QueryProcess()
        self._looking, self._indexing = LatestTask(), LatestTask()
        # The part of the job that each answer is for.
        self._looked_at: Job | None = None
        self._listed: Job | None = None
        self._inspected: Job | None = None
        self._indexed: Job | None = None
        self._is_flat_out = False
        self._detected: dict[str, str] = {}  # the job's values that the last inspection had also found
        self._detected_in: list[str] = []
        self._first_subjects: dict[str, list[str]] = {}  # by _subjects_key
        self.files: list[tuple[str, int]] = []
        self.preview: Preview | None = None
        self.hints: dict[str, list[str]] = {}
        self.problem: JobError | None = None
        self.overview: Overview | None = None
        self.scale: Scale | None = None
        self.changed = Signal()
        draft.changed.connect(self._follow_draft)
        draft.loaded.connect(self._detected.clear)
        player.changed.connect(self._follow_run)

    @property
    def is_listed(self) -> bool:
        return self._listed == _part(self._draft.job, ["follow"])

    @property
    def likely_stamp(self) -> dict[str, str]:
        """The option that would give the records their times, with its value. Empty if none was found."""
        found = (
            {name: self.hints[name][0]} for name in ("timestamp", "timestamp_pattern") if self.hints.get(name)
        )
        return next(found, {})

    @property
    def why_no_scale(self) -> str:
        job = self._played_job
        if traits_of(job).is_live:
            return "Live input has no timeline"
        if self._indexing.is_busy:
            return "Indexing…"
        return "Indexing waits for the replay" if self._is_flat_out else ""

    def destination(self, job: Job, output: OutputSpec) -> str:
        """Where an output really sends. A capture or a stream brings subjects of its own."""
        if not output.is_nats:
            return output.path or output.type
        if output.subject or not job.paths:
            return output.subject or DEFAULT_SUBJECT
        own = self._first_subjects.get(_subjects_key(job, output))
        if not own:
            return f"own subjects, else {DEFAULT_SUBJECT}"
        return DEFAULT_SUBJECT if own == [DEFAULT_SUBJECT] else f"recorded subjects: {', '.join(own[:3])}, …"

    def subjects(self, job: Job, output: OutputSpec) -> list[str]:
        """The subjects of an output's first messages or, until those are known, patterns for them."""
        with suppress(JobError):
            return self._first_subjects.get(_subjects_key(job, output)) or list(Route(output, job).subjects)
        return []

    def bars(self, count: int) -> list[float]:
        """The density in `count` bars, from 0 to 1."""
        if not (self.overview and self.scale and self.scale.is_timed):
            return [0.35 if self.scale else 0.12] * count
        density = self.overview.density
        edges = [number * len(density) // count for number in range(count + 1)]
        spans = (density[edges[bar] : max(edges[bar + 1], edges[bar] + 1)] for bar in range(count))
        means = [sum(span) / len(span) for span in spans]
        peak = max(means) or 1
        return [(mean / peak) ** 0.7 for mean in means]  # so that one burst does not flatten the rest

    def refresh(self) -> None:
        """Look again, for files that changed on disk."""
        self._looked_at = self._listed = self._inspected = self._indexed = None
        self._follow_draft()

    async def close(self) -> None:
        self._looking.cancel()
        self._indexing.cancel()
        await self._looking.ended()
        await self._indexing.ended()
        self._previewer.close()
        self._indexer.close()

    @property
    def _played_job(self) -> Job:
        return self._player.job if self._player.is_active else self._draft.job

    def _follow_draft(self) -> None:
        job = self._draft.job
        if job != self._looked_at:
            self._looked_at, self.problem = job, None
            if not self.is_listed:
                self.files, self.preview, self.hints = [], None, {}
                self._listed = self._inspected = None
            self._note_detected()
            self._looking.cancel()
            if job.paths:
                self._looking.start(self._look(job))
        self._index_if_needed()
        self.changed.emit()

    def _follow_run(self) -> None:
        now = self._player.snapshot
        is_flat_out = now.state == "playing" and now.rate is None and now.speed is None
        if is_flat_out != self._is_flat_out or not self._player.is_active:
            self._is_flat_out = is_flat_out
            self._index_if_needed()
            self.changed.emit()

    async def _look(self, job: Job) -> None:
        await self._draft.typing_paused()
        try:
            if not self.is_listed:
                listed = _part(job, ["follow"])
                self.files, self._listed = await self._previewer.ask(queries.matched_files, listed), listed
                self.changed.emit()
            self.preview = await self._previewer.ask(queries.first_messages, job)
            for output in output_specs(job):
                subjects = (one.subject for one in self.preview.messages if one.output == output.name)
                self._first_subjects[_subjects_key(job, output)] = sorted(set(filter(None, subjects)))
        except ReplayError as error:
            self.preview = None
            self.problem = error if isinstance(error, JobError) else JobError(f"no preview: {error}")
        self.changed.emit()
        if (
            self.files
            and not traits_of(job).is_read_once
            and (read := _part(job, options_affecting("records"))) != self._inspected
        ):
            with suppress(ReplayError):  # the preview has said what is wrong
                self.hints, self._inspected = await self._previewer.ask(queries.hints, read), read
                self.changed.emit()
                self._detect_afresh()

    def _note_detected(self) -> None:
        job = self._draft.job
        if self.hints:
            self._detected.clear()
            self._detected.update(
                {name: value for name, value in job.given(self.hints).items() if value in self.hints[name]}
            )
            self._detected_in = job.paths

    def _detect_afresh(self) -> None:
        """Replace the values that were detected in an earlier source and do not fit this one."""
        job = self._draft.job
        changes: dict[str, Any] = {
            name: None
            for name, value in self._detected.items()
            if job.paths != self._detected_in
            and value == getattr(job, name)
            and value not in self.hints[name]
        }
        if changes.keys() & {"timestamp", "timestamp_pattern"}:
            changes |= {**self.likely_stamp} if self.likely_stamp else {"speed": None}
        self._note_detected()
        if changes:
            self._draft.set(**changes)

    def _index_if_needed(self) -> None:
        job = self._played_job
        wanted = _part(job, (*options_affecting("records", "times"), "sort", "follow"))
        if wanted != self._indexed:
            self._indexed, self.overview, self.scale = wanted, None, None
            self._indexing.cancel()
        if self._is_flat_out:  # indexing would slow the replay
            self._indexing.cancel()
        elif not (self.overview or self._indexing.is_busy or traits_of(job).is_live) and job.paths:
            self._indexing.start(self._index(wanted))

    async def _index(self, job: Job) -> None:
        await self._draft.typing_paused(0.4)
        try:
            self.overview = await self._indexer.ask(overview, job, BUCKETS)
        except ReplayError:
            self.overview = Overview()
        self._indexer.close()
        self.scale = Scale.of(self.overview) if self.overview.records else None
        self.changed.emit()


def _subjects_key(job: Job, output: OutputSpec) -> str:
    return repr((job.paths, job.format, job.remap, output.name, output.subject))


def _part(job: Job, names: Iterable[str]) -> Job:
    return Job(path=job.paths, **{name: getattr(job, name) for name in names})
