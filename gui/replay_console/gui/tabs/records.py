"""The whole archive in playing order, with find and the inspector."""

from functools import partial

from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QHideEvent, QShowEvent
from PySide6.QtWidgets import QMenu, QStackedWidget

from replay_console.core import Detail, field_name, units
from replay_console.gui.model import wording
from replay_console.gui.model.json_tree import root_of
from replay_console.gui.model.models import Models
from replay_console.gui.tabs.find_bar import FindBar
from replay_console.gui.tabs.inspecting import versions_of
from replay_console.gui.tabs.record_actions import RecordActions
from replay_console.gui.tabs.record_table import RecordTable
from replay_console.gui.tabs.tab import Tab
from replay_console.gui.tabs.welcome import Welcome
from replay_console.gui.widgets import dialogs
from replay_console.gui.widgets.basic import (
    CheckBox,
    ElidedLabel,
    Label,
    add_choice,
    button,
    button_for,
    column,
    frame,
    menu_button,
    open_menu,
    row,
    shortcut,
)
from replay_console.gui.widgets.inspector import Inspector
from replay_console.gui.widgets.table import ListAndDetail
from replay_console.gui.widgets.theme import Theme
from replay_console.gui.widgets.throttle import Throttle

MOST_OFFERED_FIELDS = 30


class RecordsTab(Tab):
    title = "Records"
    inspector: Inspector

    def __init__(self, models: Models, theme: Theme) -> None:
        self._models, self._browser, self._pages = models, models.browser, models.browser.pages
        self.welcome = Welcome(models)
        self.table = RecordTable(models, theme)
        self.find_bar = FindBar(models, theme, self.table.setFocus)
        self.commands = commands = RecordActions(self.table, models)
        self.inspector = Inspector(theme, button_for(commands.edit))
        self.work = ElidedLabel("small", at_right=True)
        self.follow = CheckBox("Follow", self._browser.follow, "compact", name="Follow the playhead")
        self.go_to = button("Go to…", self.ask_where_to_go, "link", name="Go to a time or a record (Ctrl+G)")
        self.columns = menu_button("Columns", "Choose fields to show as columns")
        menu = self.columns.menu()
        menu.aboutToShow.connect(partial(self._list_columns, menu))
        self.notes = Label(look="small", wrap=True)
        self.use_times = button("Use them", self._use_times, "link", name="Use them as the timestamp")
        self._notes_row = frame(
            row(self.notes, self.use_times, margins=(11, 3, 6, 2), stretch=self.notes), "footer"
        )

        rows = ListAndDetail(frame(row(self.table, self.table.scroll_bar, gap=0)), self.inspector)
        self._stack = QStackedWidget()
        self._stack.addWidget(self.welcome)
        self._stack.addWidget(frame(column(self.find_bar, rows, self._notes_row, gap=0, stretch=rows)))
        buttons = [
            button_for(commands.play_from),
            button_for(commands.play_to),
            button_for(commands.breakpoint, "Breakpoint"),
        ]
        self._tools = frame(
            row(self.work, *buttons, self.go_to, self.columns, self.follow, gap=2, stretch=self.work)
        )
        super().__init__(self._stack, [self._tools], models.player.changed, models.archive.changed)

        # What the user does shows at once. What a run does shows a few times a second.
        self._at_once = Throttle(self, 0, self.refresh)
        for signal in (self._browser.changed, models.playback.changed):
            signal.connect(lambda: self._at_once.request() if self.isVisible() else None)
        self._slow_timer = Throttle(self, 300, self._show_work)
        shortcut(self.table, "Copy the record", "Ctrl+C", commands.copy)
        shortcut(self.table, "Inspect", "Return", self.inspector.focus_payload)
        self.table.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.table.customContextMenuRequested.connect(self._open_row_menu)
        header = self.table.horizontalHeader()
        header.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        header.customContextMenuRequested.connect(lambda point: menu.popup(header.mapToGlobal(point)))

    def showEvent(self, event: QShowEvent) -> None:
        self._browser.is_in_view = True
        self._browser.follow(self._browser.is_following)
        super().showEvent(event)

    def hideEvent(self, event: QHideEvent) -> None:
        self._browser.is_in_view = False
        self.commands.refresh()

    def edit_and_send(self) -> None:
        self.commands.edit.trigger()

    def ask_where_to_go(self) -> None:
        question = "A record's number, or a time such as 02:17 or 2026-03-14 02:17:21"
        dialogs.ask_text(self, "Go to", question, "", self._browser.go_to)

    def refresh(self) -> None:
        browser, has_source = self._browser, bool(self._pages.job.paths)
        self._stack.setCurrentIndex(has_source)
        self._tools.setVisible(has_source)
        self.table.empty_text = self._why_empty()
        self.table.refresh()
        self.find_bar.refresh()
        self.commands.refresh()
        self.follow.setChecked(browser.is_following)
        self.follow.setVisible(self._models.player.is_active and not self._models.index.is_live)
        if detail := browser.detail:
            self.inspector.show_record(
                f"Record {detail.row.n:,}", versions_of(detail, self._failure_of(detail))
            )
        else:
            self.inspector.show_record("", {})
        if self._pages.is_loading:
            self._slow_timer.request()
        else:
            self._show_work()
        self._show_notes()

    def _failure_of(self, detail: Detail) -> str:
        failures = self._models.player.problems.listed if detail.row.n in self._models.marks.failed else ()
        return next(
            (one.error or "" for one in failures if getattr(one, "number", None) == detail.row.n - 1), ""
        )

    def _show_work(self) -> None:
        count = len(self._browser.selected)
        self.work.setText(
            "Reading…  " if self._pages.is_loading else f"{count:,} selected  " if count > 1 else ""
        )

    def _why_empty(self) -> str:
        search = self._models.search
        if self._pages.problem:
            return wording.sentence(self._pages.problem)
        if search.shown_matches is not None and not len(search.shown_matches):
            return "Searching…" if search.is_running else "No record matches."
        return "Reading…" if self._pages.is_loading else "The archive has no records."

    def _show_notes(self) -> None:
        job, archive = self._models.draft.job, self._models.archive
        preview, hints = archive.preview, archive.hints
        notes = [self._pages.problem] if self._pages.problem and self._pages.rows else []
        notes += [note.text for note in preview.notes[:2]] if preview and self._pages.rows else []
        if preview and len(preview.messages) == 1 and not job.select and hints.get("select"):
            notes.append(
                f"All of it is one message. To send its records, set --select to {hints['select'][0]}"
            )
        if not job.record_start and hints.get("record_start"):
            notes.append(
                "Some records seem to span lines. To keep them whole, open the list of --record-start"
            )
        if preview and (failures := preview.failures):
            notes.append(
                f"{units.counted(len(failures), 'record')} near the start would fail, first {failures[0]}"
            )
        if (progress := self._models.search.progress).problems:
            notes.append(f"{progress.problems:,} could not be searched, first {progress.first_problem}")
        tone = "warning" if notes else ""
        is_untimed = all(row.time is None for row in self._pages.rows) and not self._models.player.is_active
        stamp = archive.likely_stamp if is_untimed and not job.has_timestamp else {}
        if stamp:
            where = f" in “{stamp['timestamp']}”" if "timestamp" in stamp else ""
            notes.append(f"These records have times{where}, which can order the files and set the pace.")
        self.notes.show_text(wording.in_form_terms("\n".join(notes))[:1000], tone)
        self.use_times.setVisible(bool(stamp))
        self._notes_row.setVisible(bool(notes))

    def _use_times(self) -> None:
        self._models.draft.set(**self._models.archive.likely_stamp)

    def _open_row_menu(self, point: QPoint) -> None:
        offered = [*self.commands.all, self.commands.edit, self.table.actions()[0]]
        open_menu(self.table.viewport(), point, offered)

    def _list_columns(self, menu: QMenu) -> None:
        shown, detail = self._pages.fields, self._browser.detail
        root = root_of(detail.fields) if detail else None
        offered = [field_name(node.path) for node in root.children()[0][:MOST_OFFERED_FIELDS]] if root else []
        menu.clear()
        for field in dict.fromkeys([*offered, *shown]):
            others = [one for one in shown if one != field]
            toggle = partial(self._pages.set_fields, others if field in shown else [*shown, field])
            add_choice(menu, field, toggle, field in shown)
        menu.addSeparator()
        menu.addAction(
            "Another field…",
            partial(dialogs.ask_text, self, "Add a column", "A field, such as user.id", "", self._add_column),
        )

    def _add_column(self, field: str) -> None:
        if field := field.strip().removeprefix("."):
            self._pages.set_fields([*self._pages.fields, field])
