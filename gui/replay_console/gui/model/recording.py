"""The Monitor's Record button. Unlike the monitor it keeps every message, so it has its own process."""

from pathlib import Path

from replay_console.core import Job, units
from replay_console.gui.model.connections import Connections
from replay_console.gui.model.latest_task import LatestTask
from replay_console.gui.model.notices import Notices
from replay_console.gui.model.signal import Signal
from replay_console.gui.processes import recorder
from replay_console.gui.processes.child_process import ChildProcess


class MonitorRecording:
    def __init__(self, connections: Connections, notices: Notices) -> None:
        self._connections, self._notices = connections, notices
        self._recording = LatestTask()
        self._child: ChildProcess | None = None
        self.count: int | None = None  # None while nothing is being recorded
        self.changed = Signal()

    def start(self, job: Job, subjects: list[str], path: Path) -> None:
        if not self._recording.is_busy:
            self._recording.start(self._record(job, subjects, path))

    def stop(self) -> None:
        if self._child:
            self._child.send("stop")
        else:
            self._recording.cancel()

    async def finish(self) -> None:
        self.stop()
        await self._recording.ended()

    async def _record(self, job: Job, subjects: list[str], path: Path) -> None:
        with self._notices.on_failure("Cannot record"):
            login = await self._connections.login_for(job)
            self._child = ChildProcess(recorder.record)
            self._child.send((path, subjects, *login))
            so_far, is_over = await self._child.receive()
            self._notices.tell(
                f"Recording {', '.join(subjects)} to {path}", offers={"Stop recording": self.stop}
            )
            while not is_over:
                self._count(so_far.recorded)
                so_far, is_over = await self._child.receive()
            text = f"Recorded {units.counted(so_far.recorded, 'message')} in {path}"
            if so_far.gaps:
                text += f", with {units.counted(so_far.gaps, 'gap')} where the server may have dropped some"
            if so_far.error:
                text += f"; then {so_far.error}"
            self._notices.tell(text, "bad" if so_far.error else "warning" if so_far.gaps else "good")
        self._child = None
        self._count(None)

    def _count(self, count: int | None) -> None:
        self.count = count
        self.changed.emit()
