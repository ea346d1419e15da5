"""The form's section for the pace, which is one choice of three."""

from functools import partial

from PySide6.QtWidgets import QButtonGroup

from replay_console.gui.form.section import Section
from replay_console.gui.model.archive_info import ArchiveInfo
from replay_console.gui.model.draft import Draft, PaceChoice
from replay_console.gui.widgets.basic import button, frame, row

_CHOICES: dict[PaceChoice, str] = {"interval": "Interval", "rate": "Rate", "speed": "Original"}


class PaceSection(Section):
    def __init__(self, draft: Draft, archive: ArchiveInfo) -> None:
        super().__init__("Pace")
        self._draft, self._archive = draft, archive
        self._choice: PaceChoice | None = None
        self.choices = {
            name: button(title, partial(self._choose, name), "segment") for name, title in _CHOICES.items()
        }
        group = QButtonGroup(self)
        for choice in self.choices.values():
            choice.setCheckable(True)
            group.addButton(choice)
        self.add(frame(row(*self.choices.values(), gap=2, margins=(2, 2, 2, 2)), "segments"))
        # An emptied field leaves the choice open, and the user is still typing in it.
        draft.changed.watch(lambda: self._show(draft.pace_choice or self._choice or "interval"))
        draft.loaded.connect(lambda: self._show(draft.pace_choice or "interval"))

    def _choose(self, choice: PaceChoice) -> None:
        if choice == "speed" and not self._draft.job.has_timestamp:
            self._draft.set(**self._archive.likely_stamp)
        self._draft.choose_pace(choice)

    def _show(self, choice: PaceChoice) -> None:
        if choice != self._choice:
            self._choice = choice
            self.choices[choice].setChecked(True)
            pinned = [choice, "loop", *["timestamp"] * (choice == "speed")]
            self.pin(pinned, hidden=_CHOICES.keys() - {choice})
