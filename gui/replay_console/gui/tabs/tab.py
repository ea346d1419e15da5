"""What the tabs share. To add one, subclass Tab and list it in tabs.py."""

from collections.abc import Sequence

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from replay_console.gui.model.signal import Signal
from replay_console.gui.widgets.basic import Item, column, frame, row
from replay_console.gui.widgets.inspector import Inspector
from replay_console.gui.widgets.throttle import Throttle

REFRESH_MS = 250


class Tab(QWidget):
    """A tab that is out of sight does no work."""

    title: str
    inspector: Inspector | None = None

    def __init__(self, content: QWidget, tools: Sequence[Item], *signals: Signal) -> None:
        """`tools` sit beside the tab bar. The tab refreshes, a few times a second at most, on `signals`."""
        super().__init__()
        self.tools = frame(row(*tools, gap=4, margins=(6, 3, 6, 3)))
        self.setLayout(column(content))
        self._refreshing = Throttle(self, REFRESH_MS, self.refresh)
        for signal in signals:
            signal.connect(self._refresh_soon)

    @property
    def count(self) -> int:
        """Shown after the title, unless it is 0."""
        return 0

    def refresh(self) -> None:
        raise NotImplementedError

    def edit_and_send(self) -> None:
        """Edit the chosen record and send it, in a tab that has records to send."""

    def showEvent(self, event: QShowEvent) -> None:
        self.refresh()

    def _refresh_soon(self) -> None:
        if self.isVisible():
            self._refreshing.request()
