"""The right side of the window."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QStackedWidget, QWidget

from replay_console.gui.model.models import Models
from replay_console.gui.panels.charts import Charts
from replay_console.gui.panels.controls import Controls
from replay_console.gui.panels.counters import Counters
from replay_console.gui.panels.notice_bar import NoticeBar
from replay_console.gui.panels.welcome import Welcome
from replay_console.gui.tabs.tabs import Tabs
from replay_console.gui.widgets.basic import column, frame, splitter
from replay_console.gui.widgets.theme import Theme


class Workspace(QWidget):
    def __init__(self, models: Models, theme: Theme) -> None:
        super().__init__()
        self._models = models
        self.controls = Controls(models, theme)
        self.notice = NoticeBar(models.notices, self)
        self.welcome = Welcome(models)
        self.counters = Counters(models.player)
        self.charts = Charts(models.player, theme, models.notices)
        self.tabs = Tabs(models, theme)
        details = frame(column(self.tabs, margins=(1, 1, 1, 3)), "card")
        self.splitter = splitter(Qt.Orientation.Vertical, 8, {self.charts: 1000, details: 1000})
        panels = column(self.counters, self.splitter)
        panels.setStretch(1, 1)
        self._pages = QStackedWidget()
        self._pages.addWidget(self.welcome)
        self._pages.addWidget(frame(panels))
        layout = column(self.controls, self.notice, self._pages, margins=(10, 10, 10, 10))
        layout.setStretch(2, 1)
        self.setLayout(layout)
        models.draft.changed.watch(self._show_page)
        models.player.changed.connect(self._show_page)

    def _show_page(self) -> None:
        """Before a run there is nothing to chart, so the preview gets the room."""
        self._pages.setCurrentIndex(bool(self._models.playback.job.paths))
        for panel in (self.counters, self.charts):
            panel.setVisible(self._models.player.has_played)
