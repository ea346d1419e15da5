"""The current notice, with a button for each thing that it offers."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QPushButton, QWidget

from replay_console.gui.model.notices import Notices
from replay_console.gui.widgets.basic import Label, button, icon_button, row, set_tone

MOST_LETTERS = 500  # the log has the whole


class NoticeBar(QFrame):
    def __init__(self, notices: Notices, parent: QWidget) -> None:
        super().__init__(parent)
        self.setProperty("look", "banner")
        self._notices = notices
        self.text = Label(wrap=True)
        self.text.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.offers: dict[str, QPushButton] = {}
        self._buttons = row(gap=6)
        dismiss = icon_button("close", notices.dismiss, "Dismiss (Esc)")
        self.setLayout(row(self.text, self._buttons, dismiss, margins=(12, 5, 6, 5), stretch=self.text))
        notices.changed.watch(self._show)

    def focus_offer(self) -> None:
        if self.offers:
            next(iter(self.offers.values())).setFocus(Qt.FocusReason.TabFocusReason)

    def _show(self) -> None:
        notice = self._notices.current
        for old in self.offers.values():
            old.hide()
            old.deleteLater()
        self.offers = {}
        if notice:
            self.text.setText(notice.text[:MOST_LETTERS])
            set_tone(self, notice.tone)
            for title, act in notice.offers.items():
                self.offers[title] = button(title, partial(self._accept, act))
                self._buttons.addWidget(self.offers[title])
        self.setVisible(notice is not None)

    def _accept(self, act: Callable[[], object]) -> None:
        self._notices.dismiss()
        act()
