"""Read-only tables of plain text."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, QSize, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QHeaderView, QSplitter, QTableView, QWidget

from replay_console.gui.widgets.basic import fixed_font
from replay_console.gui.widgets.theme import Theme

Index = QModelIndex | QPersistentModelIndex
ROOT = QModelIndex()
_CELL_LETTERS = 400
_DISPLAY, _FONT = Qt.ItemDataRole.DisplayRole, Qt.ItemDataRole.FontRole
_COLOR, _ALIGNMENT = Qt.ItemDataRole.ForegroundRole, Qt.ItemDataRole.TextAlignmentRole


@dataclass(frozen=True)
class TextColumn:
    title: str
    text: Callable[[Any], str]
    letters: int = 0  # its width; 0 takes what is left
    is_number: bool = False
    is_code: bool = False
    keeps_end: bool = False  # as for a path, whose end says the most
    color: str | Callable[[Any], str] = "text"  # a name from the theme

    @property
    def alignment(self) -> Qt.AlignmentFlag:
        side = Qt.AlignmentFlag.AlignRight if self.is_number else Qt.AlignmentFlag.AlignLeft
        return side | Qt.AlignmentFlag.AlignVCenter

    def color_of(self, row: Any) -> str:
        return self.color if isinstance(self.color, str) else self.color(row)


class TableModel(QAbstractTableModel):
    def __init__(self, columns: Sequence[TextColumn], theme: Theme) -> None:
        super().__init__()
        self.columns, self._theme, self._font = columns, theme, fixed_font()
        self.rows: Sequence[Any] = ()
        self._count = 0

    def reset(self, rows: Sequence[Any], columns: Sequence[TextColumn]) -> None:
        self.beginResetModel()
        self.rows, self._count, self.columns = rows, len(rows), columns
        self.endResetModel()

    def show(self, rows: Sequence[Any]) -> None:
        """The same sequence again, changed or grown, keeps the selection."""
        if rows is not self.rows or len(rows) < self._count:
            self.reset(rows, self.columns)
        elif len(rows) > self._count:
            self.beginInsertRows(ROOT, self._count, len(rows) - 1)
            self._count = len(rows)
            self.endInsertRows()

    def rowCount(self, parent: Index = ROOT) -> int:
        return self._count

    def columnCount(self, parent: Index = ROOT) -> int:
        return len(self.columns)

    def data(self, index: Index, role: int = _DISPLAY) -> Any:
        column = self.columns[index.column()]
        if role == _DISPLAY:
            return one_line(column.text(self.rows[index.row()]))
        if role == _COLOR:
            return QColor(getattr(self._theme.colors, column.color_of(self.rows[index.row()])))
        if role == _FONT and column.is_code:
            return self._font
        return column.alignment if role == _ALIGNMENT else None

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = _DISPLAY) -> Any:
        if orientation != Qt.Orientation.Horizontal:
            return None
        column = self.columns[section]
        return column.title if role == _DISPLAY else column.alignment if role == _ALIGNMENT else None


class View(QTableView):
    """A table in the window's look, which says why it is empty."""

    def __init__(self, name: str, theme: Theme) -> None:
        super().__init__()
        self._theme = theme
        self.empty_text = ""
        self.setAccessibleName(name)
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.setTabKeyNavigation(False)
        self.verticalHeader().hide()
        self.row_height = self.fontMetrics().height() + 7
        self.verticalHeader().setDefaultSectionSize(self.row_height)
        self.horizontalHeader().setHighlightSections(False)

    def width_for(self, letters: int) -> int:
        return letters * self.fontMetrics().horizontalAdvance("0") + 22

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if not self.model().rowCount():
            with QPainter(self.viewport()) as painter:
                painter.setPen(QColor(self._theme.colors.muted))
                flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
                painter.drawText(self.viewport().rect().adjusted(40, 0, -40, 0), flags, self.empty_text)


class ListAndDetail(QSplitter):
    """A list with the chosen row's detail beside it or, in a narrow window, below it."""

    def __init__(self, rows: QWidget, detail: QWidget, share: float = 0.35) -> None:
        """`share` is the detail's, of the width."""
        super().__init__()
        self._widths = [round(10_000 * (1 - share)), round(10_000 * share)]
        self.setProperty("look", "lined")
        self.setHandleWidth(1)
        self.setChildrenCollapsible(False)
        self.addWidget(rows)
        self.addWidget(detail)
        self.setSizes(self._widths)

    def minimumSizeHint(self) -> QSize:
        return QSize(200, 120)

    def resizeEvent(self, event: QResizeEvent) -> None:
        is_narrow = self.width() < 80 * self.fontMetrics().horizontalAdvance("0")
        if is_narrow != (self.orientation() == Qt.Orientation.Vertical):
            self.setOrientation(Qt.Orientation.Vertical if is_narrow else Qt.Orientation.Horizontal)
            self.setSizes([5000, 5000] if is_narrow else self._widths)
        super().resizeEvent(event)


class TextTable(View):
    def __init__(self, name: str, columns: Sequence[TextColumn], theme: Theme) -> None:
        super().__init__(name, theme)
        self.rows = TableModel(columns, theme)
        self.setModel(self.rows)
        self.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        if any(column.keeps_end for column in columns):
            self.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        for place, column in enumerate(columns):
            if column.letters:
                self.setColumnWidth(place, self.width_for(column.letters))
            else:
                self.horizontalHeader().setSectionResizeMode(place, QHeaderView.ResizeMode.Stretch)

    @property
    def chosen(self) -> Any:
        """The selected row, or None."""
        return next((self.rows.rows[index.row()] for index in self.selectionModel().selectedRows()), None)

    def with_detail(
        self, detail: QWidget, show: Callable[[Any], object], share: float = 0.35
    ) -> ListAndDetail:
        """`detail` is in view while a row is selected, and `show` is called with that row."""

        def follow() -> None:
            detail.setVisible(self.chosen is not None)
            if self.chosen is not None:
                show(self.chosen)

        self.selectionModel().selectionChanged.connect(follow)
        self.rows.modelReset.connect(follow)
        both = ListAndDetail(self, detail, share)
        detail.hide()
        return both

    def show_rows(self, rows: Sequence[Any], empty_text: str) -> None:
        self.empty_text = empty_text
        self.rows.show(rows)
        self.viewport().update()


def one_line(text: str) -> str:
    return text[:_CELL_LETTERS].replace("\r", "").replace("\n", " ↵ ").replace("\t", "  ")
