"""The main window: it holds the form and the workspace, takes dropped files, and asks before closing."""

import asyncio
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QIcon
from PySide6.QtWidgets import QMainWindow

from replay_console.gui.form.form import Form
from replay_console.gui.form.saving import before_leaving_job
from replay_console.gui.menus import Menus
from replay_console.gui.model.models import Models
from replay_console.gui.panels.workspace import Workspace
from replay_console.gui.widgets import dialogs
from replay_console.gui.widgets.basic import splitter
from replay_console.gui.widgets.theme import Theme
from replay_console.resources import resource


class MainWindow(QMainWindow):
    def __init__(self, models: Models) -> None:
        super().__init__()
        self.models = models
        self.closed = asyncio.Event()
        self._may_close = False
        self.theme = Theme(self, models.settings.appearance)
        self.form = Form(models, self.theme)
        self.workspace = Workspace(models, self.theme)
        self.menus = Menus(models, self.form, self.workspace, self.theme)
        self.setMenuBar(self.menus)
        sides = splitter(Qt.Orientation.Horizontal, 1, {self.form: 310, self.workspace: 970})
        sides.setStretchFactor(1, 1)
        self.setCentralWidget(sides)
        self.setWindowIcon(QIcon(str(resource("icon.png"))))
        self.setAcceptDrops(True)

        self.resize(1280, 720)
        self._splitters = {"sides": sides, "panels": self.workspace.splitter}
        self.restoreGeometry(models.settings.layout.get("window", b""))
        for name, split in self._splitters.items():
            split.restoreState(models.settings.layout.get(name, b""))
        self.setFocus()
        models.player.began.connect(self._leave_field)
        models.draft.changed.watch(self._show_title)
        models.job_files.saved.connect(self._show_title)

    def close_without_asking(self) -> None:
        self._may_close = True
        self.close()

    def closeEvent(self, event: QCloseEvent) -> None:
        models = self.models
        is_recording = models.recording.count is not None
        is_busy = models.player.is_active or is_recording
        if (is_busy or models.job_files.has_unsaved_edits) and not self._may_close:
            event.ignore()
            leave = partial(before_leaving_job, self, models, self.close_without_asking)
            if is_busy:
                question = f"Stop the {'recording' if is_recording else 'replay'} and quit?"
                dialogs.ask(self, question, "What is in flight is finished first.", {"Stop and quit": leave})
            else:
                leave()
            return
        layout = {name: split.saveState() for name, split in self._splitters.items()}
        layout["window"] = self.saveGeometry()
        with self.models.settings.changing():
            self.models.settings.layout = {name: bytes(state.data()) for name, state in layout.items()}
        self.closed.set()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(any(url.isLocalFile() for url in event.mimeData().urls()))

    def dropEvent(self, event: QDropEvent) -> None:
        self.models.draft.add_paths(
            [url.toLocalFile() for url in event.mimeData().urls() if url.isLocalFile()]
        )
        event.setDropAction(Qt.DropAction.CopyAction)  # after a move, the file manager would delete them
        event.accept()

    def _leave_field(self) -> None:
        """Take the focus out of any field, so that Space pauses."""
        table = self.workspace.tabs.records.table
        (table if table.isVisible() else self).setFocus()

    def _show_title(self) -> None:
        file = self.models.draft.file
        self.setWindowTitle(f"{file.name}[*] – Replay Console" if file else "Replay Console")
        if file:
            self.setWindowModified(self.models.job_files.is_modified)
