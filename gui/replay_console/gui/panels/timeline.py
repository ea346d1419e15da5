"""The timeline's controls: seek, choose a range, zoom and pan."""

import asyncio

from PySide6.QtCore import QEvent, QSize, Qt
from PySide6.QtGui import QKeyEvent, QMouseEvent, QPaintEvent, QWheelEvent
from PySide6.QtWidgets import QWidget

from replay_console.gui.model.latest_task import LatestTask
from replay_console.gui.model.models import Models
from replay_console.gui.model.scale import RecordOrTime, Scale
from replay_console.gui.panels.timeline_painter import LABELS_HEIGHT, PLOT_HEIGHT, TimelinePainter
from replay_console.gui.widgets.basic import STRETCH, button, column, row
from replay_console.gui.widgets.theme import Theme
from replay_console.gui.widgets.throttle import Throttle

HELP = "Click to seek, drag to choose a range, and turn the wheel to zoom. Drag the labels to pan."
DRAG_PIXELS = 5
ZOOM_STEP = 0.6
MOST_MARKS = 1500
KEY_STEPS = {
    Qt.Key.Key_Left: -0.02, Qt.Key.Key_Right: 0.02, Qt.Key.Key_PageUp: -0.1, Qt.Key.Key_PageDown: 0.1,
    Qt.Key.Key_Home: -1, Qt.Key.Key_End: 1,
}  # fmt: skip


class TimelineBar(QWidget):
    def __init__(self, models: Models, theme: Theme) -> None:
        super().__init__()
        self._models, self._theme = models, theme
        self.setAccessibleName("Timeline")
        self.setAccessibleDescription(HELP)
        self.setToolTip(HELP)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setMouseTracking(True)
        self.view: Scale | None = None  # the part of the archive that is shown
        self.match_marks: list[RecordOrTime] = []
        self._whole: Scale | None = None
        self._pressed: float | None = None  # places, from 0 to 1
        self._pointer: float | None = None
        self._is_panning = False
        self._painted: object = None
        self._current: RecordOrTime | None = None
        self._matches_seen = 0
        self._marking = LatestTask()
        self._marks_timer = Throttle(self, 200, self._mark_matches)

        self.zoom_in = button("+", lambda: self.zoom(ZOOM_STEP), "link", name="Zoom in (Ctrl++)")
        self.zoom_out = button("−", lambda: self.zoom(1 / ZOOM_STEP), "link", name="Zoom out (Ctrl+-)")
        self.fit = button("Fit", self.show_all, "link", name="Show the whole archive (Ctrl+0)")
        self.remove_plot = button("No plot", lambda: models.plot.plot(None), "link", name="Remove the plot")
        self.tools = column(
            row(self.zoom_out, self.zoom_in, gap=0), self.fit, STRETCH, self.remove_plot, gap=0
        )

        models.index.changed.watch(self._follow_index)
        models.plot.changed.watch(self._follow_plot)
        models.search.changed.connect(self._follow_search)
        models.search.started.connect(self._forget_matches)
        for signal in (models.playback.changed, models.draft.changed):
            signal.connect(self.update)
        for signal in (models.player.changed, models.browser.changed):
            signal.connect(self._follow_positions)

    @property
    def _dragged(self) -> tuple[int, int] | None:
        if not self.view or self._pressed is None or self._pointer is None or self._is_panning:
            return None
        low, high = sorted((self._pressed, self._pointer))
        is_far = (high - low) * self.width() >= DRAG_PIXELS
        return (self.view.value_at(low), self.view.value_at(high)) if is_far else None

    def sizeHint(self) -> QSize:
        return self.minimumSize()

    def zoom(self, factor: float, place: float | None = None) -> None:
        """The value at `place` stays where it is. By default that is the current record, or the middle."""
        if view := self.view:
            if place is None:
                value = view.value_of(self._current)
                place = view.place(value) if value is not None and 0 <= view.place(value) <= 1 else 0.5
            self._show(view.start + round(place * view.span * (1 - factor)), view.span * factor)

    def pan(self, share: float) -> None:
        if view := self.view:
            self._show(view.start + round(share * view.span), view.span)

    def show_all(self) -> None:
        if self._whole:
            self._show(self._whole.start, self._whole.span)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        is_on_labels = event.position().y() > self.height() - LABELS_HEIGHT
        self._is_panning = is_on_labels or event.button() != Qt.MouseButton.LeftButton
        self._pressed = self._pointer = self._place_of(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        before, self._pointer = self._pointer, self._place_of(event)
        if self._is_panning and before is not None:
            self.pan(before - self._pointer)
        self.update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self._pointer = self._place_of(event)
        if dragged := self._dragged:
            self._models.playback.set_range(*dragged)
        elif self.view and self._pressed is not None and not self._is_panning:
            self._seek(self.view.value_at(self._pressed))
        self._pressed, self._is_panning = None, False
        self.update()

    def wheelEvent(self, event: QWheelEvent) -> None:
        sideways, forward = event.angleDelta().x() / 120, event.angleDelta().y() / 120  # in clicks
        if event.modifiers() & Qt.KeyboardModifier.ShiftModifier or abs(sideways) > abs(forward):
            self.pan(-0.1 * (sideways or forward))
        else:
            self.zoom(0.8**forward, self._place_of(event))

    def leaveEvent(self, event: QEvent) -> None:
        self._pointer = None
        self.update()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        playback, view, whole, key = self._models.playback, self.view, self._whole, Qt.Key(event.key())
        if not (view and whole):
            event.ignore()
            return
        here = view.value_of(playback.playhead) or view.start
        low, high = whole.range_of(self._models.draft.job)
        if key in KEY_STEPS and event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            self.pan(KEY_STEPS[key] * 5)
        elif key in KEY_STEPS:
            span = whole.span if abs(KEY_STEPS[key]) == 1 else view.span
            self._seek(min(max(here + round(KEY_STEPS[key] * span), whole.start), whole.end))
        elif factor := {"+": ZOOM_STEP, "=": ZOOM_STEP, "-": 1 / ZOOM_STEP}.get(event.text()):
            self.zoom(factor)
        elif key == Qt.Key.Key_BracketLeft:
            playback.set_range(here, high if high > here else whole.end)
        elif key == Qt.Key.Key_BracketRight:
            playback.set_range(low if low < here else whole.start, here)
        elif key in (Qt.Key.Key_Delete, Qt.Key.Key_Backspace):
            playback.clear_range()
        else:
            event.ignore()

    def paintEvent(self, event: QPaintEvent) -> None:
        painter = TimelinePainter(self, self._models, self._theme.colors)
        with painter:
            if self.view:
                painter.paint(self.view, self.match_marks, self._dragged, self._pointer)
            else:
                painter.paint_waiting()

    def _seek(self, value: int) -> None:
        assert self._whole
        self._models.playback.seek(self._whole.position_at(value))
        if sought := self._models.playback.sought:
            self._models.browser.show(sought, then_follow=self._models.player.is_active)

    def _show(self, start: int, span: float) -> None:
        view = self._whole.part(start, span) if self._whole else None
        if view != self.view:
            self.view = view
            self._marks_timer.request()
            self.update()
        self.zoom_in.setEnabled(view is not None)
        for control in (self.zoom_out, self.fit):
            control.setEnabled(view != self._whole)

    def _keep_in_view(self, position: RecordOrTime | None) -> None:
        view = self.view
        value = view.value_of(position) if view else None
        if view and value is not None and not view.start <= value <= view.end:
            self._show(value - view.span // 3, view.span)

    def _follow_index(self) -> None:
        if (whole := self._models.index.scale) != self._whole or not whole:
            self._whole = whole
            self._show(whole.start if whole else 0, whole.span if whole else 0)
        self.update()

    def _follow_plot(self) -> None:
        is_plotted = self._models.plot.field is not None
        self.setMinimumHeight(66 + PLOT_HEIGHT * is_plotted)
        self.remove_plot.setVisible(is_plotted)
        self.update()

    def _follow_positions(self) -> None:
        """Paint only when it would look different."""
        models, view = self._models, self.view
        if (current := models.browser.position) and current != self._current:
            self._current = current
            self._keep_in_view(current)
        playhead = models.playback.playhead
        if models.browser.is_following and models.player.state == "playing" and self._pointer is None:
            self._keep_in_view(playhead)
        value = view.value_of(playhead) if view else None
        pixel = round(view.place(value) * self.width()) if view and value is not None else None
        if (painted := (pixel, current, len(models.player.problems.listed))) != self._painted:
            self._painted = painted
            self.update()

    def _forget_matches(self) -> None:
        self._marking.cancel()
        self.match_marks, self._matches_seen = [], 0
        self.update()

    def _follow_search(self) -> None:
        if (count := self._models.search.progress.matches) != self._matches_seen:
            self._matches_seen = count
            self._marks_timer.request()

    def _mark_matches(self) -> None:
        matches, view = self._models.search.matches, self.view

        async def mark(first: int, last: int) -> None:
            assert matches is not None
            are_few = matches.rank(last + 1) - matches.rank(first) <= MOST_MARKS
            marks = await asyncio.to_thread(
                matches.marks, first, last, last - first + 1 if are_few else MOST_MARKS
            )
            self.match_marks = [RecordOrTime(*mark) for mark in marks]
            self.update()

        if self._marking.is_busy:
            self._marks_timer.request()
        elif matches is not None and view:
            self._marking.start(mark(*self._models.index.records_between(view)))

    def _place_of(self, event: QMouseEvent | QWheelEvent) -> float:
        return min(max((event.position().x() - 1) / (self.width() - 2), 0), 1)
