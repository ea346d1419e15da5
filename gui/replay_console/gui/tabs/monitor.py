"""What really arrives at the server."""

from PySide6.QtGui import QShowEvent

from replay_console.gui.model import wording
from replay_console.gui.model.connections import connection_of
from replay_console.gui.model.models import Models
from replay_console.gui.model.monitor import Arrival, Gap
from replay_console.gui.tabs.tab import Tab
from replay_console.gui.widgets import dialogs
from replay_console.gui.widgets.basic import STRETCH, CheckBox, Label, button
from replay_console.gui.widgets.editors import Line
from replay_console.gui.widgets.inspector import Inspector, Shown
from replay_console.gui.widgets.table import TextColumn, TextTable
from replay_console.gui.widgets.theme import Theme


def _subject(row: Arrival | Gap) -> str:
    return "gap" if isinstance(row, Gap) else row.subject


def _text(row: Arrival | Gap) -> str:
    if isinstance(row, Arrival):
        return wording.readable(row.data)
    until = f"until {wording.clock(row.end)}" if row.end else "since then"
    return f"No connection {until}: messages may be missing here"


_COLUMNS = (
    TextColumn("Arrived", lambda row: wording.clock(row.time), 12, color="muted"),
    TextColumn("Subject", _subject, 16, color=lambda row: "warning" if isinstance(row, Gap) else "accent"),
    TextColumn(
        "Message", _text, is_code=True, color=lambda row: "warning" if isinstance(row, Gap) else "text"
    ),
)


class MonitorTab(Tab):
    """The newest is on top. Choosing a row holds the list still."""

    title = "Monitor"
    inspector: Inspector

    def __init__(self, models: Models, theme: Theme) -> None:
        self._models, self._monitor, self._recording = models, models.monitor, models.recording
        self._is_switched_off = False
        self.state = Label(look="small")
        self.subject = Line(look="compact", name="Subject to monitor")
        self.subject.setFixedWidth(self.subject.fontMetrics().averageCharWidth() * 18)
        self.subject.editingFinished.connect(self._choose_subject)
        self.listen = CheckBox("Listen", self._switch, "compact")
        self.clear = button("Clear", self._clear, "link")
        self.record = button("Record…", self._record, "link", name="Record every message to a file")
        tools = [STRETCH, self.state, self.subject, self.listen, self.clear, self.record]
        signals = (models.monitor.changed, models.recording.changed)
        self.table = TextTable("Monitor", _COLUMNS, theme)
        self.inspector = Inspector(theme)
        super().__init__(self.table.with_detail(self.inspector, self._inspect), tools, *signals)
        models.draft.loaded.connect(self._listen_if_seen)
        models.draft.changed.connect(self._follow_form)
        self.table.selectionModel().selectionChanged.connect(lambda: self._refresh_soon())

    def showEvent(self, event: QShowEvent) -> None:
        self._listen_if_seen()
        super().showEvent(event)

    def refresh(self) -> None:
        monitor, is_held = self._monitor, self.table.chosen is not None
        self.listen.setChecked(monitor.is_on)
        self.subject.setPlaceholderText(", ".join(monitor.subjects))
        self.clear.setText("Go on" if is_held else "Clear")
        recorded = self._recording.count
        self.record.setText("Record…" if recorded is None else f"Stop recording ({recorded:,})")
        if monitor.error:
            self.state.show_text("no connection", "bad")
        elif monitor.is_sampling:
            self.state.show_text("sampled", "warning")
        else:
            self.state.show_text(f"{monitor.seen:,} seen")
        if not is_held:
            self.table.show_rows(monitor.newest_first, self._why_empty())

    def _why_empty(self) -> str:
        if self._monitor.error:
            return wording.sentence(self._monitor.error)
        if self._monitor.is_on:
            return f"Nothing has arrived on {', '.join(self._monitor.subjects)} yet."
        job = self._models.index.job
        return f"Tick Listen to see what arrives at {self._models.connections.describe(job)}."

    def _follow_form(self) -> None:
        """A new server is never tried unasked: it may be half typed, and would get the form's password."""
        if self._monitor.is_on and not self._monitor.listens_to_server_of(self._models.index.job):
            self._monitor.stop()
        self._refresh_soon()

    def _listen_if_seen(self) -> None:
        """Nothing subscribes to a server before the user asks to see it."""
        job = self._models.index.job
        if self.isVisible() and (job.paths or connection_of(job)):
            self._switch(not self._is_switched_off)

    def _switch(self, is_on: bool) -> None:
        self._is_switched_off = not is_on
        if is_on:
            self._monitor.listen(self._models.index.job)
        else:
            self._monitor.stop()

    def _choose_subject(self) -> None:
        if (subject := self.subject.text().strip()) != self._monitor.chosen_subject:
            self._monitor.chosen_subject = subject
            self._switch(True)

    def _clear(self) -> None:
        if self.table.chosen is not None:
            self.table.clearSelection()
        else:
            self._monitor.clear()

    def _record(self) -> None:
        if self._recording.count is not None:
            self._recording.stop()
            return
        job = self._models.index.job
        subjects = self._monitor.subjects_for(job)
        dialogs.choose_new_file(
            self, "Record to a file", "capture.jsonl", lambda path: self._recording.start(job, subjects, path)
        )

    def _inspect(self, row: Arrival | Gap) -> None:
        if isinstance(row, Gap):
            shown = Shown(payload=b"", error=_text(row))
        else:
            shown = Shown(payload=row.data, size=row.size, subject=row.subject, headers=row.headers)
        self.inspector.show_record(wording.clock(row.time), {"": shown})
