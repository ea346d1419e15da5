"""The run's counts, its lateness and the state of its connection."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QFont, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from replay_console.core import units
from replay_console.gui.model import wording
from replay_console.gui.model.player import Player
from replay_console.gui.widgets.basic import SideBySide, frame, row
from replay_console.gui.widgets.theme import Theme

NOTHING = "–"
NOTICEABLY_LATE = 0.1  # seconds
GAP = 6  # pixels
COUNTER_LETTERS = 20  # room for the longest title and figure


class CounterLabel(QWidget):
    """A title, a figure and a remark on one line. It paints itself, so that a change moves nothing else."""

    def __init__(self, title: str, theme: Theme) -> None:
        super().__init__()
        self.setAccessibleName(title or "Connection")
        self._title, self._theme = title, theme
        self.figure = self.remark = self._tone = ""
        self.setFixedHeight(self.fontMetrics().height() + 2)

    def show_text(self, figure: str, remark: str = "", tone: str = "") -> None:
        if (figure, remark, tone) != (self.figure, self.remark, self._tone):
            self.figure, self.remark, self._tone = figure, remark, tone
            self.setAccessibleDescription(f"{figure} {remark}")
            self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        colors, room = self._theme.colors, self.rect()
        strong = QFont(self.font())
        strong.setWeight(QFont.Weight.DemiBold)
        with QPainter(self) as painter:
            for text, font, color in (
                (self._title, self.font(), colors.muted),
                (self.figure, strong, getattr(colors, self._tone or "text")),
                (self.remark, self.font(), colors.faint),
            ):
                painter.setFont(font)
                painter.setPen(QColor(color))
                width = painter.fontMetrics().horizontalAdvance(text)
                if text and (width <= room.width() or font is strong):
                    painter.drawText(room, Qt.AlignmentFlag.AlignVCenter, text)
                    room.setLeft(room.left() + width + GAP)


class Counters(SideBySide):
    def __init__(self, player: Player, theme: Theme) -> None:
        self._player = player
        self.sent, self.failed = CounterLabel("Sent", theme), CounterLabel("Failed", theme)
        self.lateness, self.connection = CounterLabel("Late", theme), CounterLabel("", theme)
        counts, link = frame(row(self.sent, self.failed)), frame(row(self.lateness, self.connection))
        super().__init__(counts, link, least_letters=4 * COUNTER_LETTERS)
        self.box.setStretch(0, 1)
        player.changed.watch(self._show)

    def _show(self) -> None:
        now = self._player.snapshot
        summary = now.summary
        filtered = f"{summary.filtered:,} filtered" if summary.filtered else ""
        self.sent.show_text(
            f"{summary.success:,}", filtered or (units.format_size(summary.bytes) if summary.bytes else "")
        )

        files = units.counted(summary.failed_files, "file") if summary.failed_files else ""
        share = (
            wording.percent(100 * summary.failed / summary.total) if summary.failed and summary.total else ""
        )
        self.failed.show_text(f"{summary.failed:,}", files or share, "bad" if files or share else "")

        if summary.total and (now.rate or now.speed):
            tone = "warning" if now.lateness > NOTICEABLY_LATE else ""
            self.lateness.show_text(_late(now.lateness), f"worst {_late(summary.max_lateness)}", tone)
        else:
            self.lateness.show_text(NOTHING)

        resent = f"{summary.resent:,} resent" if summary.resent else ""
        if summary.exit_code == 3:
            self.connection.show_text("Disconnected" if summary.total else "Not connected", resent, "bad")
        elif now.nobody_listens and now.connection != "reconnecting":
            self.connection.show_text(
                "Nobody is listening" if self._player.is_active else "Nobody listened", tone="warning"
            )
        elif self._player.is_active:
            tone = {"connected": "good", "reconnecting": "bad"}.get(now.connection, "")
            self.connection.show_text(now.connection.capitalize() or "Connecting", resent, tone)
        else:
            self.connection.show_text("", resent)


def _late(seconds: float) -> str:
    return f"{seconds * 1000:.1f} ms" if seconds < 1 else f"{seconds:,.1f} s"
