"""The window's side of a run: it sends commands to the engine's process, and keeps its reports."""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from replay_console.core import (
    DataFlow,
    Event,
    Failure,
    FileReport,
    Job,
    JobError,
    Note,
    Pace,
    ReplayError,
    Secrets,
    Snapshot,
    State,
    state_after,
    state_allows,
)
from replay_console.gui.model import wording
from replay_console.gui.model.history import ChartHistory, Point
from replay_console.gui.model.latest_task import LatestTask
from replay_console.gui.model.notices import Notices
from replay_console.gui.model.private_server import PrivateServer
from replay_console.gui.model.scale import RecordOrTime
from replay_console.gui.model.signal import Signal
from replay_console.gui.processes import engine
from replay_console.gui.processes.child_process import ChildProcess, ProcessDied
from replay_console.gui.processes.engine import Command, RunRequest, RunUpdate

MOST_PROBLEMS = 2000
STOP_TIMEOUT = 8  # seconds, a little more than the engine takes to finish what is in flight


@dataclass
class Problems:
    """What failed in one run."""

    job: Job = field(default_factory=Job)
    listed: list[Failure | FileReport] = field(default_factory=list)  # the first of them
    records: int = 0
    files: int = 0

    @property
    def count(self) -> int:
        return self.records + self.files

    @property
    def is_cut(self) -> bool:
        return self.count > len(self.listed)

    @property
    def dead_letters(self) -> Path | None:
        return Path(self.job.dead_letters).expanduser() if self.job.dead_letters and self.records else None


class Player:
    def __init__(self, server: PrivateServer, notices: Notices) -> None:
        self._server, self._notices = server, notices
        self._running, self._stopping = LatestTask(), LatestTask()
        self.breakpoints: dict[int, RecordOrTime] = {}  # by record number; they last from run to run
        self.engine: ChildProcess | None = None
        self.changed = Signal()
        self.began = Signal()
        self.opened = Signal()  # the run has reached its destination
        self.ended = Signal()
        self.clear()

    def clear(self) -> None:
        self.problems = Problems()
        self.played: dict[int, int] = {}  # the first and the last record of each stretch that was played
        self._clear_progress()

    def _clear_progress(self) -> None:
        self.job = Job()
        self.snapshot = Snapshot()
        self.history = ChartHistory()
        self.files: dict[str, FileReport] = {}
        self.has_changed_pace = False
        self.refusal: JobError | None = None
        self.changed.emit()

    @property
    def state(self) -> State:
        return self.snapshot.state

    @property
    def is_active(self) -> bool:
        return state_allows(self.state, "end")

    @property
    def is_flat_out(self) -> bool:
        return self.state == "playing" and self.snapshot.rate is None and self.snapshot.speed is None

    @property
    def has_played(self) -> bool:
        return self.is_active or bool(self.history.points or self.snapshot.summary.total)

    def start(self, job: Job, secrets: Secrets, first: Sequence[Command], *, is_resumed: bool) -> None:
        """With `first`, the run begins paused and runs those commands first."""
        self._clear_progress()
        self.job, self.snapshot = job, Snapshot(state=state_after("idle", "start"))
        self._running.start(self._play(secrets, first, is_resumed))
        self.began.emit()
        self.changed.emit()

    def refuse(self, problem: JobError) -> None:
        """End a run that was never begun."""
        self._clear_progress()
        self._fail(problem)
        self.ended.emit()

    def send(self, command: Command) -> None:
        if self.engine:
            self.engine.send(command)

    def set_breakpoints(self, breakpoints: dict[int, RecordOrTime]) -> None:
        self.breakpoints = breakpoints
        self.send(Command("set_breakpoints", list(breakpoints)))

    def change_pace(self, pace: Pace) -> None:
        self.has_changed_pace = True
        if pace.speed is not None:
            self.send(Command("set_speed", float(pace.speed)))
        else:
            self.send(Command("set_rate", pace.rate and float(pace.rate)))

    def stop(self) -> None:
        if self.is_active and not self._stopping.is_busy:
            self._stopping.start(self._stop())

    async def finished(self) -> None:
        await self._running.ended()

    async def _stop(self) -> None:
        if self.engine:
            self.send(Command("request_stop"))
            await asyncio.sleep(STOP_TIMEOUT)
        self._running.cancel()

    async def _play(self, secrets: Secrets, first: Sequence[Command], is_resumed: bool) -> None:
        try:
            job = replace(self.job, server=await self._server.start()) if self.job.local else self.job
            if self.breakpoints:
                first = [Command("set_breakpoints", list(self.breakpoints)), *(first or [Command("resume")])]
            self.engine = ChildProcess(engine.play)
            self.engine.send(RunRequest(job, secrets, first))
            report = await self.engine.receive()
            # Until here the last run's problems stay, since a start that fails must not lose them.
            self.problems = Problems(self.job, self.problems.listed if is_resumed else [])
            self.played = self.played if is_resumed else {}
            self.opened.emit()
            self._take(report, 0)
            began = time.monotonic()
            while self.state != "done":
                self._take(await self.engine.receive(), time.monotonic() - began)
        except ProcessDied as error:
            self._fail(ReplayError(f"The engine died: {error}"))
        except ReplayError as error:
            self._fail(error)
        except asyncio.CancelledError:
            if self.engine:
                self.engine.kill()
            self._end_early(status="stopped", exit_code=130)
        self.engine = None
        self._stopping.cancel()
        self.ended.emit()

    def _take(self, report: RunUpdate, seconds: float) -> None:
        if (self.snapshot.connection, report.snapshot.connection) == ("reconnecting", "connected"):
            self._notices.dismiss()
        self.snapshot = report.snapshot
        self.problems.records = self.snapshot.summary.failed
        self.problems.files = self.snapshot.summary.failed_files
        if first := self.snapshot.first_record:
            self.played[first] = max(self.played.get(first, 0), self.snapshot.record)
        for event in report.events:
            self._note(event)
        # Each of 20,000 files may bring a warning. The log gets them all, and the notice bar the last.
        if warnings := [event for event in report.events if isinstance(event, Note) and event.warning]:
            self._notices.show(wording.sentence(warnings[-1].text), "warning")
        if seconds:
            self.history.add(Point.of(seconds, self.snapshot))
        self.changed.emit()

    def _note(self, event: Event) -> None:
        if isinstance(event, Note):
            self._notices.log(event.text, "warning" if event.warning else "")
            return
        if isinstance(event, FileReport):
            self.files[event.file] = event
        if event.error and len(self.problems.listed) < MOST_PROBLEMS:
            self.problems.listed.append(event)

    def _fail(self, error: ReplayError) -> None:
        self.refusal = error if isinstance(error, JobError) else None
        self._end_early(status="failed", error=str(error), exit_code=error.exit_code)

    def _end_early(self, **outcome: Any) -> None:
        summary = replace(self.snapshot.summary, **outcome)
        self.snapshot = replace(self.snapshot, state="done", summary=summary, connection="", flow=DataFlow())
        self.changed.emit()
