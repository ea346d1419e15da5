"""Find: what to look for, the count of matches, and what can be done with them."""

from collections.abc import Callable

from PySide6.QtCore import QEvent, QRectF, Qt
from PySide6.QtGui import QColor, QFocusEvent, QKeyEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QFrame

from replay_console.gui.model.models import Models
from replay_console.gui.model.search import Mode, Search
from replay_console.gui.widgets import dialogs
from replay_console.gui.widgets.basic import (
    CheckBox,
    ElidedLabel,
    Remark,
    Segments,
    SideBySide,
    button,
    column,
    frame,
    icon_button,
    keeps_key,
    row,
    set_tone,
)
from replay_console.gui.widgets.editors import Line
from replay_console.gui.widgets.theme import Theme

_MODES: dict[str, Mode] = {"Text": "text", "Regex": "regex", "jq": "jq"}
_PLACEHOLDERS = {
    "text": "Find in the whole archive (Ctrl+F)",
    "regex": r"A regular expression, such as timeout|5\d\d",
    "jq": 'A condition, such as .status == 500 and .path == "/pay"',
}


class _FindLine(Line):
    def __init__(self, search: Search) -> None:
        super().__init__(lambda text: search.find(search.mode, text, is_typed=True), name="Find")
        self._search = search

    def focusInEvent(self, event: QFocusEvent) -> None:
        self._search.prepare()
        super().focusInEvent(event)

    def event(self, event: QEvent) -> bool:
        """Esc belongs to the search here, and not to the window's shortcut for the notice."""
        return keeps_key(event, Qt.Key.Key_Escape) or super().event(event)


class FindBar(QFrame):
    def __init__(self, models: Models, theme: Theme, to_rows: Callable[[], object]) -> None:
        """`to_rows` moves the focus to the records."""
        super().__init__()
        self.setProperty("look", "section")
        self._models, self._search, self._theme, self._to_rows = models, models.search, theme, to_rows
        self.mode = Segments(list(_MODES), self._choose_mode)
        self.line = _FindLine(models.search)
        self.case = button(
            "Aa",
            lambda: self._search.match_case(self.case.isChecked()),
            "toggle",
            name="Match upper and lower case",
        )
        self.case.setCheckable(True)
        self.count = ElidedLabel("small", at_right=True)
        self.count.setMinimumWidth(self.fontMetrics().horizontalAdvance("10,000 of 100,000"))
        self.cancel = button("Cancel", self._search.cancel, "link", name="Cancel the search (Esc)")
        step = models.browser.step_to_match
        self.previous = icon_button("up", lambda: step(-1), "Previous match (Shift+F3)")
        self.next = icon_button("down", lambda: step(1), "Next match (F3)")
        self.only = CheckBox("Only matches", self._search.show_only_matches, "compact")
        self.only.setToolTip("Hide the other records. The job stays as it is.")
        self.use = button(
            "Use as filter", self._search.use_as_filter, "link", name="Make the job send only the matches"
        )
        self.export = button("Export…", self.ask_to_export, "link", name="Write the matches to a file")
        self.error = Remark()

        query = frame(row(self.mode, self.line, self.case, gap=5, stretch=self.line))
        results = row(
            self.count,
            self.cancel,
            self.previous,
            self.next,
            self.only,
            self.use,
            self.export,
            gap=3,
            stretch=self.count,
        )
        both = SideBySide(query, frame(results), least_letters=100)
        both.box.setStretch(0, 20)
        self.setLayout(column(both, self.error, gap=3, margins=(8, 5, 6, 6)))
        self._search.changed.watch(self.refresh)

    def start_typing(self) -> None:
        self.line.setFocus()
        self.line.selectAll()

    def ask_to_export(self) -> None:
        if self._search.matches is not None:
            dialogs.choose_new_file(self, "Export the matches", "matches.jsonl", self._search.export)

    def refresh(self) -> None:
        search = self._search
        if self.line.text() != search.text:
            self.line.setText(search.text)
        self.mode.show_choice(next(title for title, mode in _MODES.items() if mode == search.mode))
        self.line.setPlaceholderText(_PLACEHOLDERS[search.mode])
        set_tone(self.line, "bad" if search.error else "")
        self.case.setEnabled(search.mode != "jq")
        self.only.setChecked(search.wants_only_matches)
        self.cancel.setVisible(search.is_running)
        for control in (self.previous, self.next, self.use, self.export):
            control.setEnabled(search.matches is not None)
        progress = search.progress
        self.error.show_text(search.error[:300], "bad")
        self.count.show_text(self._count(), "warning" if progress.done and not progress.matches else "")
        self.update()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self._models.browser.step_to_match(
                -1 if event.modifiers() & Qt.KeyboardModifier.ShiftModifier else 1
            )
        elif event.key() == Qt.Key.Key_Escape and self._search.is_running:
            self._search.cancel()
        elif event.key() in (Qt.Key.Key_Escape, Qt.Key.Key_Down, Qt.Key.Key_Up):
            self._to_rows()
        else:
            event.ignore()

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if self._search.is_running:
            with QPainter(self) as painter:
                width = self.width() * max(self._search.progress.share, 0.01)
                painter.fillRect(QRectF(0, self.height() - 2, width, 2), QColor(self._theme.colors.match))

    def _choose_mode(self) -> None:
        self._search.find(_MODES[self.mode.choice], self._search.text)
        self.line.setFocus()

    def _count(self) -> str:
        matches, progress, current = self._search.matches, self._search.progress, self._models.browser.current
        if matches is None:
            return ""
        so_far = (
            "" if progress.done else " so far" if self._search.is_running else f" in {progress.share:.0%}"
        )
        if current and matches.after(current - 1) == current:
            return f"{matches.rank(current) + 1:,} of {len(matches):,}{so_far}"
        return f"{len(matches):,} found{so_far}" if len(matches) or so_far else "No match"
