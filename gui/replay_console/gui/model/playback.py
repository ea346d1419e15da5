"""The controls of a run: play, step, seek, the range to play, and the pace."""

from contextlib import suppress

from replay_console.core import Job, JobError, Pace, exactly, is_sending, pace_of, state_allows
from replay_console.gui.model import paces
from replay_console.gui.model.archive_info import ArchiveInfo
from replay_console.gui.model.draft import PACES, Draft
from replay_console.gui.model.latest_task import LatestTask
from replay_console.gui.model.notices import Notices, Offers
from replay_console.gui.model.player import Player
from replay_console.gui.model.runs import Runs
from replay_console.gui.model.scale import WHOLE
from replay_console.gui.model.signal import Signal
from replay_console.gui.processes.engine import Command


class Playback:
    def __init__(
        self, draft: Draft, player: Player, archive: ArchiveInfo, runs: Runs, notices: Notices
    ) -> None:
        self._draft, self._player, self._archive = draft, player, archive
        self._runs, self._notices = runs, notices
        self._known = draft.job
        self._changing_pace = LatestTask()
        self.start_place: float | None = None  # where on the timeline the next run begins
        self.changed = Signal()
        draft.changed.connect(self._follow_draft)
        draft.loaded.connect(lambda: self._set_start_place(None))
        player.began.connect(lambda: self._set_start_place(None))

    @property
    def job(self) -> Job:
        """The job that is playing, else the one in the form."""
        return self._player.job if self._player.is_active else self._draft.job

    @property
    def pace(self) -> Pace:
        now = self._player.snapshot
        if is_sending(now.state):
            return Pace(exactly(now.rate) if now.rate else None, exactly(now.speed) if now.speed else None)
        with suppress(JobError, ValueError):
            return self._pace_in_form()
        return Pace(speed=exactly(1)) if self._draft.pace_choice == "speed" else Pace()

    @property
    def playhead(self) -> float | None:
        """The playhead's place on the timeline."""
        now, scale = self._player.snapshot, self._archive.scale
        if self.start_place is not None or now.state in ("idle", "starting"):
            return self.start_place
        place = scale.place(now.record, now.time) if scale else None
        return now.progress if place is None else place

    def start(self, *, step: bool = False) -> None:
        first = []
        if self.start_place and self._archive.scale:
            first.append(Command("seek", **self._archive.scale.target(self.start_place)))
        if step or first:
            first.append(Command("step" if step else "resume"))
        self._runs.start(first)

    def play_or_pause(self) -> None:
        if self._player.is_active:
            self._player.command("resume" if state_allows(self._player.state, "resume") else "pause")
        elif self._draft.job.paths:
            self.start()

    def step(self) -> None:
        if self._player.is_active:
            self._player.command("step")
        elif self._draft.job.paths:
            self.start(step=True)

    def seek(self, place: float) -> None:
        if scale := self._archive.scale:
            low, high = scale.slice_of(self.job)
            place = min(max(place, low), high)  # a run plays nothing outside its range
            if self._player.is_active:
                self._player.command("seek", **scale.target(place))
            else:
                self._set_start_place(place)

    def slice(self, low: float, high: float) -> None:
        if scale := self._archive.scale:
            self._draft.set(**scale.slice_options(low, high))
            offers: Offers = {
                "Play it": lambda: self._restart(loop=False),
                "Loop it": lambda: self._restart(loop=True),
            }
            if (low, high) == (0, 1):
                self._notices.tell("The slice is cleared.", offers=offers)
            else:
                offers["Clear"] = lambda: self.slice(0, 1)
                self._notices.tell(f"The slice is {scale.label(low)} to {scale.label(high)}.", offers=offers)

    def change_pace(self, text: str) -> None:
        with self._notices.on_failure("Cannot change the pace"):
            pace = paces.parse(text, self.pace)
            self._draft.set(**paces.as_options(pace))
            self._player.change_pace(pace)

    def _pace_in_form(self) -> Pace:
        job, scale = self._draft.job, self._archive.scale
        return pace_of(job, self._draft.outputs, is_timed=job.has_timestamp or bool(scale and scale.is_timed))

    def _restart(self, *, loop: bool) -> None:
        self._draft.set(loop=loop)
        self._runs.start()

    def _set_start_place(self, place: float | None) -> None:
        self.start_place = place
        self.changed.emit()

    def _follow_draft(self) -> None:
        old, new = self._known, self._draft.job
        self._known = new
        if old.given(["path", *WHOLE]) != new.given(["path", *WHOLE]):
            self._set_start_place(None)  # the latest choice of a start is the one that counts
        if old.given(PACES) != new.given(PACES) and self._player.is_active and new.paths == self.job.paths:
            self._changing_pace.start(self._take_pace_from_form())

    async def _take_pace_from_form(self) -> None:
        await self._draft.typing_paused(0.6)  # or the 1 of 1000 would be a pace for a moment
        if self._draft.job.given(PACES) and not self._draft.typos.keys() & PACES:
            with suppress(JobError, ValueError):  # the form shows what is wrong
                self._player.change_pace(self._pace_in_form())
