"""The form's section for deliberate faults."""

from functools import partial

from msgspec.structs import replace

from replay_console.core import with_seed
from replay_console.gui.form.section import Section
from replay_console.gui.model.draft import Draft
from replay_console.gui.widgets.basic import button, menu_button

_EXAMPLES = {
    "Drop 1%": "drop=1%",
    "Duplicate 5%": "duplicate=5%",
    "Reorder 5%, by up to 20 places": "reorder=5%:20",
    "Delay 1% by 200 ms": "delay=1%:200ms",
    "Corrupt 1%": "corrupt=1%",
}


class FaultsSection(Section):
    def __init__(self, draft: Draft) -> None:
        add = menu_button("Add", "Add a fault")
        new_seed = button("New seed", self._draw_seed, "link", name="Choose other records for the faults")
        turn_off = button(
            "Off", lambda: draft.set(fault=[], seed=None, fault_log=None), "link", name="No faults"
        )
        super().__init__("Faults", new_seed, turn_off, add)
        self._draft, self.new_seed, self.turn_off = draft, new_seed, turn_off
        self.menu = add.menu()
        for title, rule in _EXAMPLES.items():
            self.menu.addAction(title, partial(self._add_fault, rule))
        draft.changed.watch(self._show_tools)

    def _show_tools(self) -> None:
        for tool in (self.new_seed, self.turn_off):
            tool.setVisible(bool(self._draft.job.fault))

    def _add_fault(self, rule: str) -> None:
        kind = rule.partition("=")[0]
        self._draft.set(fault=[*(old for old in self._draft.job.fault if not old.startswith(kind)), rule])

    def _draw_seed(self) -> None:
        self._draft.set(seed=with_seed(replace(self._draft.job, seed=None)).seed)
