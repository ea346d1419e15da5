"""The table of records. Qt knows only the rows in view, since its tables need memory for every row."""

import re
from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import QPointF, QRect, QSignalBlocker, Qt
from PySide6.QtGui import (
    QColor,
    QFontMetrics,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QPolygonF,
    QResizeEvent,
    QWheelEvent,
)
from PySide6.QtWidgets import QScrollBar, QTableView

from replay_console.core import Row, units
from replay_console.gui.model import wording
from replay_console.gui.model.models import Models
from replay_console.gui.model.scale import RecordOrTime
from replay_console.gui.widgets.basic import fixed_font, icon
from replay_console.gui.widgets.table import TableModel, TextColumn, View, one_line
from replay_console.gui.widgets.theme import Theme

GUTTER = 32  # pixels, for a breakpoint or the playhead, and a mark
PADDING = 11
MOST_LETTERS = 24  # of a column's first width
_FIRST_MEMBER = re.compile(r'\{ ?"([^"]+)": ?(?:"[^"]*"|[\d.]+), ?')


class RecordTable(View):
    def __init__(self, models: Models, theme: Theme) -> None:
        super().__init__("Records", theme)
        self._models, self._browser, self._pages = models, models.browser, models.browser.pages
        # The model serves the header and screen readers. Painting the rows here is much quicker.
        self._shown = TableModel([], theme)
        self._widths: dict[str, int] = {}  # by title; they only grow, unless the user drags them
        self._dragged_titles: set[str] = set()
        self._faults: dict[int, list[str]] = {}
        self._is_sizing = False
        self._wheel = 0.0  # the part of a row that is still to be scrolled
        self._code_font = fixed_font()
        self.setModel(self._shown)
        self.setSelectionMode(QTableView.SelectionMode.NoSelection)
        self.setAutoScroll(False)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        self.horizontalHeader().setStretchLastSection(True)
        self.horizontalHeader().sectionResized.connect(self._note_width)
        self.scroll_bar = QScrollBar()
        self.scroll_bar.setAccessibleName("Scroll the records")
        self.scroll_bar.valueChanged.connect(self._browser.scroll_to)
        models.index.source_changed.connect(self._widths.clear)

    @property
    def columns(self) -> Sequence[TextColumn]:
        return self._shown.columns

    def refresh(self) -> None:
        pages, shown = self._pages, self._shown
        self._faults = self._models.marks.faults(pages.rows)
        columns = self._columns_for(pages.rows)
        if pages.rows != shown.rows or _titles(columns) != _titles(shown.columns):
            self._is_sizing = True
            shown.reset(pages.rows, columns)
            self._fit_columns()
            self._is_sizing = False
        for place, row in enumerate(shown.rows):
            if row.n == self._browser.current and self.currentIndex().row() != place:
                self.setCurrentIndex(shown.index(place, len(columns) - 1))
        with QSignalBlocker(self.scroll_bar):
            self.scroll_bar.setRange(0, min(max(pages.count - pages.height, 0), 2**31 - 1))
            self.scroll_bar.setPageStep(pages.height)
            self.scroll_bar.setValue(min(pages.top, 2**31 - 1))
        self.scroll_bar.setVisible(self.scroll_bar.maximum() > 0)
        self.viewport().update()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        if (height := self.viewport().height() // self.row_height) != self._pages.height:
            self._browser.resize(height)

    def wheelEvent(self, event: QWheelEvent) -> None:
        if abs(event.angleDelta().x()) > abs(event.angleDelta().y()):
            super().wheelEvent(event)
            return
        self._wheel -= event.angleDelta().y() / 40  # three rows for each click
        rows = int(self._wheel)
        self._wheel -= rows
        self._browser.scroll_to(self._pages.top + rows)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if not (row := self._row_at(event)):
            return
        is_left, modifiers = event.button() == Qt.MouseButton.LeftButton, event.modifiers()
        if (
            is_left
            and event.position().x() - self.columnViewportPosition(0) < GUTTER
            and not self._models.index.is_live
        ):
            self._models.playback.toggle_breakpoint(RecordOrTime(row.n, row.time))
        elif is_left or row.n not in self._browser.selected:
            extend = bool(modifiers & Qt.KeyboardModifier.ShiftModifier)
            self._browser.select(
                row.n, extend=extend, toggle=bool(modifiers & Qt.KeyboardModifier.ControlModifier)
            )

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        is_dragging = event.buttons() & Qt.MouseButton.LeftButton and event.position().x() > GUTTER
        if is_dragging and (row := self._row_at(event)) and row.n != self._browser.current:
            self._browser.select(row.n, extend=True)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.mousePressEvent(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        page, everything = self._pages.height, self._pages.count
        steps = {
            Qt.Key.Key_Up: -1, Qt.Key.Key_Down: 1, Qt.Key.Key_PageUp: -page, Qt.Key.Key_PageDown: page,
            Qt.Key.Key_Home: -everything, Qt.Key.Key_End: everything,
        }.get(Qt.Key(event.key()))  # fmt: skip
        if steps:
            self._browser.move(steps, extend=bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier))
        else:
            event.ignore()

    def paintEvent(self, event: QPaintEvent) -> None:
        rows, height, matches = self._shown.rows, self.row_height, self._models.search.matches
        if not rows:
            super().paintEvent(event)
            return
        playhead = self._models.playback.playhead
        is_ahead = self._models.player.is_active or self._models.playback.sought
        matching = (
            set() if matches is None else set(matches[(first := matches.rank(rows[0].n)) : first + len(rows)])
        )
        cells = [
            QRect(self.columnViewportPosition(place), 0, self.columnWidth(place), height)
            for place in range(len(self.columns))
        ]
        with QPainter(self.viewport()) as painter:
            for row in rows:
                is_next = bool(is_ahead and playhead and playhead.record == row.n)
                self._paint_row(painter, row, cells, row.n in matching, is_next)
                painter.translate(0, height)

    def _paint_row(
        self, painter: QPainter, row: Row, cells: list[QRect], is_match: bool, is_next: bool
    ) -> None:
        colors, mark = self._theme.colors, self._models.marks.of(row, self._faults.get(row.n, ()))
        whole = QRect(0, 0, self.viewport().width(), cells[0].height())
        if row.n in self._browser.selected:
            painter.fillRect(whole, QColor(colors.accent_wash))
        if row.n == self._browser.current and self.hasFocus():
            painter.setPen(QColor(colors.accent))
            painter.drawRect(whole.adjusted(0, 0, -1, -1))
        if is_match:
            painter.fillRect(0, 1, 3, whole.height() - 2, QColor(colors.match))
        self._paint_gutter(painter, cells[0], row.n in self._models.player.breakpoints, is_next, mark)
        for place, (column, cell) in enumerate(zip(self.columns, cells, strict=True)):
            is_record = place == len(cells) - 1
            room = cell.adjusted(PADDING if place else GUTTER, 0, -4 if place else -PADDING, 0)
            painter.setFont(self._code_font if is_record else self.font())
            metrics = painter.fontMetrics()
            text = one_line(column.text(row))
            if is_record:
                text = self._part_to_show(text, is_match, room.width() // metrics.horizontalAdvance("0"))
            # No letter is narrower than 3 pixels, so measuring more would be wasted.
            text = metrics.elidedText(text[: room.width() // 3], Qt.TextElideMode.ElideRight, room.width())
            if is_match and (is_record or column.title.startswith(".")):
                self._paint_found_text(painter, metrics, room, text)
            color = "bad" if mark == "failed" and is_record else column.color_of(row)
            if mark == "left out" and color != "warning":
                color = "faint"
            painter.setPen(QColor(getattr(colors, color)))
            painter.drawText(room, column.alignment, text)

    def _part_to_show(self, text: str, is_match: bool, letters: int) -> str:
        """Of a record's text: from just before what was found, or else without a stamp that has a column."""
        start = self._found_at(text) if is_match else -1
        if start >= 0:
            is_in_view = start + len(self._models.search.text) < letters
            return text if is_in_view else f"…{text[max(start - letters // 3, 0) :]}"
        stamp = _FIRST_MEMBER.match(text)
        return f"{{… {text[stamp.end() :]}" if stamp and stamp[1] == self._pages.job.timestamp else text

    def _found_at(self, text: str) -> int:
        search = self._models.search
        if search.mode != "text":
            return -1
        return text.find(search.text) if search.matches_case else text.lower().find(search.text.lower())

    def _paint_gutter(
        self, painter: QPainter, cell: QRect, is_breakpoint: bool, is_next: bool, mark: str
    ) -> None:
        colors, x, y = self._theme.colors, cell.left() + 11, cell.height() / 2
        if mark in ("sent", "failed"):
            picture = icon("tick", colors.good) if mark == "sent" else icon("close", colors.bad)
            picture.paint(painter, cell.left() + 18, round(y) - 6, 12, 12)
        if not (is_breakpoint or is_next):
            return
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(Qt.PenStyle.NoPen)
        if is_breakpoint:
            painter.setBrush(QColor(colors.bad))
            painter.drawEllipse(QPointF(x, y), 4.5, 4.5)
        if is_next:
            x += 12 * (is_breakpoint and mark not in ("sent", "failed"))
            painter.setBrush(QColor(colors.text))
            painter.drawPolygon(
                QPolygonF([QPointF(x - 3, y - 4.5), QPointF(x + 4.5, y), QPointF(x - 3, y + 4.5)])
            )
        painter.restore()

    def _paint_found_text(self, painter: QPainter, metrics: QFontMetrics, room: QRect, text: str) -> None:
        if (start := self._found_at(text)) >= 0:
            left = metrics.horizontalAdvance(text[:start])
            width = metrics.horizontalAdvance(text[start : start + len(self._models.search.text)])
            painter.fillRect(
                room.left() + left, 3, width, room.height() - 6, QColor(self._theme.colors.match_wash)
            )

    def _columns_for(self, rows: list[Row]) -> list[TextColumn]:
        scale, titles = self._models.index.scale, self._widths.keys()
        with_date = bool(scale and scale.is_timed and scale.span > 24 * 3600 * units.SECOND)

        def time(row: Row) -> str:
            if row.time is None:
                return ""
            return wording.moment(row.time, with_date=with_date, with_milliseconds=True)

        columns = [TextColumn("#", lambda row: f"{row.n:,}", is_number=True, color="muted")]
        if "Time (UTC)" in titles or any(row.time is not None for row in rows):
            columns.append(TextColumn("Time (UTC)", time, color="muted"))
        if job := self._models.marks.seeded_job:
            title = "Fault in pass 1" if job.given(("loop", "repeat", "ramp")) else "Fault"
            columns.append(TextColumn(title, self._faults_of, color="warning"))
        if "Subject" in titles or any(row.subject for row in rows):
            columns.append(TextColumn("Subject", lambda row: row.subject or "", color="accent"))
        columns += (TextColumn(f".{name}", partial(_cell, at)) for at, name in enumerate(self._pages.fields))
        return [*columns, TextColumn("Record", lambda row: row.text or row.error or "")]

    def _faults_of(self, row: Row) -> str:
        return ", ".join(self._faults.get(row.n, ()))

    def _fit_columns(self) -> None:
        metrics = self.fontMetrics()
        for place, column in enumerate(self.columns[:-1]):
            if column.title not in self._dragged_titles:
                texts = {column.text(row)[:MOST_LETTERS] for row in self._shown.rows}
                texts |= {column.title, "duplicate" * (column.color == "warning")}
                margins = PADDING + (PADDING if place else GUTTER) + 2
                width = max(map(metrics.horizontalAdvance, texts)) + margins
                self._widths[column.title] = max(width, self._widths.get(column.title, 0))
            self.setColumnWidth(place, self._widths.get(column.title, 80))
        self.setColumnWidth(len(self.columns) - 1, self.width_for(12))

    def _note_width(self, place: int, _: int, width: int) -> None:
        if not self._is_sizing and place < len(self.columns) - 1:
            self._dragged_titles.add(self.columns[place].title)
            self._widths[self.columns[place].title] = width

    def _row_at(self, event: QMouseEvent) -> Row | None:
        place = int(event.position().y()) // self.row_height
        return self._shown.rows[place] if 0 <= place < len(self._shown.rows) else None


def _titles(columns: Sequence[TextColumn]) -> list[str]:
    return [column.title for column in columns]


def _cell(place: int, row: Row) -> str:
    return row.cells[place]
