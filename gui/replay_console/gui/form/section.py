"""One heading of the form. Folded, it still shows its main fields and every field that is in use."""

from collections.abc import Collection

from PySide6.QtWidgets import QFrame, QWidget

from replay_console.gui.form.fields import FormField
from replay_console.gui.widgets.basic import STRETCH, button, column, icon, row


class Section(QFrame):
    def __init__(self, title: str, *tools: QWidget) -> None:
        super().__init__()
        self.setProperty("look", "section")
        self.fields: dict[str, FormField] = {}
        self._pinned: Collection[str] = ()
        self._hidden: Collection[str] = ()
        self.fold = button(title.upper(), self.update_fields, "fold", name=f"All {title.lower()} options")
        self.fold.setCheckable(True)
        self._rows = column(row(self.fold, STRETCH, *tools, gap=2), gap=6, margins=(14, 8, 14, 10))
        self.setLayout(self._rows)

    def add(self, widget: QWidget) -> None:
        self._rows.addWidget(widget)

    def add_field(self, name: str, field: FormField) -> None:
        self.fields[name] = field
        self.add(field)

    def pin(self, pinned: Collection[str], hidden: Collection[str] = ()) -> None:
        """`pinned` fields are always shown. `hidden` ones are not shown even when the section unfolds."""
        self._pinned, self._hidden = pinned, hidden
        self.update_fields()

    def update_fields(self) -> None:
        self.fold.setIcon(icon("down" if self.fold.isChecked() else "right"))
        for name, field in self.fields.items():
            is_unfolded = self.fold.isChecked() and name not in self._hidden
            field.setVisible(name in self._pinned or field.is_given or field.has_error or is_unfolded)

    def reveal_given(self) -> None:
        """Show the fields in use. None is hidden here, because the user may just have emptied it to type."""
        for field in self.fields.values():
            if field.is_given:
                field.show()
