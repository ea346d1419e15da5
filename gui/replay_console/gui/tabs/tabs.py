"""The tab bar, with the current tab's tools beside it."""

from PySide6.QtWidgets import QFrame, QStackedWidget, QTabBar, QTableView

from replay_console.gui.model.models import Models
from replay_console.gui.tabs.compare import CompareTab
from replay_console.gui.tabs.files import FilesTab
from replay_console.gui.tabs.inspecting import field_actions
from replay_console.gui.tabs.log import LogTab
from replay_console.gui.tabs.monitor import MonitorTab
from replay_console.gui.tabs.problems import ProblemsTab
from replay_console.gui.tabs.records import RecordsTab
from replay_console.gui.tabs.tab import Tab
from replay_console.gui.widgets.basic import SideBySide, column, frame, row
from replay_console.gui.widgets.theme import Theme


class Tabs(QFrame):
    def __init__(self, models: Models, theme: Theme) -> None:
        super().__init__()
        self.setProperty("look", "card")
        self.records = RecordsTab(models, theme)
        self.problems = ProblemsTab(models, theme)
        self.monitor = MonitorTab(models, theme)
        self.compare = CompareTab(models, theme)
        self.files = FilesTab(models, theme)
        self.log = LogTab(models.notices, theme)
        self.all: list[Tab] = [self.records, self.problems, self.monitor, self.compare, self.files, self.log]
        for inspector in filter(None, (tab.inspector for tab in self.all)):
            for action in field_actions(models, lambda: self.open(self.records.title)):
                inspector.tree.offer(action)
        self.bar = QTabBar()
        self.bar.setDrawBase(False)
        self.bar.setExpanding(False)
        self.bar.setAccessibleName("Tabs")
        self._pages = QStackedWidget()
        for tab in self.all:
            self.bar.addTab(tab.title)
            self._pages.addWidget(tab)
        tools = frame(row(*(tab.tools for tab in self.all)))
        heading = SideBySide(self.bar, tools, least_letters=58 + 10 * len(self.all))
        heading.setProperty("look", "section")
        self.setLayout(column(heading, self._pages, gap=0, margins=(2, 1, 2, 3), stretch=self._pages))
        self.bar.currentChanged.connect(self._show_tab)
        self._show_tab(0)
        models.player.changed.connect(self.show_counts)
        models.archive.changed.connect(self.show_counts)
        models.comparing.changed.connect(self.show_counts)
        self.problems.show_record.clicked.connect(lambda: self.open(self.records.title))
        self.records.welcome.monitor.clicked.connect(lambda: self.open(self.monitor.title))

    @property
    def current(self) -> Tab:
        return self.all[self.bar.currentIndex()]

    def open(self, title: str) -> None:
        self.bar.setCurrentIndex([tab.title for tab in self.all].index(title))

    def go_to(self, tab: Tab) -> None:
        self.open(tab.title)
        if table := tab.findChild(QTableView):
            table.setFocus()

    def show_counts(self) -> None:
        for index, tab in enumerate(self.all):
            text = f"{tab.title}  {tab.count:,}" if tab.count else tab.title
            if text != self.bar.tabText(index):
                self.bar.setTabText(index, text)

    def _show_tab(self, index: int) -> None:
        self._pages.setCurrentIndex(index)
        for tab in self.all:
            tab.tools.setVisible(tab is self.current)
