"""The models of one window."""

from replay_console.gui.model.archive_index import ArchiveIndex
from replay_console.gui.model.archive_info import ArchiveInfo
from replay_console.gui.model.archive_queries import ArchiveQueries
from replay_console.gui.model.comparing import Comparing
from replay_console.gui.model.connection_check import ConnectionCheck
from replay_console.gui.model.connections import Connections
from replay_console.gui.model.draft import Draft
from replay_console.gui.model.field_plot import FieldPlot
from replay_console.gui.model.job_files import JobFiles, sample_job
from replay_console.gui.model.latest_task import LatestTask
from replay_console.gui.model.monitor import Monitor
from replay_console.gui.model.notices import Notices
from replay_console.gui.model.playback import PlaybackControls
from replay_console.gui.model.player import Player
from replay_console.gui.model.private_server import PrivateServer
from replay_console.gui.model.record_browser import RecordBrowser
from replay_console.gui.model.recording import MonitorRecording
from replay_console.gui.model.row_marks import RowMarks
from replay_console.gui.model.runs import Runs
from replay_console.gui.model.search import Search
from replay_console.gui.model.sending import Sending
from replay_console.gui.model.settings import Settings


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
        self._queries: list[ArchiveQueries] = []

        def new_queries(*, is_urgent: bool = False) -> ArchiveQueries:
            self._queries.append(made := ArchiveQueries(self.draft, self.connections, is_urgent=is_urgent))
            return made

        self.archive = ArchiveInfo(self.draft, new_queries())
        self.index = ArchiveIndex(self.draft, self.player, new_queries())
        self.connection_check = ConnectionCheck(self.draft, self.connections, self.archive)
        self.player.ended.connect(self.connection_check.repeat)
        self.monitor = Monitor(self.connections, self.archive)
        self.recording = MonitorRecording(self.connections, self.notices)
        self.runs = Runs(self.draft, self.player, self.archive, self.connections, self.monitor, self.notices)
        self.playback = PlaybackControls(self.draft, self.player, self.index, self.runs, self.notices)
        self.marks = RowMarks(self.index, self.player)
        self.search = Search(self.draft, self.index, self.notices, new_queries)
        self.browser = RecordBrowser(
            self.index, self.search, self.player, self.notices, new_queries(is_urgent=True)
        )
        self.draft.loaded.connect(lambda: self.browser.pages.set_fields([]))
        self.plot = FieldPlot(self.index, self.notices, new_queries())
        self.sending = Sending(self.index, self.archive, self.connections, self.notices)
        self.comparing = Comparing(self.draft, self.connections, new_queries())
        self._refreshing = LatestTask()

    def refresh(self) -> None:
        """Look at the files again, since they have changed on disk."""

        async def refresh() -> None:
            await self.browser.reopen()
            self.archive.refresh()
            self.index.refresh()

        self._refreshing.start(refresh())

    def try_sample(self) -> None:
        if not self.player.is_active:
            self.draft.load(sample_job())
            self.monitor.listen(self.draft.job)
            self.runs.start()

    async def close(self) -> None:
        """End every process that the window started."""
        self.monitor.stop()
        self.connections.close()
        await self.runs.close()
        self.connection_check.close()
        await self.recording.finish()
        self._refreshing.cancel()
        await self.sending.close()
        for queries in reversed(self._queries):
            await queries.close()
        self.search.close()
        await self.server.stop()
