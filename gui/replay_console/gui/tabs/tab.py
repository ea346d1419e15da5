"""What the tabs share: one that is out of sight does no work."""

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from replay_console.gui.model.signal import Signal
from replay_console.gui.widgets.basic import column, frame, row
from replay_console.gui.widgets.table import Table
from replay_console.gui.widgets.throttle import Throttle

REFRESH_MS = 250


class Tab(QWidget):
    def __init__(self, table: Table, tools: list[QWidget], *signals: Signal) -> None:
        """`tools` sit beside the tab bar. The tab refreshes, a few times a second at most, on `signals`."""
        super().__init__()
        self.table = table
        self.tools = frame(row(*tools, gap=4, margins=(0, 3, 6, 3)))
        self.rows = column(table, gap=0)
        self.setLayout(self.rows)
        self._refreshing = Throttle(self, REFRESH_MS, self.refresh)
        for signal in signals:
            signal.connect(self._refresh_soon)

    def refresh(self) -> None:
        raise NotImplementedError

    def showEvent(self, event: QShowEvent) -> None:
        self.refresh()

    def _refresh_soon(self) -> None:
        if self.isVisible():
            self._refreshing.request()
