"""The light and the dark look. Every colour of the window is named here."""

from dataclasses import asdict, dataclass
from string import Template

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtGui import QColor, QGuiApplication, QPalette
from PySide6.QtWidgets import QWidget

from replay_console.resources import resource


@dataclass(frozen=True)
class Colors:
    window: str
    panel: str
    field: str
    line: str
    edge: str
    text: str
    muted: str
    faint: str
    accent: str
    accent_fill: str
    accent_wash: str
    good: str
    good_wash: str
    warning: str
    warning_wash: str
    bad: str
    bad_wash: str
    bytes: str
    match: str
    match_wash: str


# fmt: off
LIGHT = Colors(
    window="#f2f4f7", panel="#ffffff", field="#ffffff", line="#e3e6ec", edge="#c9ced8",
    text="#1a202c", muted="#5d6675", faint="#98a0ae",
    accent="#2b5fe3", accent_fill="#2b5fe3", accent_wash="#e7eefe",
    good="#13795b", good_wash="#e0f4ec", warning="#9a5b00", warning_wash="#fdf1d8",
    bad="#c62f3e", bad_wash="#fde9eb", bytes="#0e8f9c", match="#e8930c", match_wash="#ffe6a6",
)
DARK = Colors(
    window="#111419", panel="#1a1e25", field="#13161c", line="#282d37", edge="#3a414e",
    text="#e6e9ef", muted="#9aa3b2", faint="#667080",
    accent="#6f9bff", accent_fill="#3a6cf0", accent_wash="#1f2c4a",
    good="#4cc79a", good_wash="#16322a", warning="#edb458", warning_wash="#382c14",
    bad="#ff7b86", bad_wash="#3b1e24", bytes="#43c6d2", match="#f2b84b", match_wash="#5c4513",
)
# fmt: on


class Theme(QObject):
    """Styles one window. Widgets that paint themselves read `colors` and listen to `changed`."""

    changed = Signal()

    def __init__(self, window: QWidget, choice: str) -> None:
        super().__init__(window)
        self._window = window
        self.choose(choice)
        QGuiApplication.styleHints().colorSchemeChanged.connect(self._apply)

    def choose(self, choice: str) -> None:
        """`light`, `dark` or `system`."""
        self._choice = choice
        self._apply()

    def _apply(self) -> None:
        system_is_dark = QGuiApplication.styleHints().colorScheme() == Qt.ColorScheme.Dark
        is_dark = system_is_dark if self._choice == "system" else self._choice == "dark"
        self.colors = DARK if is_dark else LIGHT
        QGuiApplication.setPalette(_palette(self.colors))
        points = self._window.font().pointSizeF()
        sheet = Template(resource("window.qss").read_text(encoding="utf-8")).substitute(
            asdict(self.colors),
            icons=resource("icons").as_posix(),
            small=f"{points * 0.88:.1f}pt",
            large=f"{points * 1.55:.1f}pt",
        )
        self._window.setStyleSheet(sheet)
        self.changed.emit()


def _palette(colors: Colors) -> QPalette:
    palette = QPalette(QColor(colors.panel), QColor(colors.window))
    role = QPalette.ColorRole
    for one in (role.WindowText, role.Text, role.ButtonText, role.HighlightedText):
        palette.setColor(one, colors.text)
    for one in (role.Base, role.AlternateBase):
        palette.setColor(one, colors.panel)
    palette.setColor(role.PlaceholderText, colors.faint)
    palette.setColor(role.Highlight, colors.accent_wash)
    return palette
