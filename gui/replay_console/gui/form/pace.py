"""The form's section for the pace, which is one choice of four."""

from replay_console.gui.form.section import Section
from replay_console.gui.model.archive_info import ArchiveInfo
from replay_console.gui.model.draft import Draft, PaceChoice
from replay_console.gui.widgets.basic import Segments

_CHOICES: dict[PaceChoice, str] = {
    "interval": "Interval",
    "rate": "Rate",
    "speed": "Original",
    "ramp": "Ramp",
}


class PaceSection(Section):
    def __init__(self, draft: Draft, archive: ArchiveInfo) -> None:
        super().__init__("Pace")
        self._draft, self._archive = draft, archive
        self._choice: PaceChoice | None = None
        self.choices = Segments(list(_CHOICES.values()), self._choose, "segment")
        self.add(self.choices)
        # An emptied field leaves the choice open, and the user is still typing in it.
        draft.changed.watch(lambda: self._show(draft.pace_choice or self._choice or "interval"))
        draft.loaded.connect(lambda: self._show(draft.pace_choice or "interval"))

    def _choose(self) -> None:
        choice = next(name for name, title in _CHOICES.items() if title == self.choices.choice)
        if choice == "speed" and not self._draft.job.has_timestamp:
            self._draft.set(**self._archive.likely_stamp)
        self._draft.choose_pace(choice)

    def _show(self, choice: PaceChoice) -> None:
        if choice != self._choice:
            self._choice = choice
            self.choices.show_choice(_CHOICES[choice])
            pinned = [choice, *{"speed": ["timestamp", "loop"], "ramp": ["rate"]}.get(choice, ["loop"])]
            self.pin(pinned, hidden=_CHOICES.keys() - set(pinned))
