"""The first messages, exactly as they would be sent."""

from PySide6.QtWidgets import QStackedWidget

from replay_console.core import PreviewMessage, units
from replay_console.gui.model import wording
from replay_console.gui.model.models import Models
from replay_console.gui.tabs.tab import Tab
from replay_console.gui.tabs.welcome import Welcome
from replay_console.gui.widgets.basic import STRETCH, Label, column, frame
from replay_console.gui.widgets.inspector import Inspector, Shown
from replay_console.gui.widgets.table import Column, Table
from replay_console.gui.widgets.theme import Theme

_COLUMNS = (
    Column(
        "Due",
        lambda message: f"+{units.format_duration(message.due)}",
        11,
        is_number=True,
        color=lambda _: "muted",
    ),
    Column("Subject", lambda message: message.subject or message.output, 18, color=lambda _: "accent"),
    Column("Message", lambda message: wording.readable(message.payload), is_code=True),
)


class RecordsTab(Tab):
    title = "Records"
    inspector: Inspector

    def __init__(self, models: Models, theme: Theme) -> None:
        self._archive, self._draft = models.archive, models.draft
        self.pace = Label(look="small")
        self.welcome = Welcome(models)
        self.table = Table("Records", _COLUMNS, theme)
        self.inspector = Inspector(theme)
        self.notes = Label(look="small", wrap=True)
        self.notes.setContentsMargins(11, 4, 11, 4)
        self._pages = QStackedWidget()
        self._pages.addWidget(self.welcome)
        rows = self.table.with_detail(self.inspector, self._inspect)
        self._pages.addWidget(frame(column(rows, self.notes, gap=0, stretch=rows)))
        super().__init__(self._pages, [STRETCH, self.pace], models.archive.changed)

    def _inspect(self, message: PreviewMessage) -> None:
        shown = Shown(
            payload=message.payload,
            subject=message.subject,
            headers=message.headers,
            place=f"{message.file}:{message.line}",
        )
        self.inspector.show_record(f"To {message.output}", {"": shown})

    def refresh(self) -> None:
        self._pages.setCurrentIndex(bool(self._draft.job.paths))
        preview, problem = self._archive.preview, self._draft.problem or self._archive.problem
        if problem or not preview:
            self.table.show_rows((), wording.sentence(str(problem)) if problem else "Reading…")
            self.pace.clear()
            self.notes.hide()
            return
        notes = [note.text for note in preview.notes[:2]]
        job, hints = self._draft.job, self._archive.hints
        if len(preview.messages) == 1 and not job.select and hints.get("select"):
            notes.append(
                f"All of it is one message. To send its records, set --select to {hints['select'][0]}"
            )
        if not job.record_start and hints.get("record_start"):
            notes.append(
                "Some records seem to span lines. To keep them whole, open the list of --record-start"
            )
        if failures := preview.failures:
            notes.append(
                f"{units.counted(len(failures), 'record')} among these would fail, first {failures[0]}"
            )
        self.table.show_rows(preview.messages, "No message would be sent.")
        count = len(preview.messages)
        self.pace.setText(f"{units.counted(count, 'message')} shown, {preview.pace}  " if count else "")
        self.notes.show_text(wording.in_form_terms("\n".join(notes)), "warning")
        self.notes.setVisible(bool(notes))
