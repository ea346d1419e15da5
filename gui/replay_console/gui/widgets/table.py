"""A read-only table of plain text, with the whole of the chosen row beside it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QHeaderView, QPlainTextEdit, QTableView, QWidget

from replay_console.gui.widgets.basic import fixed_font, row
from replay_console.gui.widgets.theme import Theme

Index = QModelIndex | QPersistentModelIndex
_ROOT = QModelIndex()
_CELL_LETTERS = 400
_DISPLAY, _FONT = Qt.ItemDataRole.DisplayRole, Qt.ItemDataRole.FontRole
_COLOR, _ALIGNMENT = Qt.ItemDataRole.ForegroundRole, Qt.ItemDataRole.TextAlignmentRole


@dataclass(frozen=True)
class Column:
    title: str
    text: Callable[[Any], str]
    letters: int = 0  # its width; 0 takes what is left
    is_number: bool = False
    is_code: bool = False
    keeps_end: bool = False  # as for a path, whose end says the most
    color: Callable[[Any], str] = lambda _: "text"  # a name from the theme


class Rows(QAbstractTableModel):
    def __init__(self, columns: Sequence[Column], theme: Theme) -> None:
        super().__init__()
        self._columns, self._theme, self._font = columns, theme, fixed_font()
        self.rows: Sequence[Any] = ()
        self._count = 0

    def show(self, rows: Sequence[Any]) -> None:
        """The same sequence again, changed or grown, keeps the selection."""
        if rows is not self.rows or len(rows) < self._count:
            self.beginResetModel()
            self.rows, self._count = rows, len(rows)
            self.endResetModel()
        elif len(rows) > self._count:
            self.beginInsertRows(_ROOT, self._count, len(rows) - 1)
            self._count = len(rows)
            self.endInsertRows()

    def rowCount(self, parent: Index = _ROOT) -> int:
        return self._count

    def columnCount(self, parent: Index = _ROOT) -> int:
        return len(self._columns)

    def data(self, index: Index, role: int = _DISPLAY) -> Any:
        column = self._columns[index.column()]
        if role == _DISPLAY:
            text = column.text(self.rows[index.row()])[:_CELL_LETTERS]
            return text.replace("\r", "").replace("\n", " ↵ ")
        if role == _COLOR:
            return QColor(getattr(self._theme.colors, column.color(self.rows[index.row()])))
        if role == _FONT and column.is_code:
            return self._font
        return _aligned(column) if role == _ALIGNMENT else None

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = _DISPLAY) -> Any:
        column = self._columns[section % len(self._columns)]
        return column.title if role == _DISPLAY else _aligned(column) if role == _ALIGNMENT else None


class View(QTableView):
    """Says why it is empty."""

    def __init__(self, theme: Theme) -> None:
        super().__init__()
        self._theme = theme
        self.empty_text = ""

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if not self.model().rowCount():
            with QPainter(self.viewport()) as painter:
                painter.setPen(QColor(self._theme.colors.muted))
                flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
                painter.drawText(self.viewport().rect().adjusted(40, 0, -40, 0), flags, self.empty_text)


class Table(QWidget):
    def __init__(
        self, name: str, columns: Sequence[Column], theme: Theme, detail: Callable[[Any], str] | None = None
    ) -> None:
        super().__init__()
        self.model = Rows(columns, theme)
        self.view = view = View(theme)
        view.setModel(self.model)
        view.setAccessibleName(name)
        view.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        view.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        view.setShowGrid(False)
        view.setWordWrap(False)
        view.setTabKeyNavigation(False)
        view.verticalHeader().hide()
        view.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 8)
        if any(column.keeps_end for column in columns):
            view.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        header = view.horizontalHeader()
        header.setHighlightSections(False)
        for place, column in enumerate(columns):
            if column.letters:
                header.resizeSection(place, column.letters * self.fontMetrics().horizontalAdvance("0") + 22)
            else:
                header.setSectionResizeMode(place, QHeaderView.ResizeMode.Stretch)

        self._describe = detail
        self.detail = QPlainTextEdit()
        self.detail.setReadOnly(True)
        self.detail.setProperty("look", "detail")
        self.detail.setAccessibleName(f"{name}: the chosen row")
        self.detail.setFont(fixed_font())
        self.detail.hide()
        view.selectionModel().selectionChanged.connect(self._show_detail)
        layout = row(view, self.detail, gap=0)
        layout.setStretch(0, 2)
        layout.setStretch(1, 1)
        self.setLayout(layout)

    @property
    def has_selection(self) -> bool:
        return self.view.selectionModel().hasSelection()

    def show_rows(self, rows: Sequence[Any], empty_text: str) -> None:
        self.view.empty_text = empty_text
        self.model.show(rows)
        self.detail.setVisible(self.has_selection and self._describe is not None)
        self.view.viewport().update()

    def _show_detail(self) -> None:
        if self._describe:
            for chosen in self.view.selectionModel().selectedRows():
                self.detail.setPlainText(self._describe(self.model.rows[chosen.row()]))
            self.detail.setVisible(self.has_selection)


def _aligned(column: Column) -> Qt.AlignmentFlag:
    side = Qt.AlignmentFlag.AlignRight if column.is_number else Qt.AlignmentFlag.AlignLeft
    return side | Qt.AlignmentFlag.AlignVCenter
