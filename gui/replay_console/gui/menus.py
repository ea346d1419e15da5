"""The menu bar, which also holds the window's shortcuts."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QPoint
from PySide6.QtGui import QAction, QActionGroup, QGuiApplication
from PySide6.QtWidgets import QMenu, QMenuBar

from replay_console.core import Job
from replay_console.gui.form import saving
from replay_console.gui.form.form import Form
from replay_console.gui.form.source import add_files, add_folder
from replay_console.gui.model.models import Models
from replay_console.gui.panels.workspace import Workspace
from replay_console.gui.tabs.tabs import Tabs
from replay_console.gui.widgets import dialogs
from replay_console.gui.widgets.basic import action, add_choice, button_for
from replay_console.gui.widgets.inspector import Inspector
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
        self._add(job, "Play a stream…", "Ctrl+Shift+T", form.source.stream.click)
        self._add(job, "Look at the files again", "F5", models.refresh)
        self._add(job, "Copy as command", "Ctrl+Shift+C", self._copy_command)
        job.addSeparator()
        self._add(job, "Quit", "Ctrl+Q", lambda: self.window().close())

        replay = self.addMenu("&Replay")
        # Space and the full stop type text in a field, so each action has a second key that works anywhere.
        self._add(replay, "Start or pause", "Space; Ctrl+Return", models.playback.play_or_pause)
        self._add(replay, "Step", ".; F10", models.playback.step)
        self._add(replay, "Stop", "Ctrl+.", models.player.stop)
        replay.addSeparator()
        self._add(replay, "Clear the breakpoints", "Ctrl+Shift+B", models.playback.clear_breakpoints)
        self._add(replay, "Clear the range", "", models.playback.clear_range)
        replay.addSeparator()
        sample = self._add(replay, "Try the sample", "", lambda: self._leave_job(models.try_sample))
        replay.aboutToShow.connect(lambda: sample.setEnabled(not models.player.is_active))

        self._add_records_menu(workspace.tabs)

        view = self.addMenu("&View")
        for number, tab in enumerate(workspace.tabs.all, 1):
            self._add(view, tab.title, f"Ctrl+{number}", partial(workspace.tabs.go_to, tab))
        view.addSeparator()
        timeline = workspace.controls.timeline
        self._add(view, "Go to the timeline", "Ctrl+T", timeline.setFocus)
        self._add(view, "Zoom in", "Ctrl++; Ctrl+=", timeline.zoom_in.click)
        self._add(view, "Zoom out", "Ctrl+-", timeline.zoom_out.click)
        self._add(view, "Show the whole timeline", "Ctrl+0", timeline.show_all)
        self._add(view, "Remove the plot", "Ctrl+Shift+P", timeline.remove_plot.click)
        view.addSeparator()
        fold = self._add(view, "Show or hide the job", "F9", lambda: self._show_form(form, form.isHidden()))
        self.fold = button_for(fold, "Hide the job")
        self.setCornerWidget(self.fold)
        self._add(view, "Go to the notice", "F6", workspace.notice.focus_offer)
        self._add(view, "Dismiss the notice", "Esc", models.notices.dismiss)
        view.addSeparator()
        models.player.ended.connect(lambda: self._show_form(form, True) if models.player.refusal else None)
        appearances = QActionGroup(self)
        for choice, title in (("system", "Follow the system"), ("light", "Light"), ("dark", "Dark")):
            is_chosen = choice == models.settings.appearance
            self.items[title] = add_choice(view, title, partial(self._choose_appearance, choice), is_chosen)
            appearances.addAction(self.items[title])

    def _add_records_menu(self, tabs: Tabs) -> None:
        menu, records, browser = self.addMenu("Re&cords"), tabs.records, self._models.browser
        find = records.find_bar

        def add(title: str, keys: str, act: Callable[[], object]) -> None:
            def act_on_records() -> None:
                tabs.open(records.title)
                act()

            self._add(menu, title, keys, act_on_records)

        def in_inspector(act: Callable[[Inspector], object]) -> Callable[[], object]:
            return lambda: tabs.current.inspector and act(tabs.current.inspector)

        add("Find", "Ctrl+F", find.start_typing)
        add("Find as text, regex or jq", "Ctrl+Shift+F", find.mode.choose_next)
        add("Next match", "F3", partial(browser.step_to_match, 1))
        add("Previous match", "Shift+F3", partial(browser.step_to_match, -1))
        add("Show only matches, or all", "F4", find.only.click)
        add("Use the search as a filter", "Shift+F4", find.use.click)
        add("Export the matches…", "Ctrl+Shift+E", find.ask_to_export)
        menu.addSeparator()
        add("Go to a time or a record…", "Ctrl+G", records.ask_where_to_go)
        add("Follow the playhead", "Ctrl+L", partial(browser.follow, True))
        add(
            "Columns…",
            "Ctrl+Shift+L",
            lambda: records.columns.menu().popup(records.columns.mapToGlobal(QPoint())),
        )
        menu.addSeparator()
        menu.addActions(records.commands.all)
        self._add(menu, "Edit and send…", "F2", lambda: tabs.current.edit_and_send())
        menu.addSeparator()
        self._add(menu, "Go to the inspector", "Ctrl+I", in_inspector(Inspector.focus_payload))
        self._add(menu, "Tree, text or hex", "F7", in_inspector(lambda one: one.view.choose_next()))
        self._add(menu, "Before or after shaping", "F8", in_inspector(lambda one: one.version.choose_next()))

    def _add(self, menu: QMenu, title: str, keys: str, act: Callable[[], object]) -> QAction:
        self.items[title] = action(self, title, keys, act)
        menu.addAction(self.items[title])
        return self.items[title]

    def _show_form(self, form: Form, is_shown: bool) -> None:
        form.setVisible(is_shown)
        self.fold.setText("Hide the job" if is_shown else "Show the job")
        self.setCornerWidget(self.fold)  # so that it is laid out again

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
        if command := self._models.job_files.command(self._models.player.snapshot.summary.seed):
            QGuiApplication.clipboard().setText(command)
            self._models.notices.tell(f"Copied: {command}")

    def _choose_appearance(self, choice: str) -> None:
        with self._models.settings.changing():
            self._models.settings.appearance = choice
        self._theme.choose(choice)
