"""The run's figures, large enough to read from across a desk."""

from PySide6.QtWidgets import QFrame, QWidget

from replay_console.core.system.units import counted, format_size
from replay_console.gui.model.player import Player
from replay_console.gui.parts.widgets import ElidedLabel, Label, column, row

NOTHING = "–"
NOTICEABLY_LATE = 0.1  # seconds


class Tile(QFrame):
    def __init__(self, title: str) -> None:
        super().__init__()
        self.setProperty("look", "card")
        self.setAccessibleName(title)
        self.figure, self.aside = ElidedLabel(look="figure"), ElidedLabel(look="small")
        self.aside.align_right()
        heading = row(Label(title, "small"), self.aside)
        heading.setStretch(1, 1)
        self.setLayout(column(heading, self.figure, gap=0, margins=(12, 7, 12, 6)))

    def say(self, figure: str, aside: str = "", tone: str = "") -> None:
        self.figure.say(figure, tone)
        self.aside.setText(aside)


class Tiles(QWidget):
    def __init__(self, player: Player) -> None:
        super().__init__()
        self._player = player
        self.sent, self.failed = Tile("Sent"), Tile("Failed")
        self.lateness, self.connection = Tile("Lateness"), Tile("Connection")
        layout = row(self.sent, self.failed, self.lateness, self.connection)
        for place in range(layout.count()):
            layout.setStretch(place, 1)
        self.setLayout(layout)
        player.changed.watch(self._show)

    def _show(self) -> None:
        now = self._player.snapshot
        summary = now.summary
        filtered = f"{summary.filtered:,} filtered" if summary.filtered else ""
        self.sent.say(
            f"{summary.success:,}", filtered or (format_size(summary.bytes) if summary.bytes else "")
        )

        files = counted(summary.failed_files, "file") if summary.failed_files else ""
        share = f"{100 * summary.failed / summary.total:.3g}%" if summary.failed and summary.total else ""
        self.failed.say(f"{summary.failed:,}", files or share, "bad" if files or share else "")

        if summary.total and (now.rate or now.speed):
            tone = "warning" if now.lateness > NOTICEABLY_LATE else ""
            self.lateness.say(_late(now.lateness), f"worst {_late(summary.max_lateness)}", tone)
        else:
            self.lateness.say(NOTHING)

        resent = f"{summary.resent:,} resent" if summary.resent else ""
        if summary.exit_code == 3:
            self.connection.say("Lost" if summary.total else "Failed", resent, "bad")
        elif self._player.is_active:
            tone = {"connected": "good", "reconnecting": "bad"}.get(now.connection, "")
            self.connection.say(now.connection.capitalize() or "Connecting", resent, tone)
        else:
            self.connection.say(NOTHING, resent)


def _late(seconds: float) -> str:
    return f"{seconds * 1000:.1f} ms" if seconds < 1 else f"{seconds:,.1f} s"
