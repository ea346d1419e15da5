"""The main window: it holds the form and the deck, takes drops, and closes in good order."""

import asyncio

from PySide6.QtCore import Qt
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QIcon
from PySide6.QtWidgets import QMainWindow

from replay_console.gui.deck.deck import Deck
from replay_console.gui.form.form import Form
from replay_console.gui.menus import Menus
from replay_console.gui.model.console import Console
from replay_console.gui.parts import dialogs
from replay_console.gui.parts.theme import Theme
from replay_console.gui.parts.widgets import splitter
from replay_console.resources import resource


class Window(QMainWindow):
    def __init__(self, console: Console) -> None:
        super().__init__()
        self.console = console
        self.closed = asyncio.Event()
        self._may_close = False
        self.theme = Theme(self, console.habits.appearance)
        self.form = Form(console)
        self.deck = Deck(console, self.theme)
        self.menus = Menus(console, self.deck, self.theme)
        self.setMenuBar(self.menus)
        sides = splitter(Qt.Orientation.Horizontal, 1, {self.form: 330, self.deck: 950})
        sides.setStretchFactor(1, 1)
        self.setCentralWidget(sides)
        self.setWindowIcon(QIcon(str(resource("icon.png"))))
        self.setAcceptDrops(True)

        self.resize(1280, 720)
        self._splitters = {"sides": sides, "deck": self.deck.splitter}
        self.restoreGeometry(console.habits.layout.get("window", b""))
        for name, split in self._splitters.items():
            split.restoreState(console.habits.layout.get(name, b""))
        self.setFocus()
        console.player.began.connect(self.setFocus)  # out of any field, so that Space pauses
        console.draft.changed.watch(self._show_title)
        console.jobs.saved.connect(self._show_title)

    def close_unasked(self) -> None:
        self._may_close = True
        self.close()

    def closeEvent(self, event: QCloseEvent) -> None:
        is_recording = self.console.recording.count is not None
        if (self.console.player.is_active or is_recording) and not self._may_close:
            event.ignore()
            question = f"Stop the {'recording' if is_recording else 'replay'} and quit?"
            dialogs.confirm(
                self, question, "What is in flight is finished first.", "Stop and quit", self.close_unasked
            )
            return
        layout = {name: split.saveState() for name, split in self._splitters.items()}
        layout["window"] = self.saveGeometry()
        with self.console.habits.changing():
            self.console.habits.layout = {name: bytes(state.data()) for name, state in layout.items()}
        self.closed.set()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(any(url.isLocalFile() for url in event.mimeData().urls()))

    def dropEvent(self, event: QDropEvent) -> None:
        self.console.draft.add_paths(
            [url.toLocalFile() for url in event.mimeData().urls() if url.isLocalFile()]
        )
        event.setDropAction(Qt.DropAction.CopyAction)  # after a move, the file manager would delete them
        event.accept()

    def _show_title(self) -> None:
        file = self.console.draft.file
        self.setWindowTitle(f"{file.name}[*] – Replay Console" if file else "Replay Console")
        if file:
            self.setWindowModified(self.console.jobs.is_modified)
