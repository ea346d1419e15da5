"""All that the window and the engine have said."""

from PySide6.QtWidgets import QPlainTextEdit

from replay_console.gui.model import wording
from replay_console.gui.model.notices import Notices
from replay_console.gui.tabs.tab import Tab
from replay_console.gui.widgets.table import TextColumn, TextTable
from replay_console.gui.widgets.theme import Theme

_COLUMNS = (
    TextColumn("Time", lambda line: wording.clock(line.time), 12, color="muted"),
    TextColumn("Message", lambda line: line.text, color=lambda line: line.tone or "text"),
)


class LogTab(Tab):
    title = "Log"

    def __init__(self, notices: Notices, theme: Theme) -> None:
        self._notices = notices
        self.table = TextTable("Log", _COLUMNS, theme)
        detail = QPlainTextEdit()
        detail.setReadOnly(True)
        detail.setProperty("look", "detail")
        detail.setAccessibleName("The whole line")
        content = self.table.with_detail(detail, lambda line: detail.setPlainText(line.text))
        super().__init__(content, [], notices.logged)

    def refresh(self) -> None:
        chosen, lines = self.table.chosen, list(self._notices.lines)
        self.table.show_rows(lines, "Nothing has happened yet.")
        if chosen in lines:
            self.table.selectRow(lines.index(chosen))
        else:
            self.table.scrollToBottom()
