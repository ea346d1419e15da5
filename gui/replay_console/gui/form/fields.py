"""The rows of the form. A job option's row is made from its declaration in the job model."""

import re

from msgspec.structs import replace
from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import QCheckBox, QLineEdit, QWidget

from replay_console.core import JobError, Option
from replay_console.gui.model import wording
from replay_console.gui.model.draft import Draft, parse, spell
from replay_console.gui.processes.queries import HINTED
from replay_console.gui.widgets import dialogs
from replay_console.gui.widgets.basic import (
    CheckBox,
    Label,
    Remark,
    column,
    icon_button,
    row,
    set_tone,
)
from replay_console.gui.widgets.editors import Editor, Line, Lines, LineWithList, Typed

LABEL_LETTERS = 13
_SUGGESTED = (*HINTED, "subject", "create_stream", "context")


class FormField(QWidget):
    """A title, an editor, and room below for what is wrong."""

    def __init__(self, title: str, editor: QWidget, help: str, *beside: QWidget) -> None:
        super().__init__()
        self.editor = editor
        editor.setAccessibleName(title)
        editor.setAccessibleDescription(help)
        self.error = Remark()
        label = Label("" if isinstance(editor, QCheckBox) else title, "muted")
        label.setFixedSize(self.fontMetrics().averageCharWidth() * LABEL_LETTERS + 14, 27)
        label.setToolTip(help)
        line = row(label, column(row(editor, *beside, gap=4), self.error, gap=3), gap=4)
        line.setAlignment(label, Qt.AlignmentFlag.AlignTop)
        self.setLayout(line)

    @property
    def is_given(self) -> bool:
        """Whether it affects the job. If so, it stays in view when its section folds."""
        return False

    @property
    def has_error(self) -> bool:
        return bool(self.error.text())

    def show_error(self, text: str) -> None:
        if (text := wording.in_form_terms(text)) == self.error.text():
            return
        self.error.show_text(text, "bad")
        set_tone(self.editor, "bad" if text else "")
        if text:
            self.show()


class OptionField(FormField):
    editor: QCheckBox | Editor

    def __init__(self, draft: Draft, option: Option) -> None:
        self._draft, self.option = draft, option
        title = wording.title(option)
        editor: QCheckBox | Editor
        if option.type is bool:
            editor = CheckBox(title, lambda checked: draft.set(**{option.name: checked}))
        else:
            editor = _text_editor(option, lambda text: draft.type_in(option, text))
        beside = [self._browse_button(title)] if option.about.kind == "file" else []
        super().__init__(
            title, editor, f"{wording.in_form_terms(option.about.help)}  ({option.flag})", *beside
        )
        draft.changed.watch(self._show_value)
        draft.loaded.connect(self._show_value)

    @property
    def is_given(self) -> bool:
        return self._draft.job.is_given(self.option.name) or self.option.name in self._draft.typos

    def _show_value(self) -> None:
        value = getattr(self._draft.job, self.option.name)
        if isinstance(self.editor, QCheckBox):
            self.editor.setChecked(value)
        elif self.option.name not in self._draft.typos and not self._means(self.editor.text(), value):
            self.editor.show_text(spell(self.option, value))

    def _means(self, text: str, value: object) -> bool:
        """Text that already means the value is left as typed, or `1.` would turn into `1` before `1.5`."""
        try:
            return bool(parse(self.option, text) == value)
        except JobError:
            return False

    def _browse_button(self, title: str) -> QWidget:
        def choose() -> None:
            name = self.option.name
            dialogs.choose_file(self, title, lambda path: self._draft.set(**{name: str(path)}), exists=False)

        browse = icon_button("folder", choose, f"Choose: {title}")
        browse.setIconSize(QSize(16, 16))
        return browse


class SecretField(FormField):
    editor: Line

    def __init__(self, draft: Draft, name: str) -> None:
        self._draft, self._name = draft, name
        editor = Line(lambda text: draft.set_secrets(replace(draft.secrets, **{name: text or None})))
        editor.setEchoMode(QLineEdit.EchoMode.Password)
        help = "Never part of a job. Saving the job or the connection puts it in the system keyring."
        super().__init__(name.capitalize(), editor, help)
        draft.changed.connect(self._show_value)

    @property
    def is_given(self) -> bool:
        return getattr(self._draft.secrets, self._name) is not None

    def _show_value(self) -> None:
        self.editor.show_text(getattr(self._draft.secrets, self._name) or "")


def _text_editor(option: Option, typed: Typed) -> Editor:
    editor: Editor
    if option.about.choices or option.name in _SUGGESTED:
        editor = LineWithList(typed)
        editor.suggest(option.about.choice_names())
    else:
        editor = Lines(typed) if option.type is list else Line(typed)
    editor.setPlaceholderText(_placeholder(option))
    return editor


def _placeholder(option: Option) -> str:
    """What a blank field means, or failing that the shape of what goes in it."""
    if stated := re.search(r"Default: (.+?)\.(?: |$)", option.about.help):
        return wording.in_form_terms(stated[1])
    if option.default not in (None, []):
        return str(option.default)
    shapes = {
        "D": "duration",
        "N": "number",
        "X": "number",
        "JQ": "jq expression",
        "N|D": "count or duration",
    }
    return shapes.get(option.about.metavar, option.about.metavar.lower())
