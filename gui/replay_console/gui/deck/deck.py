"""The right side of the window."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QStackedWidget, QWidget

from replay_console.gui.deck.banner import Banner
from replay_console.gui.deck.charts import Charts
from replay_console.gui.deck.tiles import Tiles
from replay_console.gui.deck.transport import Transport
from replay_console.gui.deck.welcome import Welcome
from replay_console.gui.model.console import Console
from replay_console.gui.parts.theme import Theme
from replay_console.gui.parts.widgets import column, frame, splitter
from replay_console.gui.tabs.tabs import Tabs


class Deck(QWidget):
    def __init__(self, console: Console, theme: Theme) -> None:
        super().__init__()
        self._console = console
        self.transport = Transport(console, theme)
        self.banner = Banner(console.notices, self)
        self.welcome = Welcome(console)
        self.tiles = Tiles(console.player)
        self.charts = Charts(console.player, theme, console.notices)
        self.tabs = Tabs(console, theme)
        details = frame(column(self.tabs, margins=(1, 1, 1, 3)), "card")
        self.splitter = splitter(Qt.Orientation.Vertical, 8, {self.charts: 1000, details: 1000})
        instruments = column(self.tiles, self.splitter)
        instruments.setStretch(1, 1)
        self._pages = QStackedWidget()
        self._pages.addWidget(self.welcome)
        self._pages.addWidget(frame(instruments))
        layout = column(self.transport, self.banner, self._pages, margins=(10, 10, 10, 10))
        layout.setStretch(2, 1)
        self.setLayout(layout)
        console.draft.changed.watch(self._turn_page)
        console.player.changed.connect(self._turn_page)

    def _turn_page(self) -> None:
        """Before a run there is nothing to chart, so the preview gets the room."""
        self._pages.setCurrentIndex(bool(self._console.job.paths))
        for instrument in (self.tiles, self.charts):
            instrument.setVisible(self._console.player.has_played)
