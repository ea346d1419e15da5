"""The tab bar, with the current tab's tools at its right."""

from PySide6.QtWidgets import QStackedWidget, QTabBar, QWidget

from replay_console.gui.model.models import Models
from replay_console.gui.tabs.files import FilesTab
from replay_console.gui.tabs.log import LogTab
from replay_console.gui.tabs.monitor import MonitorTab
from replay_console.gui.tabs.preview import PreviewTab
from replay_console.gui.tabs.problems import ProblemsTab
from replay_console.gui.widgets.basic import STRETCH, column, frame, row
from replay_console.gui.widgets.theme import Theme

TITLES = ("Preview", "Problems", "Monitor", "Files", "Log")


class Tabs(QWidget):
    def __init__(self, models: Models, theme: Theme) -> None:
        super().__init__()
        self._models = models
        self.preview = PreviewTab(models, theme)
        self.problems = ProblemsTab(models, theme)
        self.monitor = MonitorTab(models, theme)
        self.files = FilesTab(models, theme)
        self.log = LogTab(models.notices, theme)
        self._tabs = (self.preview, self.problems, self.monitor, self.files, self.log)
        self.bar = QTabBar()
        self.bar.setDrawBase(False)
        self.bar.setExpanding(False)
        self.bar.setAccessibleName("Details")
        self._pages = QStackedWidget()
        for title, tab in zip(TITLES, self._tabs, strict=True):
            self.bar.addTab(title)
            self._pages.addWidget(tab)
        heading = row(self.bar, STRETCH, *(tab.tools for tab in self._tabs), gap=0, margins=(2, 0, 0, 0))
        self.setLayout(column(frame(heading, "section"), self._pages, gap=0))
        self.bar.currentChanged.connect(self._show_tab)
        self._show_tab(0)
        models.player.changed.connect(self._count)
        models.archive.changed.connect(self._count)

    def open(self, title: str) -> None:
        self.bar.setCurrentIndex(TITLES.index(title))

    def _show_tab(self, index: int) -> None:
        self._pages.setCurrentIndex(index)
        for place, tab in enumerate(self._tabs):
            tab.tools.setVisible(place == index)

    def _count(self) -> None:
        counts = {"Problems": self._models.player.problems.count, "Files": len(self._models.archive.files)}
        for title, count in counts.items():
            index, text = TITLES.index(title), f"{title}  {count:,}" if count else title
            if text != self.bar.tabText(index):
                self.bar.setTabText(index, text)
