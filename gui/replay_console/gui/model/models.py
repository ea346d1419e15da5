"""The models of one window, and the controls that need more than one of them."""

from contextlib import suppress

from replay_console.core import Job, JobError, Pace, ReplayError, exactly, pace_of
from replay_console.gui.model import paces, wording
from replay_console.gui.model.archive_info import ArchiveInfo
from replay_console.gui.model.connections import Connections
from replay_console.gui.model.draft import Draft
from replay_console.gui.model.job_files import JobFiles, sample_job
from replay_console.gui.model.latest_task import LatestTask
from replay_console.gui.model.monitor import Monitor
from replay_console.gui.model.notices import Notices, Offers
from replay_console.gui.model.player import Player
from replay_console.gui.model.private_server import PrivateServer
from replay_console.gui.model.recording import Recording
from replay_console.gui.model.run_files import RunFiles
from replay_console.gui.model.settings import Settings
from replay_console.gui.model.signal import Signal
from replay_console.gui.processes.engine import Command


class Models:
    def __init__(self) -> None:
        self.notices = Notices()
        self.settings = Settings()
        with self.notices.on_failure("Cannot read the window's settings"):
            self.settings.read()
        self.draft = Draft()
        self.server = PrivateServer()
        self.connections = Connections(self.draft, self.server, self.settings, self.notices)
        self.job_files = JobFiles(self.draft, self.connections, self.settings, self.notices)
        self.player = Player(self.server, self.notices)
        self.archive = ArchiveInfo(self.draft, self.player)
        self.monitor = Monitor(self.connections, self.archive)
        self.recording = Recording(self.connections, self.server, self.notices)
        self._launching = LatestTask()
        self._run_files: RunFiles | None = None
        self.start_place: float | None = None  # where on the timeline the next run begins
        self.start_place_changed = Signal()
        self.draft.loaded.connect(self._show_new_job)
        self.player.ended.connect(self._tell_outcome)

    @property
    def job(self) -> Job:
        """The job that is playing, else the one in the form."""
        return self.player.job if self.player.is_active else self.draft.job

    @property
    def pace(self) -> Pace:
        now, job, scale = self.player.snapshot, self.draft.job, self.archive.scale
        if now.state in ("playing", "paused"):
            return Pace(exactly(now.rate) if now.rate else None, exactly(now.speed) if now.speed else None)
        with suppress(JobError, ValueError):
            return pace_of(
                job, self.draft.outputs, is_timed=job.has_timestamp or bool(scale and scale.is_timed)
            )
        return Pace(speed=exactly(1)) if self.draft.pace_choice == "speed" else Pace()

    @property
    def playhead(self) -> float | None:
        """The play head's place on the timeline."""
        now, scale = self.player.snapshot, self.archive.scale
        if self.start_place is not None or now.state in ("idle", "starting"):
            return self.start_place
        place = scale.place(now.record, now.time) if scale else None
        return now.progress if place is None else place

    def start(self, *, step: bool = False, resume: RunFiles | None = None) -> None:
        if not self.player.is_active:
            self._launching.start(self._launch(step, resume))

    def play_or_pause(self) -> None:
        if self.player.is_active:
            self.player.command("resume" if self.player.state == "paused" else "pause")
        elif self.draft.job.paths:
            self.start()

    def step(self) -> None:
        if self.player.is_active:
            self.player.command("step")
        elif self.draft.job.paths:
            self.start(step=True)

    def seek(self, place: float) -> None:
        if scale := self.archive.scale:
            if self.player.is_active:
                self.player.command("seek", **scale.target(place))
            else:
                self._set_start_place(place)

    def slice(self, low: float, high: float) -> None:
        if scale := self.archive.scale:
            self._set_start_place(None)
            self.draft.set(**scale.slice_options(low, high))
            offers: Offers = {
                "Play it": lambda: self._restart(loop=False),
                "Loop it": lambda: self._restart(loop=True),
            }
            if (low, high) == (0, 1):
                self.notices.tell("The slice is cleared.", offers=offers)
            else:
                offers["Clear"] = lambda: self.slice(0, 1)
                self.notices.tell(f"The slice is {scale.label(low)} to {scale.label(high)}.", offers=offers)

    def change_pace(self, text: str) -> None:
        with self.notices.on_failure("Cannot change the pace"):
            pace = paces.parse(text, self.pace)
            self.player.change_pace(pace)
            self.draft.set(**paces.as_options(pace))

    def try_sample(self) -> None:
        if not self.player.is_active:
            self.draft.load(sample_job())
            self.monitor.listen(self.draft.job)
            self.start()

    def offer_last_run(self) -> None:
        if (run_files := RunFiles.latest()) and run_files.interrupted():
            with suppress(JobError):
                self._offer_to_resume(run_files, run_files.job())

    async def close(self) -> None:
        """End every process that the window started."""
        self._launching.cancel()
        self.monitor.stop()
        self.connections.close()
        self.player.stop()
        await self.player.finished()
        await self.recording.finish()
        await self.archive.close()
        self._drop_run_files()
        await self.server.stop()

    async def _launch(self, step: bool, resume: RunFiles | None) -> None:
        await self.connections.secrets_recalled()
        self.draft.take_login_from_url()
        self.notices.dismiss()
        job, first = self.draft.job, []
        if self.start_place and self.archive.scale and not resume:
            first.append(Command("seek", **self.archive.scale.target(self.start_place)))
        if step or first:
            first.append(Command("step" if step else "resume"))
        self._set_start_place(None)
        if self.draft.problem:
            self.player.refuse(self.draft.problem)
            return
        if not resume:
            self._drop_run_files()
        self._run_files = None
        try:
            self._run_files = resume or RunFiles.begin(job)
            job = self._run_files.added_to(job, len(self.archive.files))
        except (OSError, ReplayError) as error:
            self.notices.log(f"This run cannot be resumed, nor its failures exported: {error}", "warning")
        if self.monitor.is_on:
            self.monitor.listen(self.draft.job)
            await self.monitor.ready()
        self.player.start(job, self.connections.secrets_for(job), first)

    def _restart(self, *, loop: bool) -> None:
        async def restart() -> None:
            self.player.stop()
            await self.player.finished()
            await self._launch(step=False, resume=None)

        self.draft.set(loop=loop)
        self._launching.start(restart())

    def _set_start_place(self, place: float | None) -> None:
        self.start_place = place
        self.start_place_changed.emit()

    def _drop_run_files(self) -> None:
        if self._run_files and not self._run_files.interrupted():
            self._run_files.discard()

    def _show_new_job(self) -> None:
        self._set_start_place(None)
        if not self.player.is_active:
            self.notices.dismiss()
            self.player.clear()
            self.monitor.stop()
            self.monitor.clear()
            if run_files := RunFiles.latest(self.draft.job):
                self._offer_to_resume(run_files, None)

    def _offer_to_resume(self, run_files: RunFiles, job: Job | None) -> None:
        def resume() -> None:
            if job:
                self.draft.load(job)
            self.start(resume=run_files)

        if (summary := run_files.interrupted()) and summary.total:
            what = (
                f"The replay of {', '.join(job.paths[:2])} to {self.connections.describe(job)}" if job else ""
            )
            text = f"{what or 'The last run of this job'} was interrupted with {summary.success:,} sent."
            self.notices.tell(text, offers={"Resume": resume, "Forget it": run_files.forget_position})

    def _tell_outcome(self) -> None:
        summary, run_files = self.player.snapshot.summary, self._run_files
        offers: Offers = {}
        if run_files and not self.player.refusal and summary.total and run_files.interrupted():
            offers["Resume"] = lambda: self.start(resume=run_files)
        if summary.error and not self.player.refusal:
            offers["Start over" if offers else "Try again"] = self.start
        self.notices.tell(*wording.outcome(summary), offers)
