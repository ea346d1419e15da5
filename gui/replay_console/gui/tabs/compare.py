"""What differs between the expected messages and the actual ones, side by side."""

from pathlib import Path

from PySide6.QtCore import Qt

from replay_console.core import Difference, Place
from replay_console.gui.model.json_tree import Node
from replay_console.gui.model.models import Models
from replay_console.gui.tabs.tab import Tab
from replay_console.gui.widgets import dialogs
from replay_console.gui.widgets.basic import (
    CheckBox,
    ElidedLabel,
    Item,
    Label,
    button,
    column,
    frame,
    row,
    splitter,
)
from replay_console.gui.widgets.editors import Line
from replay_console.gui.widgets.field_tree import FieldAction
from replay_console.gui.widgets.inspector import Inspector, Shown
from replay_console.gui.widgets.table import TextColumn, TextTable
from replay_console.gui.widgets.theme import Theme


def _message(difference: Difference) -> str:
    place = difference.expected or difference.actual
    return difference.key or (f"{place.n:,}" if place else "")


def _what_differs(difference: Difference) -> str:
    if difference.repeats:
        return f"duplicates {difference.repeats.n:,}"
    return ", ".join(field.field or "its text" for field in difference.fields)


_COLUMNS = (
    TextColumn("Kind", lambda one: one.kind, 8, color=lambda one: "warning" if one.fields else "bad"),
    TextColumn("Message", _message, 13, is_code=True),
    TextColumn("Differs in", _what_differs),
)


class CompareTab(Tab):
    title = "Compare"

    def __init__(self, models: Models, theme: Theme) -> None:
        self._models, self._comparing = models, models.comparing
        self.lines = {name: self._line(name) for name in ("expected", "actual", "key", "ignore")}
        self.lines["key"].setPlaceholderText("pair by order")
        self.lines["ignore"].setPlaceholderText("event_id, items.*.at")
        self.unordered = CheckBox(
            "Any order", lambda is_on: self._comparing.choose(unordered=is_on), "compact"
        )
        self.run = button("Compare", self._start_or_cancel, "small", name="Compare, or cancel (Enter)")
        self.outcome = ElidedLabel("small", at_right=True)
        self.table = TextTable("Differences", _COLUMNS, theme)
        self.expected, self.actual = Inspector(theme), Inspector(theme)
        for inspector in (self.expected, self.actual):
            inspector.setMinimumWidth(inspector.minimumWidth() * 2 // 3)
            inspector.tree.offer(FieldAction("Ignore this field", "Del", self._ignore))
        pair = splitter(Qt.Orientation.Horizontal, 1, {self.expected: 1000, self.actual: 1000})
        pair.setProperty("look", "lined")
        differences = self.table.with_detail(pair, self._inspect, share=0.62)

        def titled(name: str) -> tuple[Item, ...]:
            return Label(name.title(), "small"), self.lines[name]

        def side(name: str) -> tuple[Item, ...]:
            choose = button("…", lambda: self._choose_file(name), "link", name=f"Choose the {name} file")
            return *titled(name), choose

        sides = row(*side("expected"), *side("actual"), gap=6)
        rules = row(*titled("key"), *titled("ignore"), self.unordered, self.run, gap=6)
        choices = column(sides, rules, gap=4, margins=(10, 6, 10, 6))
        content = frame(column(choices, differences, gap=0, stretch=differences))
        super().__init__(content, [self.outcome], self._comparing.changed, models.draft.changed)

    @property
    def count(self) -> int:
        return self._comparing.result.count if self._comparing.result else 0

    def refresh(self) -> None:
        comparing, job = self._comparing, self._models.draft.job
        result = comparing.result
        for name, line in self.lines.items():
            line.show_text(getattr(comparing.choices, name))
        anywhere = "a file, a glob or stream:NAME"
        self.lines["expected"].setPlaceholderText("the job's messages" if job.paths else anywhere)
        self.lines["actual"].setPlaceholderText(job.capture_to or anywhere)
        self.run.setText("Cancel" if comparing.is_running else "Compare")
        if result is None:
            self.outcome.show_text("")
            waiting = "Comparing…" if comparing.is_running else "Choose two sides, and press Compare."
            self.table.show_rows((), comparing.error or waiting)
            return
        self.outcome.short_text = result.headline.partition(": ")[2]
        self.outcome.show_text(result.headline, "good" if result.agrees else "bad")
        self.table.show_rows(
            result.differences, "\n".join([result.headline, *result.problems, *result.notes])
        )
        if result.differences and self.table.chosen is None:
            self.table.selectRow(0)

    def _line(self, name: str) -> Line:
        line = Line(lambda text: self._comparing.choose(**{name: text}), "compact", name=name.title())
        line.returnPressed.connect(self._comparing.start)
        return line

    def _choose_file(self, name: str) -> None:
        title = f"The {name} messages"
        dialogs.choose_file(self, title, lambda path: self._comparing.choose(**{name: str(path)}))

    def _start_or_cancel(self) -> None:
        (self._comparing.cancel if self._comparing.is_running else self._comparing.start)()

    def _ignore(self, node: Node) -> None:
        self._comparing.ignore(".".join("*" if isinstance(step, int) else step for step in node.path))

    def _inspect(self, difference: Difference) -> None:
        marked = frozenset(field.field for field in difference.fields)
        sides = ((self.expected, "Expected", difference.expected), (self.actual, "Actual", difference.actual))
        for inspector, title, place in sides:
            inspector.show_record(title, {"": _shown(place, marked)})


def _shown(place: Place | None, marked: frozenset[str]) -> Shown:
    if place is None:
        return Shown(payload=b"", error="There is no such message on this side.")
    return Shown(
        payload=place.record.encode(),
        fields=place.fields.encode() if place.fields else None,
        marked=marked,
        subject=place.subject,
        place=f"{Path(place.file).name}:{place.line}",
    )
