"""The job form: a field for every option of the job, in sections that unfold."""

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QApplication, QFrame, QScrollArea, QWidget

from replay_console.core import DEFAULT_INTERVAL, DEFAULT_SUBJECT, Group, context_names, options
from replay_console.gui.form.destination import DestinationSection
from replay_console.gui.form.faults import FaultsSection
from replay_console.gui.form.fields import FormField, OptionField, SecretField
from replay_console.gui.form.pace import PaceSection
from replay_console.gui.form.section import Section
from replay_console.gui.form.source import SourceSection
from replay_console.gui.model.models import Models
from replay_console.gui.processes.queries import HINTED
from replay_console.gui.widgets.basic import STRETCH, Remark, column, frame
from replay_console.gui.widgets.editors import LineWithList
from replay_console.gui.widgets.theme import Theme

# These come first in their section, and the rest follow in the job's order.
_FIRST = ("server", "local", "subject", "jetstream", "interval", "rate", "ramp", "timestamp", "speed", "loop")
_MOVED: dict[str, Group] = {"server": "destination", "local": "destination"}


class Form(QFrame):
    def __init__(self, models: Models, theme: Theme) -> None:
        super().__init__()
        self.setProperty("look", "sidebar")
        self._models, draft = models, models.draft
        self.source = SourceSection(models, theme)
        self.pace = PaceSection(draft, models.archive)
        self.destination = DestinationSection(draft, models.connections, models.connection_check)
        self.sections: dict[Group, Section] = {
            "source": self.source,
            "pace": self.pace,
            "destination": self.destination,
            "connection": Section("Login and TLS"),
            "shape": Section("Filter and shape"),
            "faults": FaultsSection(draft),
            "check": Section("Wait, capture and check"),
            "outcome": Section("Failures and outcome"),
        }
        self.fields: dict[str, FormField] = {}
        for name in dict.fromkeys([*_FIRST, *options()]):
            option = options()[name]
            self._add(_MOVED.get(name, option.about.group), name, OptionField(draft, option))
            if name == "user":
                for secret in ("password", "token"):
                    self._add("connection", secret, SecretField(draft, secret))

        self.scroll_area = QScrollArea()
        self.scroll_area.setWidgetResizable(True)
        self.scroll_area.setProperty("look", "sidebar")
        self.scroll_area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.scroll_area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.scroll_area.setWidget(frame(column(*self.sections.values(), STRETCH, gap=0), "sidebar"))
        self.help = Remark()
        self.help.setContentsMargins(14, 6, 14, 8)
        self.setLayout(column(self.scroll_area, self.help, gap=0))
        self.setMinimumWidth(self.fontMetrics().averageCharWidth() * 42)

        self._editor("context").suggest(context_names())
        self._update_fields()
        draft.loaded.connect(self._update_fields)
        draft.changed.watch(self._follow_draft)
        draft.source_changed.connect(lambda: self.scroll_area.verticalScrollBar().setValue(0))
        models.archive.changed.connect(self._show_findings)
        models.index.changed.connect(self._show_default_pace)
        models.connection_check.changed.connect(self._show_streams)
        models.player.ended.connect(self._show_refusal)
        application = QApplication.instance()
        assert isinstance(application, QApplication)
        application.focusChanged.connect(self._follow_focus)

    def _add(self, group: Group, name: str, field: FormField) -> None:
        self.fields[name] = field
        self.sections[group].add_field(name, field)

    def _update_fields(self) -> None:
        for section in self.sections.values():
            section.update_fields()

    def _follow_draft(self) -> None:
        for section in self.sections.values():
            section.reveal_given()
        job = self._models.draft.job
        server = self.fields["server"].editor
        server.setProperty("placeholderText", self._models.connections.fallback(job))

    def _show_findings(self) -> None:
        draft, archive = self._models.draft, self._models.archive
        subjects = [archive.destination(draft.job, output) for output in draft.outputs if output.is_nats]
        self._editor("subject").setPlaceholderText(", ".join(subjects) or DEFAULT_SUBJECT)
        for name in HINTED:
            self._editor(name).suggest(archive.hints.get(name, []))
        for name in ("select", "record_start"):  # without them the records may be cut wrongly
            if archive.hints.get(name):
                self.fields[name].show()
        if draft.job.reads_streams:  # without it the stream is looked for on the destination
            self.fields["source_server"].show()
        self._show_default_pace()
        self.fields["rate"].editor.setProperty(
            "placeholderText", "starts at 0" if draft.job.ramp else "number"
        )
        problems = (archive.problem, draft.problem, *draft.typos.values())
        errors = {problem.field: str(problem) for problem in problems if problem}
        for name, field in self.fields.items():
            field.show_error(errors.get(name, ""))

    def _show_default_pace(self) -> None:
        pace = self._models.playback.pace  # a follow, a capture or a file output has a default of its own
        blank = DEFAULT_INTERVAL if self._models.draft.pace_choice or pace.rate else str(pace)
        self.fields["interval"].editor.setProperty("placeholderText", blank)

    def _show_refusal(self) -> None:
        refusal = self._models.player.refusal
        if not refusal or (refusal.field == "checkpoint" and not self._models.draft.job.checkpoint):
            return
        if field := self.fields.get(refusal.field or ""):
            field.show_error(str(refusal))
            field.editor.setFocus()
            QTimer.singleShot(0, self, lambda: self.scroll_area.ensureWidgetVisible(field))

    def _show_streams(self) -> None:
        streams = self._models.connection_check.streams or {}
        self._editor("create_stream").suggest(list(streams))
        offers = {
            _example_subject(subject): name for name, subjects in streams.items() for subject in subjects
        }
        self._editor("subject").suggest(list(offers))
        for place, stream in enumerate(offers.values()):
            self._editor("subject").setItemData(place, f"Stream {stream}", Qt.ItemDataRole.ToolTipRole)

    def _editor(self, name: str) -> LineWithList:
        editor = self.fields[name].editor
        assert isinstance(editor, LineWithList)
        return editor

    def _follow_focus(self, left: QWidget | None, entered: QWidget | None) -> None:
        if left is self.fields["server"].editor:
            self._models.draft.take_login_from_url()
        self._models.draft.address_typed.set()
        self.help.show_text(entered.accessibleDescription() if entered and self.isAncestorOf(entered) else "")


def _example_subject(pattern: str) -> str:
    """A subject that matches the pattern, since nothing can be published to a wildcard."""
    return ".".join("replay" if token in ("*", ">") else token for token in pattern.split("."))
