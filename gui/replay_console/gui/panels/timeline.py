"""The archive as a strip: its density, the slice, the failures and the play head."""

from PySide6.QtCore import QEvent, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from replay_console.core import Failure
from replay_console.gui.model.models import Models
from replay_console.gui.model.scale import Scale
from replay_console.gui.widgets.theme import Theme

HELP = "Click or use the arrow keys to seek. Drag, or press [ and ], to choose a slice; Delete clears it."
BAR_PITCH = 4
DRAG_PIXELS = 5
KEY_STEPS = {
    Qt.Key.Key_Left: -0.02, Qt.Key.Key_Right: 0.02, Qt.Key.Key_PageUp: -0.1, Qt.Key.Key_PageDown: 0.1,
    Qt.Key.Key_Home: -1, Qt.Key.Key_End: 1,
}  # fmt: skip


class Timeline(QWidget):
    def __init__(self, models: Models, theme: Theme) -> None:
        super().__init__()
        self._models, self._theme = models, theme
        self.setAccessibleName("Timeline")
        self.setAccessibleDescription(HELP)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setMouseTracking(True)
        self.setFixedHeight(60)
        self._pressed: float | None = None
        self._pointer: float | None = None
        self._shown: tuple[int, int] | None = None
        self._slice = (0.0, 1.0)
        for signal in (
            models.archive.changed,
            models.draft.changed,
            models.player.ended,
            models.playback.changed,
        ):
            signal.connect(self._reframe)
        models.player.changed.connect(self._follow_run)

    @property
    def _scale(self) -> Scale | None:
        return self._models.archive.scale

    @property
    def _strip(self) -> QRectF:
        return QRectF(self.rect()).adjusted(1, 6, -1, -17)

    @property
    def _dragged(self) -> tuple[float, float] | None:
        if self._pressed is None or self._pointer is None:
            return None
        low, high = sorted((self._pressed, self._pointer))
        return (low, high) if (high - low) * self.width() >= DRAG_PIXELS else None

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if self._scale and event.button() == Qt.MouseButton.LeftButton:
            self._pressed = self._pointer = self._place_of(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self._pointer = self._place_of(event)
        self.update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self._pointer = self._place_of(event)
        if dragged := self._dragged:
            self._models.playback.slice(*dragged)
        elif self._pressed is not None:
            self._models.playback.seek(self._pressed)
        self._pressed = None
        self.update()

    def leaveEvent(self, event: QEvent) -> None:
        self._pointer = None
        self.update()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        head, (low, high), key = self._models.playback.playhead or 0, self._slice, Qt.Key(event.key())
        if key in KEY_STEPS:
            self._models.playback.seek(min(max(head + KEY_STEPS[key], 0), 1))
        elif key == Qt.Key.Key_BracketLeft:
            self._models.playback.slice(head, high if high > head else 1)
        elif key == Qt.Key.Key_BracketRight:
            self._models.playback.slice(low if low < head else 0, head)
        elif key in (Qt.Key.Key_Delete, Qt.Key.Key_Backspace):
            self._models.playback.slice(0, 1)
        else:
            event.ignore()

    def paintEvent(self, event: QPaintEvent) -> None:
        colors, head = self._theme.colors, self._models.playback.playhead
        with QPainter(self) as painter:
            font = painter.font()
            font.setPointSizeF(font.pointSizeF() * 0.85)
            painter.setFont(font)
            low, high = self._dragged or self._slice
            if (low, high) != (0, 1):
                self._paint_slice(painter, low, high)
            self._paint_density(painter, head, low, high)
            if scale := self._scale:
                self._paint_failures(painter, scale)
                self._paint_labels(painter, scale)
            else:
                self._write(painter, 0.5, self._models.archive.why_no_scale, colors.faint)
            if head is not None:
                self._paint_head(painter, head)
            if self.hasFocus():
                painter.setPen(QPen(QColor(colors.accent), 1))
                painter.setBrush(Qt.BrushStyle.NoBrush)
                painter.drawRoundedRect(QRectF(self.rect()).adjusted(0.5, 0.5, -0.5, -0.5), 4, 4)

    def _paint_slice(self, painter: QPainter, low: float, high: float) -> None:
        area = QRectF(self._x(low), self._strip.top(), self._x(high) - self._x(low), self._strip.height())
        painter.fillRect(area, QColor(self._theme.colors.accent_wash))
        for x in (area.left(), area.right() - 1):
            painter.fillRect(QRectF(x, area.top(), 1, area.height()), QColor(self._theme.colors.accent))

    def _paint_density(self, painter: QPainter, head: float | None, low: float, high: float) -> None:
        colors, strip = self._theme.colors, self._strip
        played, ahead, outside = QColor(colors.accent), QColor(colors.faint), QColor(colors.line)
        ahead.setAlpha(150)
        heights = self._models.archive.bars(int(strip.width() // BAR_PITCH))
        for number, share in enumerate(heights):
            place = (number + 0.5) / len(heights)
            color = outside if not low <= place <= high else played if place <= (head or 0) else ahead
            height = max(round(share * (strip.height() - 2)), 3) if share else 1
            left = round(self._x(number / len(heights)))
            painter.fillRect(left, int(strip.bottom()) - height, BAR_PITCH - 1, height, color)

    def _paint_failures(self, painter: QPainter, scale: Scale) -> None:
        failures = (
            problem for problem in self._models.player.problems.listed if isinstance(problem, Failure)
        )
        places = (scale.place(failure.number, failure.time) for failure in failures)
        color = QColor(self._theme.colors.bad)
        for x in {round(self._x(place)) for place in places if place is not None}:
            painter.fillRect(x - 1, 0, 2, 6, color)

    def _paint_labels(self, painter: QPainter, scale: Scale) -> None:
        colors = self._theme.colors
        pointed = self._dragged or (() if self._pointer is None else (self._pointer,))
        if pointed:
            text = " – ".join(map(scale.label, pointed))
            self._write(painter, sum(pointed) / len(pointed), text, colors.text)
        room = painter.fontMetrics().horizontalAdvance(scale.label(1)) * 2
        for place, mark in scale.marks(max(self.width() // room, 1)).items():
            if not pointed or abs(place - sum(pointed) / len(pointed)) > 0.12 * len(pointed) + 0.04:
                self._write(painter, place, mark, colors.muted)

    def _paint_head(self, painter: QPainter, head: float) -> None:
        color, x = QColor(self._theme.colors.text), min(max(round(self._x(head)), 4), self.width() - 4)
        painter.fillRect(x - 1, 4, 2, int(self._strip.bottom()) - 3, color)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(color)
        painter.drawEllipse(QPointF(x, 4), 3.5, 3.5)

    def _write(self, painter: QPainter, place: float, text: str, color: str) -> None:
        width = painter.fontMetrics().horizontalAdvance(text)
        left = min(max(self._x(place) - width / 2, 1), self.width() - width - 1)
        painter.setPen(QColor(color))
        painter.drawText(QPointF(left, self.height() - 3), text)

    def _reframe(self) -> None:
        self._slice = self._scale.slice_of(self._models.draft.job) if self._scale else (0, 1)
        self.setCursor(Qt.CursorShape.PointingHandCursor if self._scale else Qt.CursorShape.ArrowCursor)
        self.setToolTip(HELP if self._scale else "")
        self.update()

    def _follow_run(self) -> None:
        """Paint only when it would look different."""
        shown = round(self._x(self._models.playback.playhead or 0)), len(self._models.player.problems.listed)
        if shown != self._shown:
            self._shown = shown
            self.update()

    def _x(self, place: float) -> float:
        return self._strip.left() + place * self._strip.width()

    def _place_of(self, event: QMouseEvent) -> float:
        return min(max((event.position().x() - self._strip.left()) / self._strip.width(), 0), 1)
