"""Starts runs, says how they ended, and offers to resume those that were interrupted."""

from collections.abc import Sequence
from contextlib import suppress

from replay_console.core import Job, JobError, ReplayError
from replay_console.gui.model import wording
from replay_console.gui.model.archive_info import ArchiveInfo
from replay_console.gui.model.connections import Connections
from replay_console.gui.model.draft import Draft
from replay_console.gui.model.latest_task import LatestTask
from replay_console.gui.model.monitor import Monitor
from replay_console.gui.model.notices import Notices, Offers
from replay_console.gui.model.player import Player
from replay_console.gui.model.run_files import RunFiles
from replay_console.gui.processes.engine import Command

_UNDO = "Undo the change and resume"


class Runs:
    def __init__(
        self,
        draft: Draft,
        player: Player,
        archive: ArchiveInfo,
        connections: Connections,
        monitor: Monitor,
        notices: Notices,
    ) -> None:
        self._draft, self._player, self._archive = draft, player, archive
        self._connections, self._monitor, self._notices = connections, monitor, notices
        self._starting = LatestTask()
        self._files: RunFiles | None = None  # of the last run that reached its destination
        self._new_files: RunFiles | None = None  # of a run that has not reached it yet
        self._is_resuming = False
        self._offered: RunFiles | None = None  # the run that the notice offers to resume
        draft.loaded.connect(self._show_loaded_job)
        draft.source_changed.connect(self._clear_results)
        draft.changed.connect(self._check_offer)
        player.opened.connect(self._replace_files)
        player.ended.connect(self._tell_outcome)

    def start(self, first: Sequence[Command] = (), *, resume: RunFiles | None = None) -> None:
        """Stops the current run, if any. With `first`, the new one begins paused and runs those commands."""
        self._starting.start(self._start(first, resume))

    def offer_last_run(self) -> None:
        if (files := RunFiles.latest()) and (summary := files.interrupted()) and summary.total:
            with suppress(JobError):
                job = files.job()
                self._notices.tell(
                    f"The replay of {', '.join(job.paths[:2])} to {self._connections.describe(job)} "
                    f"was interrupted with {summary.success:,} sent.",
                    offers={"Resume": lambda: self._resume(files, job), "Forget it": files.forget_position},
                )

    async def close(self) -> None:
        self._starting.cancel()
        self._player.stop()
        await self._player.finished()
        self._discard_finished_files()

    async def _start(self, first: Sequence[Command], resume: RunFiles | None) -> None:
        self._player.stop()
        await self._player.finished()
        await self._connections.secrets_recalled()
        self._draft.take_login_from_url()
        self._notices.dismiss()
        job, self._is_resuming = self._draft.job, resume is not None
        if self._draft.problem:
            self._player.refuse(self._draft.problem)
            return
        try:
            self._new_files = resume or RunFiles.create(job)
            job = self._new_files.added_to(job, len(self._archive.files))
        except (OSError, ReplayError) as error:
            self._notices.log(f"This run cannot be resumed, nor its failures exported: {error}", "warning")
        if self._monitor.is_on:
            self._monitor.listen(self._draft.job)
            await self._monitor.ready()
        self._player.start(job, self._connections.secrets_for(job), first, is_resumed=self._is_resuming)

    def _resume(self, files: RunFiles, job: Job | None = None) -> None:
        if job:
            self._draft.load(job)
        self.start(resume=files)

    def _undo_and_resume(self, files: RunFiles) -> None:
        with self._notices.on_failure("Cannot resume"):
            self._draft.restore(files.job())
            self.start(resume=files)

    def _replace_files(self) -> None:
        """The last run's position and dead letters are kept until a new run has reached its destination."""
        if not self._is_resuming:
            self._discard_finished_files()
            if self._new_files:
                self._new_files.forget_earlier_runs()
        self._files, self._new_files = self._new_files, None

    def _discard_finished_files(self) -> None:
        if self._files and not self._files.interrupted():
            self._files.discard()

    def _clear_results(self) -> None:
        if not self._player.is_active and self._player.state != "idle":
            self._notices.dismiss()
            self._player.clear()

    def _show_loaded_job(self) -> None:
        if self._player.is_active:
            return
        self._notices.dismiss()
        self._player.clear()
        self._monitor.stop()
        self._monitor.clear()
        files = RunFiles.latest(self._draft.job)
        if files and (summary := files.interrupted()) and summary.total:
            text = f"The last run of this job was interrupted with {summary.success:,} sent."
            self._notices.tell(text, offers=self._resume_offer(files) | {"Forget it": files.forget_position})

    def _resume_offer(self, files: RunFiles) -> Offers:
        self._offered = files
        return {"Resume": lambda: self._resume(files)}

    def _check_offer(self) -> None:
        """An edit of the job may stop the offered run from resuming, and undoing it may allow it again."""
        notice, files = self._notices.current, self._offered
        if not (notice and notice.offers.keys() & {"Resume", _UNDO}):
            return
        if not files:  # the offer at start-up loads its own job, which would replace these edits unasked
            self._notices.dismiss()
        elif changed := files.changes_in(self._draft.job):
            text = f"The run cannot resume with another {wording.titles(changed)}."
            offers: Offers = {_UNDO: lambda: self._undo_and_resume(files), "Start over": self.start}
            self._notices.show(text, "info", offers)
        elif _UNDO in notice.offers:
            self._notices.show("The run can resume where it stopped.", "info", self._resume_offer(files))

    def _tell_outcome(self) -> None:
        summary, refusal = self._player.snapshot.summary, self._player.refusal
        unopened, self._new_files = self._new_files, None
        if unopened and not self._is_resuming:
            unopened.discard()
        if self._is_resuming and refusal and refusal.field == "checkpoint":
            self._notices.log(str(refusal), "bad")
            text = (
                "The run cannot resume, because its files or its destination have changed. The log has more."
            )
            self._notices.tell(text, "bad", {"Start over": self.start})
            return
        files = unopened if unopened and self._is_resuming else self._files
        offers: Offers = {}
        if files and not refusal and (saved := files.interrupted()) and saved.total:
            offers = self._resume_offer(files) if not files.changes_in(self._draft.job) else {}
        if summary.error and not refusal:
            offers["Start over" if offers else "Try again"] = self.start
        text, tone = wording.outcome(summary)
        if self._player.snapshot.nobody_listens and summary.success and not summary.error:
            text, tone = f"{text} Nobody was listening.", "warning"
        self._notices.tell(text, tone, offers)
