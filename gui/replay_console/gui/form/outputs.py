"""The dialog that edits a job's several outputs."""

import json
from collections.abc import Callable
from functools import partial
from itertools import count
from typing import Any

from msgspec.structs import replace
from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QDialog, QListWidget, QWidget

from replay_console.core import DEFAULT_SUBJECT, OutputSpec, Traits, plugin_names
from replay_console.gui.form.fields import FormField
from replay_console.gui.model.draft import Draft, lines_of
from replay_console.gui.widgets.basic import STRETCH, CheckBox, Label, button, column, row
from replay_console.gui.widgets.editors import Choice, Line, Lines

# Each text of an output: its placeholder, and whether an output with given traits takes it.
_TEXTS: dict[str, tuple[str, Callable[[Traits], bool]]] = {
    "name": ("output", lambda _: True),
    "description": ("", lambda _: True),
    "subject": (DEFAULT_SUBJECT, lambda traits: traits.is_nats),
    "header": ("name=template", lambda traits: traits.is_nats),
    "create_stream": ("name", lambda traits: traits.is_nats and traits.acknowledges),
    "path": ("file", lambda traits: not (traits.is_nats or traits.prints)),
    "format": ("by extension", lambda traits: not traits.is_nats),
    "where": ("jq expression", lambda _: True),
    "map": ("jq expression", lambda _: True),
    "options": ("a JSON object, for a plug-in's output", lambda traits: not traits.is_nats),
}


class OutputsDialog(QDialog):
    """Changes reach the job as they are typed, so the preview follows."""

    def __init__(self, draft: Draft, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Outputs")
        self._draft, self._outputs = draft, draft.outputs
        self.names = QListWidget()
        self.names.setAccessibleName("Outputs")
        self.names.setFixedWidth(170)
        self.names.currentRowChanged.connect(self._show_output)
        self.type = Choice()
        self.type.addItems(plugin_names("outputs"))
        self.type.textActivated.connect(self._choose_type)
        self.required = CheckBox("Required: losing it ends the run", lambda on: self._change(required=on))
        self.editors: dict[str, Line | Lines] = {}
        self._fields: dict[str, FormField] = {}
        for name, (placeholder, _) in _TEXTS.items():
            editor = self.editors[name] = (Lines if name == "header" else Line)(partial(self._type_in, name))
            editor.setPlaceholderText(placeholder)
            self._fields[name] = FormField(name.replace("_", " ").capitalize(), editor, "")
        self.error = Label(look="small", wrap=True)
        self.add, self.remove = button("Add", self._add), button("Remove", self._remove)

        details = column(
            FormField("Type", self.type, ""),
            *self._fields.values(),
            FormField("Required", self.required, ""),
            STRETCH,
        )
        listing = column(self.names, row(self.add, self.remove))
        footer = row(self.error, button("Done", self.accept, "primary"), stretch=self.error)
        self.setLayout(column(row(listing, details, gap=18), footer, gap=14, margins=(18, 18, 18, 18)))
        self.resize(660, 420)
        self._list(0)

    def _list(self, current: int) -> None:
        with QSignalBlocker(self.names):
            self.names.clear()
            self.names.addItems([output.name for output in self._outputs])
        self.names.setCurrentRow(current)
        self.remove.setEnabled(len(self._outputs) > 1)

    def _show_output(self) -> None:
        output = self._outputs[self.names.currentRow()]
        self.type.setCurrentText(output.type)
        self.required.setChecked(output.required)
        for name, editor in self.editors.items():
            value = getattr(output, name) or ""
            spelled = json.dumps(value) if isinstance(value, dict) else value
            editor.show_text("\n".join(value) if isinstance(value, list) else spelled)
            self._fields[name].setVisible(_takes(output.type, name))

    def _choose_type(self, type: str) -> None:
        unused = {name: getattr(OutputSpec(), name) for name in _TEXTS if not _takes(type, name)}
        self._change(type=type, **unused)
        self._show_output()

    def _type_in(self, name: str, text: str) -> None:
        value: Any = lines_of(text) if name == "header" else text.strip() or getattr(OutputSpec(), name)
        if name == "options":
            try:
                value = {**json.loads(text or "{}")}
            except (ValueError, TypeError):
                self._fields[name].show_error("not a JSON object")
                return
            self._fields[name].show_error("")
        self._change(**{name: value})

    def _change(self, **values: Any) -> None:
        current = self.names.currentRow()
        self._outputs[current] = replace(self._outputs[current], **values)
        self.names.item(current).setText(self._outputs[current].name)
        self._apply_to_job()

    def _add(self) -> None:
        taken = {output.name for output in self._outputs}
        name = next(name for number in count(2) if (name := f"output{number}") not in taken)
        self._outputs.append(OutputSpec(name=name))
        self._list(len(self._outputs) - 1)
        self._apply_to_job()

    def _remove(self) -> None:
        del self._outputs[self.names.currentRow()]
        self._list(0)
        self._apply_to_job()

    def _apply_to_job(self) -> None:
        self._draft.set_outputs(list(self._outputs))
        problem = self._draft.problem
        self.error.show_text(str(problem) if problem and problem.field != "path" else "", "bad")


def _takes(type: str, name: str) -> bool:
    traits = OutputSpec(type=type).traits
    return traits == Traits() or _TEXTS[name][1](traits)  # a plug-in with no traits may use any of them
