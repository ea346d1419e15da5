"""All that the window and the engine have said."""

from replay_console.gui.model import wording
from replay_console.gui.model.notices import Notices
from replay_console.gui.tabs.tab import Tab
from replay_console.gui.widgets.table import Column, Table
from replay_console.gui.widgets.theme import Theme

_COLUMNS = (
    Column("Time", lambda line: wording.clock(line.time), 12, color=lambda _: "muted"),
    Column("Message", lambda line: line.text, color=lambda line: line.tone or "text"),
)


class LogTab(Tab):
    def __init__(self, notices: Notices, theme: Theme) -> None:
        self._notices = notices
        super().__init__(Table("Log", _COLUMNS, theme, lambda line: line.text), [], notices.logged)

    def refresh(self) -> None:
        self.table.show_rows(list(self._notices.lines), "Nothing has happened yet.")
        self.table.view.scrollToBottom()
