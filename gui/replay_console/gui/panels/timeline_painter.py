"""Paints the timeline: the archive's density, the range, marks, the playhead and a plotted field."""

from collections.abc import Iterable

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen
from PySide6.QtWidgets import QWidget

from replay_console.core import Series
from replay_console.gui.model.models import Models
from replay_console.gui.model.scale import RecordOrTime, Scale
from replay_console.gui.widgets.theme import Colors

# In pixels.
BAR_PITCH = 4
MARKS_HEIGHT = 7
LABELS_HEIGHT = 17
PLOT_HEIGHT = 44


class TimelinePainter(QPainter):
    """From the top: failures and breakpoints, the bars, matches, the plot if there is one, and the labels."""

    def __init__(self, widget: QWidget, models: Models, colors: Colors) -> None:
        super().__init__(widget)
        self._models, self._colors, self._widget = models, colors, widget
        font = self.font()
        font.setPointSizeF(font.pointSizeF() * 0.85)
        self.setFont(font)
        self._area = QRectF(widget.rect()).adjusted(1, MARKS_HEIGHT, -1, -LABELS_HEIGHT)
        plot_height = max(PLOT_HEIGHT, self._area.height() * 0.6) if models.plot.field else 0
        self._bars = self._area.adjusted(0, 0, 0, -round(plot_height) - MARKS_HEIGHT + 2)
        self._plot = self._area.adjusted(0, self._bars.height() + MARKS_HEIGHT + 1, 0, -2)

    def paint_waiting(self) -> None:
        progress = self._models.player.snapshot.progress or 0
        self._paint_bars([0.12] * int(self._bars.width() // BAR_PITCH), progress, 0, 1)
        self._write(0.5, self._models.index.why_no_scale, self._colors.faint)

    def paint(
        self, view: Scale, matches: list[RecordOrTime], dragged: tuple[int, int] | None, pointer: float | None
    ) -> None:
        models, colors, whole = self._models, self._colors, self._models.index.scale
        assert whole
        low, high = dragged or whole.range_of(models.draft.job)
        if low > whole.start or high < whole.end:
            self._paint_range(view.place(low), view.place(high))
        playhead = models.playback.playhead
        played = view.value_of(playhead)
        played_place = view.place(played) if played is not None and models.player.has_played else 0
        self._paint_bars(self._density(view, whole), played_place, view.place(low), view.place(high))
        for x in self._columns(view, matches):
            self.fillRect(x - 1, int(self._bars.bottom()) + 1, 3, MARKS_HEIGHT - 2, QColor(colors.match))
        for x in self._columns(view, models.marks.failed.values()):
            self.fillRect(x - 1, 0, 2, MARKS_HEIGHT - 1, QColor(colors.bad))
        if models.plot.field:
            self._paint_plot(view, models.plot.field, models.plot.series, pointer)
        for x in self._columns(view, [models.browser.position]):
            self.fillRect(x, MARKS_HEIGHT, 1, int(self._area.height()), QColor(colors.accent))
        if view != whole:
            left, right = (self._x(whole.place(value)) for value in (view.start, view.end))
            top = self._area.bottom() + 1
            self.fillRect(QRectF(self._area.left(), top, self._area.width(), 2), QColor(colors.line))
            self.fillRect(QRectF(left, top, max(right - left, 4), 2), QColor(colors.muted))
        self._paint_labels(view, dragged or (() if pointer is None else (view.value_at(pointer),)))
        for x in self._columns(view, models.player.breakpoints.values()):
            self._paint_pin(x, colors.bad, 1)
        for x in self._columns(view, [playhead]):
            self._paint_pin(x, colors.text, 2)
        if self._widget.hasFocus():
            self.setPen(QPen(QColor(colors.accent), 1))
            self.setBrush(Qt.BrushStyle.NoBrush)
            self.drawRoundedRect(QRectF(self._widget.rect()).adjusted(0.5, 0.5, -0.5, -0.5), 4, 4)

    def _density(self, view: Scale, whole: Scale) -> list[float]:
        """The height of each bar, from 0 to 1."""
        count, totals = max(int(self._bars.width() // BAR_PITCH), 1), self._models.index.totals
        if not view.is_timed:
            return [0.35] * count
        edges = np.linspace(whole.place(view.start), whole.place(view.end), count + 1)
        records = np.diff(np.interp(edges, np.linspace(0, 1, len(totals)), totals))
        # The power keeps one burst from flattening all the other bars.
        heights: list[float] = ((records.clip(0) / (records.max() or 1)) ** 0.7).tolist()
        return heights

    def _paint_range(self, low: float, high: float) -> None:
        left, right = (self._x(min(max(place, -0.1), 1.1)) for place in (low, high))
        self.fillRect(
            QRectF(left, self._area.top(), right - left, self._area.height()),
            QColor(self._colors.accent_wash),
        )
        for x in (left, right - 1):
            self.fillRect(QRectF(x, self._area.top(), 1, self._area.height()), QColor(self._colors.accent))

    def _paint_bars(self, heights: list[float], played: float, low: float, high: float) -> None:
        sent, ahead, outside = map(QColor, (self._colors.accent, self._colors.faint, self._colors.line))
        ahead.setAlpha(150)
        bottom, tallest = int(self._bars.bottom()), self._bars.height() - 1
        for number, share in enumerate(heights):
            place = (number + 0.5) / len(heights)
            color = outside if not low <= place <= high else sent if place <= played else ahead
            height = max(round(share * tallest), 3) if share else 1
            self.fillRect(
                round(self._x(number / len(heights))), bottom - height, BAR_PITCH - 1, height, color
            )

    def _paint_plot(self, view: Scale, field: str, series: Series | None, pointer: float | None) -> None:
        text = (
            f"{field}: reading…" if not (series and series.done) else f"{field} is not a number in any record"
        )
        if series and series.numbers:
            values = series.times if view.is_timed and series.times else np.subtract(series.numbers, 1)
            places = (np.array(values, float) - view.start) / view.span
            order = np.argsort(places, kind="stable")
            first, last = np.searchsorted(places[order], (0, 1))
            shown = order[max(first - 1, 0) : last + 1]  # with one more on each side, to reach the edges
            places, lows, highs = places[shown], np.array(series.lows)[shown], np.array(series.highs)[shown]
            low, high = lows.min(), highs.max()
            # Each column of pixels gets one stroke, from the least to the greatest of its points.
            columns, starts = np.unique(
                np.round(self._area.left() + places.clip(-1, 2) * self._area.width()), return_index=True
            )
            ends = np.column_stack(
                (np.minimum.reduceat(lows, starts), np.maximum.reduceat(highs, starts))
            ).ravel()
            heights = (ends - low) / (high - low) if high > low else np.full(len(ends), 0.5)
            self.setPen(QColor(self._colors.bytes))
            self.setRenderHint(QPainter.RenderHint.Antialiasing, len(columns) < 300)  # it is slow for more
            self.drawPath(
                pg.arrayToQPath(columns.repeat(2), self._plot.bottom() - heights * self._plot.height())
            )
            if pointer is not None:
                nearest = np.abs(places - pointer).argmin()
                low, high = lows[nearest], highs[nearest]
            text = f"{field}  {low:,.10g}" + f" to {high:,.10g}" * bool(high > low)
            text += "" if series.done else f"  ({series.share:.0%} read)"
        self.setRenderHint(QPainter.RenderHint.Antialiasing, False)
        label = QRectF(self._plot.topLeft(), self.fontMetrics().size(0, text).toSizeF()).adjusted(0, 0, 6, 0)
        background = QColor(self._colors.panel)
        background.setAlpha(215)
        self.fillRect(label, background)
        self.setPen(QColor(self._colors.text))
        self.drawText(label, Qt.AlignmentFlag.AlignCenter, text)

    def _paint_labels(self, view: Scale, pointed: tuple[int, ...]) -> None:
        taken = None
        if pointed:
            middle = view.place(sum(pointed) // len(pointed))
            taken = self._write(middle, " – ".join(map(view.label, pointed)), self._colors.text)
        room = self.fontMetrics().horizontalAdvance(view.label(view.end)) * 2
        for value, text in view.ticks(max(self._widget.width() // room, 1)).items():
            self._write(view.place(value), text, self._colors.muted, taken)

    def _paint_pin(self, x: int, color: str, width: int) -> None:
        x = min(max(x, 4), self._widget.width() - 4)
        self.setRenderHint(QPainter.RenderHint.Antialiasing)
        self.fillRect(QRectF(x - 1, 4, width, self._area.bottom() - 4), QColor(color))
        self.setPen(Qt.PenStyle.NoPen)
        self.setBrush(QColor(color))
        self.drawEllipse(QPointF(x - 1 + width / 2, 4), 3.5, 3.5)

    def _write(self, place: float, text: str, color: str, unless_in: QRectF | None = None) -> QRectF:
        """Write a label under a place, and return the room that it takes."""
        width = self.fontMetrics().horizontalAdvance(text)
        left = min(max(self._x(place) - width / 2, 1), self._widget.width() - width - 1)
        room = QRectF(left - 4, 0, width + 8, 1)
        if not (unless_in and unless_in.intersects(room)):
            self.setPen(QColor(color))
            self.drawText(QPointF(left, self._widget.height() - 2), text)
        return room

    def _columns(self, view: Scale, positions: Iterable[RecordOrTime | None]) -> set[int]:
        """The pixel columns of those that are in view."""
        values = (value for value in map(view.value_of, positions) if value is not None)
        left, pixels = self._area.left(), self._area.width() / view.span
        return {
            round(left + (value - view.start) * pixels) for value in values if view.start <= value <= view.end
        }

    def _x(self, place: float) -> float:
        return self._area.left() + place * self._area.width()
