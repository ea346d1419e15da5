"""The Test button: whether the server answers, and whether a stream would store the job's messages."""

from contextlib import closing
from datetime import datetime

from replay_console.core import Job, ReplayError, intersections, units
from replay_console.gui.model.archive_info import ArchiveInfo
from replay_console.gui.model.connections import Connections, connection_of
from replay_console.gui.model.draft import Draft
from replay_console.gui.model.latest_task import LatestTask
from replay_console.gui.model.notices import Tone
from replay_console.gui.model.signal import Signal


class ConnectionCheck:
    def __init__(self, draft: Draft, connections: Connections, archive: ArchiveInfo) -> None:
        self._draft, self._connections, self._archive = draft, connections, archive
        self._testing = LatestTask()
        self._tested: dict[str, object] | None = None  # the connection options
        self._status: tuple[str, Tone] = ("", "")
        self.streams: dict[str, list[str]] | None = None  # their subjects, by name; None without JetStream
        self.changed = Signal()
        archive.changed.connect(self._follow_job)

    @property
    def result(self) -> tuple[str, Tone]:
        """For the job as it is now, since its subjects may have changed after the test."""
        text, tone = self._status
        job = self._draft.job
        stored = [output for output in self._draft.outputs if output.is_nats and output.traits.acknowledges]
        if tone != "good" or not stored:
            return text, tone
        if self.streams is None:
            return f"{text}, but the job needs it", "bad"
        taken = [pattern for patterns in self.streams.values() for pattern in patterns]
        for output in stored:
            if output.create_stream is None or output.create_stream in self.streams:
                for subject in self._archive.subjects(job, output):
                    if not intersections([subject], taken):
                        return (
                            f"{text}. No stream takes {subject}: change --subject, or set --create-stream",
                            "bad",
                        )
        return text, tone

    def start(self) -> None:
        self._tested = connection_of(self._draft.job)
        self._report("Connecting…", "")
        self._testing.start(self._test(self._draft.job))

    def repeat(self) -> None:
        """Test again if the last test still stands, since a run may have created a stream."""
        if self._testing.is_busy:
            self.start()

    def close(self) -> None:
        self._testing.cancel()

    async def _test(self, job: Job) -> None:
        from replay_console.core import Client, describe_server

        lead = ""
        try:
            settings = await self._connections.settings(job)
            # This connection stays open, so that the result changes when the server goes away.
            with closing(await Client(settings).connect()) as connection:
                server = await describe_server(settings)
                found = {stream.config.name: stream.config.subjects for stream in server.streams or ()}
                self.streams = None if server.streams is None else found
                count = "no JetStream" if server.streams is None else units.counted(len(found), "stream")
                self._report(f"Connected: NATS {server.version}, {count}", "good")
                lead = "Disconnected at {:%H:%M:%S}: "
                await connection.wait()
        except ReplayError as error:
            self.streams = None
            self._report(lead.format(datetime.now()) + str(error), "bad")

    def _report(self, text: str, tone: Tone) -> None:
        self._status = text, tone
        self.changed.emit()

    def _follow_job(self) -> None:
        if connection_of(self._draft.job) != self._tested:
            self._testing.cancel()
            self._tested, self.streams, self._status = None, None, ("", "")
        self.changed.emit()
