"""Turns many requests to repaint into one."""

from collections.abc import Callable

from PySide6.QtCore import QObject, QTimer


class Throttle(QTimer):
    def __init__(self, parent: QObject, milliseconds: int, act: Callable[[], None]) -> None:
        super().__init__(parent)
        self.setSingleShot(True)
        self.setInterval(milliseconds)
        self.timeout.connect(act)

    def request(self) -> None:
        if not self.isActive():
            self.start()
