"""Labels, buttons and layouts in the window's look. No label reads its text as HTML."""

from collections.abc import Callable, Sequence
from functools import cache, partial

from PySide6.QtCore import QEvent, QPoint, QSize, Qt
from PySide6.QtGui import (
    QAction,
    QColor,
    QFont,
    QFontDatabase,
    QIcon,
    QKeyEvent,
    QKeySequence,
    QPainter,
    QPaintEvent,
    QResizeEvent,
)
from PySide6.QtWidgets import (
    QApplication,
    QBoxLayout,
    QCheckBox,
    QFrame,
    QHBoxLayout,
    QLabel,
    QMenu,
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


class Remark(Label):
    """Small text that takes no room while it is empty."""

    def __init__(self) -> None:
        super().__init__(look="small", wrap=True)
        self.hide()

    def show_text(self, text: str, tone: str = "") -> None:
        super().show_text(text, tone)
        self.setVisible(bool(text))


class ElidedLabel(Label):
    """Takes the width that it is given, so a change of text moves nothing else."""

    def __init__(self, look: str, *, at_right: bool = False) -> None:
        super().__init__(look=look)
        if at_right:
            self.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.short_text = ""  # if set, it is shown where the text does not fit

    def paintEvent(self, event: QPaintEvent) -> None:
        fits = self.fontMetrics().horizontalAdvance(self.text()) <= self.width()
        text = self.text() if fits else self.short_text or self.text()
        text = self.fontMetrics().elidedText(text, Qt.TextElideMode.ElideMiddle, self.width())
        QPainter(self).drawText(self.rect(), self.alignment(), text)


class Button(QPushButton):
    def event(self, event: QEvent) -> bool:
        """Space presses the focused button, and does not start a replay."""
        return keeps_key(event, Qt.Key.Key_Space) or super().event(event)


class CheckBox(QCheckBox):
    def __init__(
        self, text: str, on_click: Callable[[bool], object], look: str = "", *, name: str = ""
    ) -> None:
        super().__init__(text)
        self.setProperty("look", look)
        self.setAccessibleName(name or text)
        self.clicked.connect(on_click)

    def event(self, event: QEvent) -> bool:
        return keeps_key(event, Qt.Key.Key_Space) or super().event(event)


class Segments(QFrame):
    """A row of buttons of which one is chosen. If the titles change, the choice holds wherever it can."""

    def __init__(
        self, titles: Sequence[str], on_choice: Callable[[], object], look: str = "small segment"
    ) -> None:
        super().__init__()
        self.setProperty("look", "segments")
        self._on_choice, self._look = on_choice, look
        self._wanted = ""
        self.buttons: dict[str, QPushButton] = {}
        self._row = row(gap=2, margins=(2, 2, 2, 2))
        self.setLayout(self._row)
        self.set_titles(titles)

    @property
    def choice(self) -> str:
        return self._wanted if self._wanted in self.buttons else next(iter(self.buttons), "")

    def set_titles(self, titles: Sequence[str]) -> None:
        if list(titles) != list(self.buttons):
            for old in self.buttons.values():
                old.hide()
                old.deleteLater()
            self.buttons = {
                title: button(title.replace("&", "&&"), partial(self.choose, title), self._look)
                for title in titles
            }
            for one in self.buttons.values():
                one.setCheckable(True)
                self._row.addWidget(one)
        self._check_choice()

    def choose(self, title: str) -> None:
        self.show_choice(title)
        self._on_choice()

    def show_choice(self, title: str) -> None:
        self._wanted = title
        self._check_choice()

    def choose_next(self) -> None:
        if titles := list(self.buttons):
            self.choose(titles[(titles.index(self.choice) + 1) % len(titles)])

    def _check_choice(self) -> None:
        for title, one in self.buttons.items():
            one.setChecked(title == self.choice)


class SideBySide(QFrame):
    """Two widgets in a row or, in less than `least_letters` of width, one above the other."""

    def __init__(self, first: QWidget, second: QWidget, least_letters: int) -> None:
        super().__init__()
        self._least_letters = least_letters
        self._parts = first, second
        self.box = row(first, second, gap=4)
        self.box.setStretch(1, 1)
        self.setLayout(self.box)

    def minimumSizeHint(self) -> QSize:
        widest = max(part.minimumSizeHint().width() for part in self._parts)
        return QSize(widest, super().minimumSizeHint().height())

    def resizeEvent(self, event: QResizeEvent) -> None:
        is_narrow = self.width() < self._least_letters * self.fontMetrics().horizontalAdvance("0")
        self.box.setDirection(
            QBoxLayout.Direction.TopToBottom if is_narrow else QBoxLayout.Direction.LeftToRight
        )


def action(parent: QWidget, title: str, keys: str, act: Callable[[], object]) -> QAction:
    """Once it is in the menu bar, its keys work anywhere in the window."""
    made = QAction(title, parent)
    made.setShortcuts(QKeySequence.listFromString(keys))
    made.setShortcutVisibleInContextMenu(True)
    made.triggered.connect(lambda: act())
    return made


def shortcut(widget: QWidget, title: str, keys: str, act: Callable[[], object]) -> QAction:
    """An action whose keys work only while the focus is in the widget."""
    widget.addAction(made := action(widget, title, keys, act))
    made.setShortcutContext(Qt.ShortcutContext.WidgetWithChildrenShortcut)
    return made


def button_for(action: QAction, text: str = "") -> QPushButton:
    keys = action.shortcut().toString(QKeySequence.SequenceFormat.NativeText)
    made = button(
        text or action.text(), action.trigger, "link", name=action.text() + f" ({keys})" * bool(keys)
    )
    made.setEnabled(action.isEnabled())
    action.enabledChanged.connect(made.setEnabled)
    return made


def open_menu(widget: QWidget, point: QPoint, actions: Sequence[QAction]) -> None:
    menu = QMenu(widget)
    menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    menu.addActions(actions)
    menu.popup(widget.mapToGlobal(point))


def menu_button(text: str, name: str) -> QPushButton:
    """Its `menu()` opens on a click."""
    made = button(text, None, "link", name=name)
    made.setMenu(QMenu(made))
    return made


def add_choice(menu: QMenu, title: str, act: Callable[[], object], is_chosen: bool) -> QAction:
    entry = menu.addAction(title.replace("&", "&&"), act)
    entry.setCheckable(True)
    entry.setChecked(is_chosen)
    return entry


def keeps_key(event: QEvent, key: Qt.Key) -> bool:
    """For a widget's `event`: take this key, which one of the window's shortcuts would otherwise get."""
    is_asked = event.type() == QEvent.Type.ShortcutOverride
    if is_asked and isinstance(event, QKeyEvent) and event.key() == key:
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


def icon_button(picture: str, act: Callable[[], object], name: str) -> QPushButton:
    made = button("", act, "link", name=name)
    made.setIcon(icon(picture))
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


def row(*items: Item, gap: int = 8, margins: Margins = (0, 0, 0, 0), stretch: Item = None) -> QBoxLayout:
    return _filled(QHBoxLayout(), items, gap, margins, stretch)


def column(*items: Item, gap: int = 8, margins: Margins = (0, 0, 0, 0), stretch: Item = None) -> QBoxLayout:
    return _filled(QVBoxLayout(), items, gap, margins, stretch)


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


def _filled(
    layout: QBoxLayout, items: tuple[Item, ...], gap: int, margins: Margins, stretch: Item
) -> QBoxLayout:
    """`stretch` is the item that takes the spare room."""
    layout.setSpacing(gap)
    layout.setContentsMargins(*margins)
    for item in items:
        if item is STRETCH:
            layout.addStretch(1)
        elif isinstance(item, QWidget):
            layout.addWidget(item, int(item is stretch))
        else:
            layout.addLayout(item, int(item is stretch))
    return layout
