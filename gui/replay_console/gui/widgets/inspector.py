"""Shows one record or message: where it is from, and its payload as a tree, as text or in hex."""

from collections.abc import Sequence
from dataclasses import dataclass

from PySide6.QtGui import QGuiApplication, QTextOption
from PySide6.QtWidgets import QFrame, QPlainTextEdit, QSizePolicy, QStackedWidget, QWidget

from replay_console.core import units
from replay_console.gui.model import wording
from replay_console.gui.model.json_tree import Node, root_of
from replay_console.gui.widgets.basic import (
    STRETCH,
    ElidedLabel,
    Label,
    Remark,
    Segments,
    button,
    column,
    fixed_font,
    frame,
    row,
)
from replay_console.gui.widgets.editors import Lines
from replay_console.gui.widgets.field_tree import FieldTree
from replay_console.gui.widgets.theme import Theme

PAGE_BYTES = 8192  # Qt takes seconds to lay out megabytes of text
MOST_FACT_LETTERS = 4000
VIEWS = ("Tree", "Text", "Hex")


@dataclass(frozen=True, kw_only=True)
class Shown:
    """One version of a record."""

    payload: bytes
    size: int | None = None  # of the whole, if `payload` is only its start
    fields: bytes | None = None  # the JSON for the tree, if that is not the payload
    compared_with: bytes | None = None  # fields that differ from those of this JSON are marked
    marked: frozenset[str] = frozenset()  # so are these, by their dotted names
    subject: str | None = None
    headers: Sequence[tuple[str, str]] = ()
    place: str = ""  # such as its file and line
    error: str = ""


class Inspector(QFrame):
    def __init__(self, theme: Theme, *tools: QWidget) -> None:
        """`tools` go in a row at the bottom."""
        super().__init__()
        self._versions: dict[str, Shown] = {}
        self._root: Node | None = None
        self._page = 0
        self.title = ElidedLabel(look="strong")
        self.version = Segments((), self._show_version)
        self.view = Segments(VIEWS, self._show_page)
        self.facts = Lines(lambda _: None)
        self.facts.setReadOnly(True)
        self.facts.setProperty("look", "facts")
        self.facts.setAccessibleName("Subject, headers and place")
        self.error = Remark()
        self.tree = FieldTree(theme)
        self.text = QPlainTextEdit()
        self.text.setReadOnly(True)
        self.text.setProperty("look", "detail")
        self.text.setAccessibleName("Payload")
        self.text.setFont(fixed_font())
        self.text.setWordWrapMode(QTextOption.WrapMode.WrapAnywhere)
        self._pages = QStackedWidget()
        self._pages.addWidget(self.tree)
        self._pages.addWidget(self.text)
        self._pages.setMinimumHeight(24)
        self._pages.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Ignored)
        self.earlier = button("‹", lambda: self._turn_page(-1), "link", name="The page before")
        self.later = button("›", lambda: self._turn_page(1), "link", name="The next page")
        self.extent = Label(look="small")
        self.copy = button("Copy", self._copy, "link", name="Copy the payload")

        heading = row(self.title, self.view, gap=6, stretch=self.title)
        footer = row(self.earlier, self.extent, self.later, STRETCH, self.copy, *tools, gap=2)
        self._body = frame(
            column(
                heading, self.version, self.facts, self.error, self._pages, footer, gap=3, stretch=self._pages
            )
        )
        self.setLayout(column(self._body, margins=(10, 5, 6, 3)))
        self.setMinimumWidth(self.fontMetrics().averageCharWidth() * 36)
        theme.changed.connect(self._show_version)
        self.show_record("", {})

    @property
    def shown(self) -> Shown | None:
        return self._versions.get(self.version.choice)

    def show_record(self, title: str, versions: dict[str, Shown]) -> None:
        """With several versions, such as before and after shaping, the user chooses between them."""
        if (title, versions) == (self.title.text(), self._versions) and versions:
            return
        self._versions = versions
        self.title.setText(title)
        self.version.set_titles(list(versions))
        self.version.setVisible(len(versions) > 1)
        self._body.setVisible(bool(versions))
        self._show_version()

    def focus_payload(self) -> None:
        (self.tree if self.view.choice == "Tree" else self.text).setFocus()

    def _show_version(self) -> None:
        if not (shown := self.shown):
            return
        facts = [shown.place, *[f"Subject: {shown.subject}"] * bool(shown.subject)]
        facts += (f"{name}: {value}" for name, value in shown.headers)
        self.facts.show_text("\n".join(filter(None, facts))[:MOST_FACT_LETTERS])
        self.facts.setVisible(any(facts))
        self.error.show_text(shown.error[:400], "bad")
        self._page, self._root = 0, root_of(shown.fields or shown.payload)
        self.tree.show_fields(self._root, root_of(shown.compared_with), shown.marked)
        self.view.set_titles(VIEWS if self._root else VIEWS[1:])
        self._show_page()

    def _turn_page(self, step: int) -> None:
        self._page += step
        self._show_page()

    def _show_page(self) -> None:
        if not (shown := self.shown):
            return
        payload, start, view = shown.payload, self._page * PAGE_BYTES, self.view.choice
        pages = 1 if view == "Tree" else -(-len(payload) // PAGE_BYTES)
        self._pages.setCurrentWidget(self.tree if view == "Tree" else self.text)
        if view == "Text":
            first, stop = (_whole_letter(payload, at) for at in (start, start + PAGE_BYTES))
            self.text.setPlainText(wording.readable(payload[first:stop]))
        elif view == "Hex":
            letters = (self.width() - 40) // self.text.fontMetrics().horizontalAdvance("0")
            per_line = 16 if letters >= 72 else 8 if letters >= 40 else 4
            self.text.setPlainText(_hex_lines(payload[start : start + PAGE_BYTES], start, per_line))
        size = units.format_size(len(payload))
        if shown.size is not None and shown.size > len(payload):
            size = f"the first {size} of {units.format_size(shown.size)}"
        self.extent.setText(f"{self._page + 1:,} of {pages:,}  ·  {size}" if pages > 1 else size)
        for step, can_turn in ((self.earlier, self._page > 0), (self.later, self._page < pages - 1)):
            step.setVisible(pages > 1)
            step.setEnabled(can_turn)

    def _copy(self) -> None:
        if self.shown:
            QGuiApplication.clipboard().setText(wording.readable(self.shown.payload))


def _whole_letter(data: bytes, offset: int) -> int:
    """The offset, moved past the rest of a UTF-8 letter that it would cut."""
    return next(
        (at for at in range(offset, offset + 4) if not offset or not b"\x80" <= data[at : at + 1] < b"\xc0"),
        offset,
    )


def _hex_lines(data: bytes, offset: int, width: int) -> str:
    letters = "".join(chr(byte) if 32 <= byte < 127 else "." for byte in data)
    return "\n".join(
        f"{offset + at:06x} {data[at : at + width].hex(' '):{width * 3 - 1}} {letters[at : at + width]}"
        for at in range(0, len(data), width)
    )
