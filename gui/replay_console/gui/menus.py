"""The menu bar, which also holds the window's shortcuts."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtGui import QAction, QActionGroup, QGuiApplication, QKeySequence
from PySide6.QtWidgets import QMenu, QMenuBar

from replay_console.core import Job
from replay_console.gui.form import saving
from replay_console.gui.form.form import Form
from replay_console.gui.form.source import add_files, add_folder
from replay_console.gui.model.models import Models
from replay_console.gui.panels.workspace import Workspace
from replay_console.gui.widgets import dialogs
from replay_console.gui.widgets.theme import Theme


class Menus(QMenuBar):
    def __init__(self, models: Models, form: Form, workspace: Workspace, theme: Theme) -> None:
        super().__init__()
        self._models, self._theme = models, theme
        self.items: dict[str, QAction] = {}
        draft = models.draft

        job = self.addMenu("&Job")
        self._add(job, "New", "Ctrl+N", lambda: self._leave_job(draft.load, Job()))
        self._add(job, "Open…", "Ctrl+O", lambda: dialogs.choose_file(self, "Open a job", self._open))
        self.recent = job.addMenu("Open recent")
        job.aboutToShow.connect(self._list_recent)
        self._add(job, "Save", "Ctrl+S", lambda: saving.save(self, models))
        self._add(job, "Save as…", "Ctrl+Shift+S", lambda: saving.save_as(self, models))
        job.addSeparator()
        self._add(job, "Add files…", "Ctrl+Shift+O", lambda: add_files(self, draft))
        self._add(job, "Add a folder…", "", lambda: add_folder(self, draft))
        self._add(job, "Look at the files again", "F5", models.archive.refresh)
        self._add(job, "Copy as command", "Ctrl+Shift+C", self._copy_command)
        job.addSeparator()
        self._add(job, "Quit", "Ctrl+Q", lambda: self.window().close())

        replay = self.addMenu("&Replay")
        # Space and the full stop type text in a field, so each action has a second key that works anywhere.
        self._add(replay, "Start or pause", "Space; Ctrl+Return", models.playback.play_or_pause)
        self._add(replay, "Step", ".; F10", models.playback.step)
        self._add(replay, "Stop", "Ctrl+.", models.player.stop)
        replay.addSeparator()
        self._add(replay, "Go to the timeline", "Ctrl+T", workspace.controls.timeline.setFocus)
        self._add(replay, "Clear the slice", "", lambda: models.playback.slice(0, 1))
        replay.addSeparator()
        self._add(replay, "Try the sample", "", lambda: self._leave_job(models.try_sample))

        view = self.addMenu("&View")
        for number, tab in enumerate(workspace.tabs.all, 1):
            self._add(view, tab.title, f"Ctrl+{number}", partial(workspace.tabs.open, tab.title))
        view.addSeparator()
        self._add(view, "Show or hide the job", "F9", lambda: form.setVisible(not form.isVisible()))
        self._add(view, "Go to the notice", "F6", workspace.notice.focus_offer)
        self._add(view, "Dismiss the notice", "Esc", models.notices.dismiss)
        view.addSeparator()
        appearances = QActionGroup(self)
        for choice, title in (("system", "Follow the system"), ("light", "Light"), ("dark", "Dark")):
            action = appearances.addAction(
                self._add(view, title, "", partial(self._choose_appearance, choice))
            )
            action.setCheckable(True)
            action.setChecked(choice == models.settings.appearance)

    def _add(self, menu: QMenu, title: str, keys: str, act: Callable[[], object]) -> QAction:
        action = self.items[title] = menu.addAction(title)
        action.setShortcuts(QKeySequence.listFromString(keys))
        action.triggered.connect(lambda: act())
        return action

    def _list_recent(self) -> None:
        self.recent.clear()
        for file in self._models.job_files.recent:
            self.recent.addAction(str(file).replace("&", "&&"), partial(self._open, file))
        self.recent.setEnabled(not self.recent.isEmpty())

    def _leave_job(self, then: Callable[..., object], *arguments: object) -> None:
        saving.before_leaving_job(self, self._models, lambda: then(*arguments))

    def _open(self, file: Path) -> None:
        self._leave_job(self._models.job_files.open, file)

    def _copy_command(self) -> None:
        if command := self._models.job_files.command():
            QGuiApplication.clipboard().setText(command)
            self._models.notices.tell(f"Copied: {command}")

    def _choose_appearance(self, choice: str) -> None:
        with self._models.settings.changing():
            self._models.settings.appearance = choice
        self._theme.choose(choice)
