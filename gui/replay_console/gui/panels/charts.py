"""The run's counters, and its charts side by side. A new chart is a field of Point and a line of SERIES."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import pyqtgraph as pg
from PySide6.QtCore import QEvent, QPointF, QSize, Qt
from PySide6.QtGui import QColor, QFont, QKeyEvent, QResizeEvent
from PySide6.QtWidgets import QFrame

from replay_console.core import units
from replay_console.gui.model import wording
from replay_console.gui.model.history import Point
from replay_console.gui.model.notices import Notices
from replay_console.gui.model.player import Player
from replay_console.gui.panels.counters import Counters
from replay_console.gui.widgets import dialogs
from replay_console.gui.widgets.basic import Remark, button, column, menu_button, row
from replay_console.gui.widgets.theme import Colors, Theme
from replay_console.gui.widgets.throttle import Throttle

REDRAW_MS = 500  # painting is the window's main cost, and it competes with the engine for a core
HEADROOM = 1.03  # so that the top line is not clipped
LEAST_SPAN = 10  # seconds
CHART_WIDTH, CHART_HEIGHT = 150, 66  # the least, in pixels

# pyqtgraph's clean-up at exit is only for named views, and prints warnings about ours, which have no name.
pg.setConfigOption("exitCleanup", False)


class ChartSpec(NamedTuple):
    field: str  # of Point
    title: str
    spell: Callable[[float], str]
    color: str  # a name from the theme
    least_top: float


SERIES = (
    ChartSpec("messages_per_second", "messages/s", wording.compact, "accent", 2),
    ChartSpec("bytes_per_second", "bytes/s", units.format_size, "bytes", 1000),
    ChartSpec("error_percent", "errors", wording.percent, "bad", 1),
    ChartSpec("messages_behind", "behind", wording.compact, "warning", 10),
    ChartSpec("latency_p99_seconds", "latency p99", wording.duration, "good", 0.001),
)


def _small_font() -> QFont:
    font = QFont()
    font.setPointSizeF(font.pointSizeF() * 0.82)
    return font


class Axis(pg.AxisItem):  # type: ignore[misc]
    def __init__(self, side: str, spell: Callable[[float], str]) -> None:
        super().__init__(side)
        self._spell = spell
        self.setStyle(
            tickFont=_small_font(), tickLength=0, tickAlpha=0, tickTextOffset=4, hideOverlappingLabels=False
        )
        self.setPen(pg.mkPen(None))
        self.setTickPen(pg.mkPen(None))

    def tickValues(self, low: float, high: float, size: float) -> list[tuple[float, list[float]]]:
        if self.orientation == "left":
            return [(high, [0, high / HEADROOM])]
        step = next((step for step in wording.TIME_STEPS if (high - low) / step <= size / 45), high - low)
        return [(step, [step * count for count in range(int(low // step) + 1, int(high / step) + 1)])]

    def tickStrings(self, values: list[float], scale: float, spacing: float) -> list[str]:
        return [self._spell(value) for value in values]


class Chart:
    def __init__(self, plot: Any, series: ChartSpec) -> None:
        self.plot, self.series = plot, series
        self.title = pg.TextItem(anchor=(0, 0.12))
        self.title.setFont(_small_font())
        self.title.setParentItem(plot.getViewBox())
        plot.getViewBox().sigResized.connect(lambda view: self.title.setTextWidth(view.width()))  # it wraps
        self._curve = pg.PlotCurveItem(fillLevel=0, antialias=True)
        self._plan = pg.PlotCurveItem(connect="finite")
        self.cursor = pg.InfiniteLine()
        self._edges = [pg.InfiniteLine(angle=0), pg.InfiniteLine(angle=0)]
        for item in (*self._edges, self._curve, self._plan, self.cursor):
            plot.addItem(item, ignoreBounds=True)
        self.cursor.hide()
        plot.setMouseEnabled(x=True, y=False)
        plot.setLimits(xMin=0, minXRange=1)
        plot.disableAutoRange()
        plot.hideButtons()
        plot.getAxis("left").setWidth(44)
        plot.getAxis("bottom").setHeight(16)

    def apply_theme(self, colors: Colors) -> None:
        wash = QColor(getattr(colors, self.series.color))
        wash.setAlpha(36)
        self._curve.setPen(pg.mkPen(getattr(colors, self.series.color), width=1))  # a wider one paints slowly
        self._curve.setBrush(wash)
        self._plan.setPen(pg.mkPen(colors.text, style=Qt.PenStyle.DashLine))
        self.title.setColor(colors.muted)
        self.cursor.setPen(colors.muted)
        for edge in self._edges:
            edge.setPen(colors.line)
        for side in ("left", "bottom"):
            self.plot.getAxis(side).setTextPen(colors.muted)

    def draw(self, points: list[Point], planned: list[float | None]) -> None:
        seconds = [point.seconds for point in points]
        values = [getattr(point, self.series.field) or 0 for point in points]
        self._curve.setData(seconds, values)
        self._curve.setVisible(any(values))
        self._plan.setData(seconds[: len(planned)], [math.nan if one is None else one for one in planned])
        top = wording.round_up(max(self.series.least_top / 1.6, *values, *filter(None, planned), 0) * 1.6)
        self._edges[1].setPos(top)
        self.plot.setYRange(0, top * HEADROOM, padding=0)


class Plots(pg.GraphicsLayoutWidget):  # type: ignore[misc]
    """The wheel zooms in time and a drag pans, as do the keys +, -, Left and Right."""

    def __init__(self, player: Player, theme: Theme) -> None:
        super().__init__()
        self._player, self._theme = player, theme
        self._hovered: Point | None = None
        self.setAccessibleName("Charts")
        self.ci.setContentsMargins(0, 7, 14, 0)
        self.ci.setSpacing(8)
        self.charts = [self._add(series) for series in SERIES]
        self.shown: list[Chart] = []
        self._columns = 0
        self.is_zoomed = False
        self.scene().sigMouseMoved.connect(self._hover)
        theme.changed.connect(self._apply_theme)
        self._apply_theme()

    def draw(self) -> None:
        points = self._player.history.points
        self._arrange()
        for chart in self.shown:
            chart.draw(
                points, [point.planned_per_second for point in points] if chart is self.charts[0] else []
            )
        self._point_at(self._hovered)
        if not self.is_zoomed:
            last = points[-1].seconds if points else 0
            span = last if self._player.state == "done" else max(last * 1.02, LEAST_SPAN)
            self.charts[0].plot.setXRange(0, span or LEAST_SPAN, padding=0)

    def sizeHint(self) -> QSize:
        return self.minimumSize()  # type: ignore[no-any-return]

    def show_all(self) -> None:
        self.is_zoomed = False
        self.draw()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        if hasattr(self, "shown"):  # pyqtgraph also calls this while it is being made
            self._arrange()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        view = self.charts[0].plot.getViewBox()
        if zoom := {"+": 0.7, "=": 0.7, "-": 1.4}.get(event.text()):
            view.scaleBy(x=zoom)
        elif pan := {Qt.Key.Key_Left: -0.1, Qt.Key.Key_Right: 0.1}.get(Qt.Key(event.key())):
            view.translateBy(x=pan * view.viewRect().width())
        else:
            event.ignore()
            return
        self._note_zoom()

    def leaveEvent(self, event: QEvent) -> None:
        self._point_at(None)

    def _arrange(self) -> None:
        """A chart for a value that not every run has appears once the run has one."""
        points, optional = self._player.history.points, Point._field_defaults
        shown = [
            chart
            for chart in self.charts
            if chart.series.field not in optional
            or any(getattr(point, chart.series.field) is not None for point in points)
        ]
        columns = len(shown) if self.width() >= len(shown) * CHART_WIDTH else 3
        if (shown, columns) != (self.shown, self._columns):
            for chart in self.shown:
                self.ci.removeItem(chart.plot)
            self.shown, self._columns = shown, columns
            for place, chart in enumerate(shown):
                self.ci.addItem(chart.plot, *divmod(place, columns))
            self.setMinimumHeight(6 + CHART_HEIGHT * math.ceil(len(shown) / columns))

    def _add(self, series: ChartSpec) -> Chart:
        axes = {"left": Axis("left", series.spell), "bottom": Axis("bottom", wording.stopwatch)}
        plot = pg.PlotItem(axisItems=axes, enableMenu=False)
        # Linked views would line up by their places on the screen, which suits only charts in a column.
        plot.sigXRangeChanged.connect(self._share_range)
        plot.getViewBox().sigRangeChangedManually.connect(self._note_zoom)
        return Chart(plot, series)

    def _share_range(self, _: object, seconds: tuple[float, float]) -> None:
        for plot in (chart.plot for chart in self.charts):
            if tuple(plot.viewRange()[0]) != tuple(seconds):
                plot.setXRange(*seconds, padding=0)

    def _note_zoom(self) -> None:
        self.is_zoomed = True

    def _apply_theme(self) -> None:
        colors = self._theme.colors
        self.setBackground(colors.panel)
        for chart in self.charts:
            chart.apply_theme(colors)

    def _hover(self, position: QPointF) -> None:
        for chart in self.shown:
            if (view := chart.plot.getViewBox()).sceneBoundingRect().contains(position):
                self._point_at(self._player.history.nearest(view.mapSceneToView(position).x()))

    def _point_at(self, point: Point | None) -> None:
        """Read out the values at a point, or else the latest."""
        self._hovered, points = point, self._player.history.points
        shown = point or (points[-1] if points and self._player.is_active else None)
        when = f" at {wording.stopwatch(point.seconds)}" if point else ""
        for chart in self.charts:
            chart.cursor.setVisible(point is not None)
            chart.cursor.setPos(point.seconds if point else 0)
            value = getattr(shown, chart.series.field, None)
            text = chart.series.title + ("" if value is None else f"  {chart.series.spell(value)}")
            if shown and shown.planned_per_second and chart is self.charts[0]:
                text += f" of {wording.compact(round(shown.planned_per_second, 3))}"
            chart.title.setText(text + when)


class Charts(QFrame):
    def __init__(self, player: Player, theme: Theme, notices: Notices) -> None:
        super().__init__()
        self.setProperty("look", "card")
        self._player, self._notices = player, notices
        self.counters = Counters(player, theme)
        self.plots = Plots(player, theme)
        self.fit = button("Fit", self.plots.show_all, "link", name="Show the whole run")
        self.export = menu_button("Export", "Export the charts")
        menu = self.export.menu()
        menu.addAction("Picture (PNG)…", lambda: self._ask("charts.png", self.save_picture))
        menu.addAction("Points (CSV)…", lambda: self._ask("charts.csv", self._player.history.export))
        header = row(
            self.counters, self.fit, self.export, gap=2, margins=(11, 0, 6, 0), stretch=self.counters
        )
        self.observed = Remark()
        self.observed.setContentsMargins(11, 0, 11, 0)
        self.setLayout(
            column(header, self.observed, self.plots, gap=0, margins=(2, 4, 2, 2), stretch=self.plots)
        )

        self._redraw = Throttle(self, REDRAW_MS, self._draw)
        player.began.connect(self.plots.show_all)
        player.changed.watch(self._draw_soon)

    def save_picture(self, path: Path) -> None:
        if not self.plots.grab().save(str(path), "PNG"):
            raise OSError(f"{path} cannot be written")

    def _ask(self, name: str, save: Callable[[Path], None]) -> None:
        def export(path: Path) -> None:
            with self._notices.on_failure("Cannot export the charts"):
                save(path)

        dialogs.choose_new_file(self, "Export the charts", name, export)

    def _draw_soon(self) -> None:
        if self._player.is_active:
            self._redraw.request()
        else:
            self._draw()

    def _draw(self) -> None:
        self.observed.show_text("   ·   ".join(wording.observed(self._player.snapshot)))
        # A splitter does not make room for a label's wrapped lines by itself.
        self.observed.setMinimumHeight(0)
        self.observed.setMinimumHeight(max(self.observed.heightForWidth(self.width() - 8), 0))
        self.plots.draw()
        self.export.setEnabled(bool(self._player.history.points))
        self.fit.setEnabled(bool(self._player.history.points))
