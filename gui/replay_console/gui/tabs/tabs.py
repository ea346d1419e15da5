"""The tab bar, with the current tab's tools at its right."""

from PySide6.QtWidgets import QStackedWidget, QTabBar, QWidget

from replay_console.gui.model.console import Console
from replay_console.gui.parts.theme import Theme
from replay_console.gui.parts.widgets import STRETCH, column, frame, row
from replay_console.gui.tabs.files import FilesTab
from replay_console.gui.tabs.log import LogTab
from replay_console.gui.tabs.monitor import MonitorTab
from replay_console.gui.tabs.preview import PreviewTab
from replay_console.gui.tabs.problems import ProblemsTab

TITLES = ("Preview", "Problems", "Monitor", "Files", "Log")


class Tabs(QWidget):
    def __init__(self, console: Console, theme: Theme) -> None:
        super().__init__()
        self._console = console
        self.preview = PreviewTab(console, theme)
        self.problems = ProblemsTab(console, theme)
        self.monitor = MonitorTab(console, theme)
        self.files = FilesTab(console, theme)
        self.log = LogTab(console.notices, theme)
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
        self.bar.currentChanged.connect(self._turn_to)
        self._turn_to(0)
        console.player.changed.connect(self._count)
        console.survey.changed.connect(self._count)

    def open(self, title: str) -> None:
        self.bar.setCurrentIndex(TITLES.index(title))

    def _turn_to(self, index: int) -> None:
        self._pages.setCurrentIndex(index)
        for place, tab in enumerate(self._tabs):
            tab.tools.setVisible(place == index)

    def _count(self) -> None:
        counts = {"Problems": self._console.player.problem_count, "Files": len(self._console.survey.files)}
        for title, count in counts.items():
            index, text = TITLES.index(title), f"{title}  {count:,}" if count else title
            if text != self.bar.tabText(index):
                self.bar.setTabText(index, text)
