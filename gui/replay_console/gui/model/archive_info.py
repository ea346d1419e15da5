"""What the archive holds: its files, its first messages, and likely values for its options."""

from contextlib import suppress
from typing import Any

from replay_console.core import (
    DEFAULT_SUBJECT,
    Job,
    JobError,
    OutputSpec,
    Preview,
    ReplayError,
    Route,
    options_affecting,
    output_specs,
    traits_of,
)
from replay_console.gui.model.archive_queries import ArchiveQueries, source_of
from replay_console.gui.model.draft import Draft
from replay_console.gui.model.signal import Signal
from replay_console.gui.processes import queries


class ArchiveInfo:
    def __init__(self, draft: Draft, queries: ArchiveQueries) -> None:
        self._draft, self._queries = draft, queries
        self._looking = queries.new_task()
        # The part of the job that each answer is for.
        self._looked_at: Job | None = None
        self._listed: Job | None = None
        self._inspected: Job | None = None
        self._detected: dict[str, str] = {}  # the job's values that the last inspection had also found
        self._detected_in: list[str] = []
        self._first_subjects: dict[str, list[str]] = {}  # by _subjects_key
        self.files: list[tuple[str, int]] = []
        self.preview: Preview | None = None
        self.hints: dict[str, list[str]] = {}
        self.problem: JobError | None = None
        self.changed = Signal()
        draft.changed.connect(self._follow_draft)
        draft.loaded.connect(lambda: self._detected.clear())

    @property
    def is_listed(self) -> bool:
        return self._listed == _listing(self._draft.job)

    @property
    def likely_stamp(self) -> dict[str, str]:
        """The option that would give the records their times, with its value. Empty if none was found."""
        found = (
            {name: self.hints[name][0]} for name in ("timestamp", "timestamp_pattern") if self.hints.get(name)
        )
        return next(found, {})

    def destination(self, job: Job, output: OutputSpec) -> str:
        """Where an output really sends. A capture or a stream brings subjects of its own."""
        if not output.is_nats:
            return output.path or output.type
        if output.subject or not job.paths:
            return output.subject or DEFAULT_SUBJECT
        own = self._first_subjects.get(_subjects_key(job, output))
        if not own:
            return DEFAULT_SUBJECT if self.problem else f"own subjects, else {DEFAULT_SUBJECT}"
        return DEFAULT_SUBJECT if own == [DEFAULT_SUBJECT] else f"recorded subjects: {', '.join(own[:3])}, …"

    def subjects(self, job: Job, output: OutputSpec) -> list[str]:
        """The subjects of an output's first messages or, until those are known, patterns for them."""
        with suppress(JobError):
            return self._first_subjects.get(_subjects_key(job, output)) or list(Route(output, job).subjects)
        return []

    def refresh(self) -> None:
        """Look again, for files that changed on disk."""
        self._looked_at = self._listed = self._inspected = None
        self._follow_draft()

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
        self.changed.emit()

    async def _look(self, job: Job) -> None:
        try:
            if not self.is_listed:
                listed = _listing(job)
                self.files, self._listed = await self._queries.ask(queries.matched_files, listed), listed
                self.changed.emit()
            self.preview = await self._queries.ask(queries.first_messages, job)
            for output in output_specs(job):
                subjects = (one.subject for one in self.preview.messages if one.output == output.name)
                self._first_subjects[_subjects_key(job, output)] = sorted(set(filter(None, subjects)))
        except ReplayError as error:
            self.preview = None
            self.problem = error if isinstance(error, JobError) else JobError(str(error), "path")
        self.changed.emit()
        read = source_of(job).without(["sort", "follow", *options_affecting("times")])
        if self.files and not traits_of(job).is_read_once and read != self._inspected:
            with suppress(ReplayError):  # the preview has said what is wrong
                self.hints, self._inspected = await self._queries.ask(queries.hints, read), read
                self.changed.emit()
                self._detect_afresh()

    def _note_detected(self) -> None:
        job = self._draft.job
        if self.hints:
            given = job.given(self.hints)
            self._detected = {name: value for name, value in given.items() if value in self.hints[name]}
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


def _subjects_key(job: Job, output: OutputSpec) -> str:
    return repr((job.paths, job.format, job.remap, output.name, output.subject))


def _listing(job: Job) -> Job:
    """The part of a job that decides which files it has."""
    return source_of(job).without({"sort", *options_affecting("records", "times")} - {"follow"})
