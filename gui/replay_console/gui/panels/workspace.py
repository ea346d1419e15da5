"""The right side of the window."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from replay_console.gui.model.models import Models
from replay_console.gui.panels.charts import Charts
from replay_console.gui.panels.controls import Controls
from replay_console.gui.panels.notice_bar import NoticeBar
from replay_console.gui.tabs.tabs import Tabs
from replay_console.gui.widgets.basic import column, splitter
from replay_console.gui.widgets.theme import Theme


class Workspace(QWidget):
    def __init__(self, models: Models, theme: Theme) -> None:
        super().__init__()
        self.controls = Controls(models, theme)
        self.charts = Charts(models.player, theme, models.notices)
        self.tabs = Tabs(models, theme)
        self.notice = NoticeBar(models.notices, self)
        self.splitter = splitter(
            Qt.Orientation.Vertical, 7, {self.controls: 1, self.charts: 1, self.tabs: 1000}
        )
        self.splitter.setStretchFactor(2, 1)
        # The notice is last, so that no row moves under the pointer when one appears.
        self.setLayout(column(self.splitter, self.notice, gap=7, margins=(8, 8, 8, 8), stretch=self.splitter))
        models.player.changed.watch(lambda: self.charts.setVisible(models.player.has_played))
