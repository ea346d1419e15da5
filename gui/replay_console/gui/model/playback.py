"""The controls of a run: play, step, seek, breakpoints, the range to play, and the pace."""

from contextlib import suppress

from replay_console.core import JobError, Pace, exactly, is_sending, pace_of, state_allows
from replay_console.gui.model import paces
from replay_console.gui.model.archive_index import ArchiveIndex
from replay_console.gui.model.draft import PACES, Draft
from replay_console.gui.model.latest_task import LatestTask
from replay_console.gui.model.notices import Notices, Offers
from replay_console.gui.model.player import Player
from replay_console.gui.model.runs import Runs
from replay_console.gui.model.scale import WHOLE, RecordOrTime
from replay_console.gui.model.signal import Signal
from replay_console.gui.processes.engine import Command


class PlaybackControls:
    def __init__(
        self, draft: Draft, player: Player, index: ArchiveIndex, runs: Runs, notices: Notices
    ) -> None:
        self._draft, self._player, self._index = draft, player, index
        self._runs, self._notices = runs, notices
        self._known = draft.job
        self._changing_pace = LatestTask()
        self._played: tuple[int | None, int] = (None, 0)
        self.sought: RecordOrTime | None = None  # where playing will go on from, until it has
        self.changed = Signal()
        draft.changed.connect(self._follow_draft)
        index.source_changed.connect(self._forget_positions)
        player.changed.connect(self._follow_run)

    @property
    def pace(self) -> Pace:
        now = self._player.snapshot
        if is_sending(now.state) and self._player.job.ramp and not self._player.has_changed_pace:
            return pace_of(self._player.job, (), is_timed=True)
        if is_sending(now.state):
            return Pace(exactly(now.rate) if now.rate else None, exactly(now.speed) if now.speed else None)
        with suppress(JobError, ValueError):
            return self._pace_in_form()
        return Pace(speed=exactly(1)) if self._draft.pace_choice == "speed" else Pace()

    @property
    def playhead(self) -> RecordOrTime | None:
        """The next record, at the time that the run has reached."""
        now = self._player.snapshot
        if self.sought or not (now.record or now.paused_before):
            return self.sought
        if record := now.paused_before:
            return self._player.breakpoints.get(record) or RecordOrTime(record, now.time)
        return RecordOrTime(now.record + 1, now.time)

    def start(self, then: Command | None = None) -> None:
        """Start where the user has chosen. With `then`, the run is paused but for that command."""
        first = [_seek_command(self.sought)] if self.sought else []
        self._runs.start([*first, then or Command("resume")] if first or then else [])

    def play_or_pause(self) -> None:
        if self._player.is_active:
            self._player.send(Command("resume" if state_allows(self._player.state, "resume") else "pause"))
        elif self._draft.job.paths:
            self.start()

    def step(self) -> None:
        self._send_or_start(Command("step"))

    def seek(self, position: RecordOrTime) -> None:
        """Move the run or, before one, choose its start. It stays inside the job's range."""
        if (scale := self._index.scale) and (value := scale.value_of(position)) is not None:
            low, high = scale.range_of(self._index.job)
            position = position if low <= value < high else scale.position_at(min(max(value, low), high - 1))
        self._player.send(_seek_command(position))
        self._set_sought(position)

    def play_from(self, position: RecordOrTime) -> None:
        if self._is_in_range(position):
            self.seek(position)
            self._send_or_start(Command("resume"))

    def play_to(self, position: RecordOrTime) -> None:
        """Play up to a record, and pause before it."""
        if not self._is_in_range(position):
            return
        command = Command("play_to", position.record)
        ahead = self.playhead if self._player.is_active else self.sought
        if ahead and _is_after(ahead, position):
            offers: Offers = {"Play again from the start": lambda: self._runs.start([command])}
            self._notices.tell(f"The playhead is already past record {position.record:,}.", offers=offers)
        else:
            self._send_or_start(command)

    def toggle_breakpoint(self, position: RecordOrTime) -> None:
        assert position.record
        breakpoints = dict(self._player.breakpoints)
        if not breakpoints.pop(position.record, None):
            breakpoints[position.record] = position
        self._player.set_breakpoints(breakpoints)
        self.changed.emit()

    def clear_breakpoints(self) -> None:
        self._player.set_breakpoints({})
        self.changed.emit()

    def set_range(self, low: int, high: int) -> None:
        """Play only these values of the timeline."""
        if scale := self._index.scale:
            self._draft.set(**scale.range_options(low, high))
            offers: Offers = {
                "Play it": lambda: self._restart(loop=False),
                "Loop it": lambda: self._restart(loop=True),
                "Clear": self.clear_range,
            }
            self._notices.tell(f"The range is {scale.label(low)} to {scale.label(high)}.", offers=offers)

    def clear_range(self) -> None:
        self._draft.set(**WHOLE)
        self._notices.tell("The range is cleared: the next run plays the whole archive.")

    def change_pace(self, text: str) -> None:
        with self._notices.on_failure("Cannot change the pace"):
            pace = paces.parse(text, self.pace)
            self._draft.set(**paces.as_options(pace))
            self._player.change_pace(pace)

    def _send_or_start(self, command: Command) -> None:
        if self._player.is_active:
            self._player.send(command)
        elif self._draft.job.paths:
            self.start(command)

    def _is_in_range(self, position: RecordOrTime) -> bool:
        """Tells the user if it is not."""
        if (scale := self._index.scale) and scale.leaves_out(self._index.job)(position):
            text = f"Record {position.record:,} is outside the range that the job plays."
            self._notices.tell(text, "warning", {"Clear the range": self.clear_range})
            return False
        return True

    def _pace_in_form(self) -> Pace:
        job, scale = self._draft.job, self._index.scale
        return pace_of(job, self._draft.outputs, is_timed=job.has_timestamp or bool(scale and scale.is_timed))

    def _restart(self, *, loop: bool) -> None:
        self._draft.set(loop=loop)
        self._runs.start()

    def _set_sought(self, position: RecordOrTime | None) -> None:
        self.sought = position
        self.changed.emit()

    def _forget_positions(self) -> None:
        self.sought = None
        self.clear_breakpoints()

    def _follow_run(self) -> None:
        now = self._player.snapshot
        played, self._played = self._played, (now.first_record, now.record)
        if self.sought and now.first_record and played != self._played:
            self._set_sought(None)

    def _follow_draft(self) -> None:
        old, new = self._known, self._draft.job
        self._known = new
        if old.given(WHOLE) != new.given(WHOLE) and not self._player.is_active:
            self._set_sought(None)  # the latest choice of a start is the one that counts
        if (
            old.given(PACES) != new.given(PACES)
            and self._player.is_active
            and new.paths == self._index.job.paths
        ):
            self._changing_pace.start(self._take_pace_from_form())

    async def _take_pace_from_form(self) -> None:
        await self._draft.typing_paused(0.6)  # or the 1 of 1000 would be a pace for a moment
        job = self._draft.job  # a ramp cannot begin in the middle of a run
        if job.given(PACES) and not job.ramp and not self._draft.typos.keys() & PACES:
            with suppress(JobError, ValueError):  # the form shows what is wrong
                self._player.change_pace(self._pace_in_form())


def _seek_command(position: RecordOrTime) -> Command:
    return Command("seek", record=position.record) if position.record else Command("seek", time=position.time)


def _is_after(one: RecordOrTime, other: RecordOrTime) -> bool:
    return one.record > (other.record or 0) if one.record else (one.time or 0) > (other.time or 0)
