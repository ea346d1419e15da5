"""What can be done with the selected records. The menus and the buttons share these actions."""

from collections.abc import Callable

from PySide6.QtGui import QAction, QGuiApplication
from PySide6.QtWidgets import QWidget

from replay_console.core import units
from replay_console.gui.model import wording
from replay_console.gui.model.models import Models
from replay_console.gui.model.scale import RecordOrTime
from replay_console.gui.processes.engine import Command
from replay_console.gui.tabs.send_dialog import SendDialog
from replay_console.gui.widgets import dialogs
from replay_console.gui.widgets.basic import action


class RecordActions:
    def __init__(self, tab: QWidget, models: Models) -> None:
        self._tab, self._models, self._browser = tab, models, models.browser
        playback = models.playback
        self.play_from = self._at_position("Play from here", "Ctrl+R", self._play_from)
        self.play_to = self._at_position("Play to here", "Ctrl+Shift+R", playback.play_to)
        self.breakpoint = self._at_position("Pause before this record", "Ctrl+B", playback.toggle_breakpoint)
        self.breakpoint.setCheckable(True)
        self.send = action(tab, "Send the selected…", "Ctrl+Shift+Return", self._ask_to_send)
        self.edit = action(tab, "Edit and send…", "", self._edit)
        self.all: list[QAction] = [self.play_from, self.play_to, self.breakpoint, self.send]

    def refresh(self) -> None:
        """They work only while the selection can be seen."""
        browser, is_shown = self._browser, self._tab.isVisible()
        for one in (self.play_from, self.play_to, self.breakpoint):
            one.setEnabled(is_shown and browser.position is not None and not self._models.index.is_live)
        self.breakpoint.setChecked(browser.current in self._models.player.breakpoints)
        self.send.setEnabled(is_shown and bool(browser.selected))
        self.edit.setEnabled(bool(browser.detail and browser.detail.row.n == browser.current))

    def copy(self) -> None:
        if self._browser.detail:
            QGuiApplication.clipboard().setText(wording.readable(self._browser.detail.payload))

    def _at_position(self, title: str, keys: str, act: Callable[[RecordOrTime], object]) -> QAction:
        return action(self._tab, title, keys, lambda: self._browser.position and act(self._browser.position))

    def _play_from(self, position: RecordOrTime) -> None:
        self._models.playback.play_from(position)
        self._browser.is_following = True

    def _ask_to_send(self) -> None:
        numbers, sending = sorted(self._browser.selected), self._models.sending
        what = f"record {numbers[0]:,}" if len(numbers) == 1 else units.counted(len(numbers), "record")
        dialogs.ask(
            self._tab,
            f"Send {what} to {sending.destination()}?",
            "Each is sent once, at once, shaped as the job would. A run is not affected.",
            {"Send": lambda: sending.send(Command("send_records", numbers))},
        )

    def _edit(self) -> None:
        if detail := self._browser.detail:
            dialogs.show(SendDialog(self._tab, self._models.sending, detail.payload, record=detail.row.n))
