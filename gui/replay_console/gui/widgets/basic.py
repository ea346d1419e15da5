"""Labels, buttons and layouts in the window's look. No label reads its text as HTML."""

from collections.abc import Callable
from functools import cache

from PySide6.QtCore import QEvent, QSize, Qt
from PySide6.QtGui import QColor, QFont, QFontDatabase, QIcon, QKeyEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import (
    QApplication,
    QBoxLayout,
    QCheckBox,
    QFrame,
    QHBoxLayout,
    QLabel,
    QPushButton,
    QSizePolicy,
    QSplitter,
    QVBoxLayout,
    QWidget,
)

from replay_console.resources import resource

GREY = "#858d9b"  # reads on light and on dark
STRETCH = None
Item = QWidget | QBoxLayout | None
Margins = tuple[int, int, int, int]


class Label(QLabel):
    def __init__(self, text: str = "", look: str = "", *, wrap: bool = False) -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setProperty("look", look)
        self.setWordWrap(wrap)
        self.setText(text)
        if wrap:  # or one long path would widen the window
            self.setMinimumWidth(1)

    def show_text(self, text: str, tone: str = "") -> None:
        self.setText(text)
        set_tone(self, tone)


class ElidedLabel(Label):
    """Takes the width that it is given, so a change of text moves nothing else."""

    def __init__(self, text: str = "", look: str = "") -> None:
        super().__init__(text, look)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.elision = Qt.TextElideMode.ElideMiddle

    def align_right(self) -> None:
        self.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)

    def paintEvent(self, event: QPaintEvent) -> None:
        text = self.fontMetrics().elidedText(self.text(), self.elision, self.width())
        QPainter(self).drawText(self.rect(), self.alignment(), text)


class Button(QPushButton):
    def event(self, event: QEvent) -> bool:
        return _keeps_space_key(event) or super().event(event)


class CheckBox(QCheckBox):
    def event(self, event: QEvent) -> bool:
        return _keeps_space_key(event) or super().event(event)


def _keeps_space_key(event: QEvent) -> bool:
    """Space presses the focused button. The window's shortcut would otherwise get it, and start a replay."""
    is_asked = event.type() == QEvent.Type.ShortcutOverride
    if is_asked and isinstance(event, QKeyEvent) and event.key() == Qt.Key.Key_Space:
        event.accept()
        return True
    return False


def set_tone(widget: QWidget, tone: str) -> None:
    """Colour a widget as `info`, `good`, `warning` or `bad`."""
    if (widget.property("tone") or "") != tone:
        widget.setProperty("tone", tone)
        widget.style().unpolish(widget)
        widget.style().polish(widget)


def button(text: str, act: Callable[[], object] | None, look: str = "", *, name: str = "") -> QPushButton:
    """`name` is for screen readers and the tool tip, where the text alone does not say enough."""
    made = Button(text)
    made.setProperty("look", look)
    made.setAccessibleName(name or text)
    made.setToolTip(name)
    made.setAutoDefault(False)
    # A click leaves the focus alone, so that Space still pauses and does not press the button again.
    made.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    if act:
        made.clicked.connect(lambda: act())
    return made


@cache
def icon(name: str, color: str = GREY, disabled: str = GREY) -> QIcon:
    made = QIcon()
    for mode, ink in ((QIcon.Mode.Normal, color), (QIcon.Mode.Disabled, disabled)):
        pixmap = QIcon(str(resource(f"icons/{name}.svg"))).pixmap(QSize(64, 64))
        with QPainter(pixmap) as painter:
            painter.setCompositionMode(QPainter.CompositionMode.CompositionMode_SourceIn)
            painter.fillRect(pixmap.rect(), QColor(ink))
        made.addPixmap(pixmap, mode)
    return made


def fixed_font() -> QFont:
    font = QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont)
    font.setPointSizeF(QApplication.font().pointSizeF() * 0.92)
    return font


def row(*items: Item, gap: int = 8, margins: Margins = (0, 0, 0, 0)) -> QBoxLayout:
    return _filled(QHBoxLayout(), items, gap, margins)


def column(*items: Item, gap: int = 8, margins: Margins = (0, 0, 0, 0)) -> QBoxLayout:
    return _filled(QVBoxLayout(), items, gap, margins)


def splitter(orientation: Qt.Orientation, gap: int, sizes: dict[QWidget, int]) -> QSplitter:
    made = QSplitter(orientation)
    made.setHandleWidth(gap)
    made.setChildrenCollapsible(False)
    for widget in sizes:
        made.addWidget(widget)
    made.setSizes(list(sizes.values()))
    return made


def frame(layout: QBoxLayout, look: str = "") -> QFrame:
    made = QFrame()
    made.setProperty("look", look)
    made.setLayout(layout)
    return made


def _filled(layout: QBoxLayout, items: tuple[Item, ...], gap: int, margins: Margins) -> QBoxLayout:
    layout.setSpacing(gap)
    layout.setContentsMargins(*margins)
    for item in items:
        if item is STRETCH:
            layout.addStretch(1)
        elif isinstance(item, QWidget):
            layout.addWidget(item)
        else:
            layout.addLayout(item)
    return layout
