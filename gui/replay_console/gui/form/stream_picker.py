"""Lists a server's streams, so that one can be chosen as the source."""

from PySide6.QtWidgets import QDialog, QWidget

from replay_console.core import ConnectionSettings, ReplayError, units
from replay_console.gui.model import wording
from replay_console.gui.model.latest_task import LatestTask
from replay_console.gui.model.models import Models
from replay_console.gui.widgets.basic import ElidedLabel, button, column, frame, row
from replay_console.gui.widgets.table import TextColumn, TextTable
from replay_console.gui.widgets.theme import Theme

_COLUMNS = (
    TextColumn("Stream", lambda stream: stream.config.name, 18),
    TextColumn("Subjects", lambda stream: ", ".join(stream.config.subjects), color="accent"),
    TextColumn("Messages", lambda stream: f"{stream.state.messages:,}", 12, is_number=True),
    TextColumn("Size", lambda stream: units.format_size(stream.state.bytes), 8, is_number=True),
    TextColumn(
        "Latest (UTC)",
        lambda stream: stream.state.last_ts[:19].replace("T", " ") if stream.state.messages else "",
        18,
    ),
)


class StreamPicker(QDialog):
    def __init__(self, parent: QWidget, models: Models, theme: Theme) -> None:
        super().__init__(parent.window())
        self.setWindowTitle("Play a stream")
        self._models = models
        self.server = ElidedLabel(look="muted")
        self.table = TextTable("Streams", _COLUMNS, theme)
        self.choose = button("Use as the source", self._choose, "primary")
        self.choose.setDefault(True)
        self.choose.setEnabled(False)
        self.table.doubleClicked.connect(self._choose)
        footer = row(self.server, button("Cancel", self.reject), self.choose, stretch=self.server)
        listing = frame(row(self.table, margins=(1, 1, 1, 1)), "card")
        self.setLayout(column(listing, footer, gap=12, margins=(16, 16, 16, 16), stretch=listing))
        self.resize(760, 380)
        self._listing = LatestTask()
        self._listing.start(self._list())
        self.finished.connect(self._listing.cancel)

    async def _list(self) -> None:
        from replay_console.core import describe_server

        self.table.show_rows((), "Connecting…")
        try:
            settings = ConnectionSettings.of_source(
                *await self._models.connections.login_for(self._models.draft.job)
            )
            self.server.setText(f"On {settings.describe()}")
            streams = (await describe_server(settings)).streams
        except ReplayError as error:
            advice = "Name the server in “Server”, or in “Source server” if the messages go to another."
            self.table.show_rows((), f"{wording.sentence(str(error))}\n\n{advice}")
            return
        why_empty = (
            "The server has no JetStream, or this user may not list its streams."
            if streams is None
            else "The server has no streams."
        )
        self.table.show_rows(streams or (), why_empty)
        self.table.selectRow(0)
        self.choose.setEnabled(bool(streams))

    def _choose(self) -> None:
        if stream := self.table.chosen:
            self._models.draft.set(path=[f"stream:{stream.config.name}"])
            self.accept()
