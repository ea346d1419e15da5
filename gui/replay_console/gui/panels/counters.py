"""The run's counts, its lateness and the state of its connection."""

from PySide6.QtWidgets import QFrame, QWidget

from replay_console.core import units
from replay_console.gui.model.player import Player
from replay_console.gui.widgets.basic import ElidedLabel, Label, column, row

NOTHING = "–"
NOTICEABLY_LATE = 0.1  # seconds


class Counter(QFrame):
    def __init__(self, title: str) -> None:
        super().__init__()
        self.setProperty("look", "card")
        self.setAccessibleName(title)
        self.figure, self.aside = ElidedLabel(look="figure"), ElidedLabel(look="small")
        self.aside.align_right()
        heading = row(Label(title, "small"), self.aside)
        heading.setStretch(1, 1)
        self.setLayout(column(heading, self.figure, gap=0, margins=(12, 7, 12, 6)))

    def show_text(self, figure: str, aside: str = "", tone: str = "") -> None:
        self.figure.show_text(figure, tone)
        self.aside.setText(aside)


class Counters(QWidget):
    def __init__(self, player: Player) -> None:
        super().__init__()
        self._player = player
        self.sent, self.failed = Counter("Sent"), Counter("Failed")
        self.lateness, self.connection = Counter("Lateness"), Counter("Connection")
        layout = row(self.sent, self.failed, self.lateness, self.connection)
        for place in range(layout.count()):
            layout.setStretch(place, 1)
        self.setLayout(layout)
        player.changed.watch(self._show)

    def _show(self) -> None:
        now = self._player.snapshot
        summary = now.summary
        filtered = f"{summary.filtered:,} filtered" if summary.filtered else ""
        self.sent.show_text(
            f"{summary.success:,}", filtered or (units.format_size(summary.bytes) if summary.bytes else "")
        )

        files = units.counted(summary.failed_files, "file") if summary.failed_files else ""
        share = f"{100 * summary.failed / summary.total:.3g}%" if summary.failed and summary.total else ""
        self.failed.show_text(f"{summary.failed:,}", files or share, "bad" if files or share else "")

        if summary.total and (now.rate or now.speed):
            tone = "warning" if now.lateness > NOTICEABLY_LATE else ""
            self.lateness.show_text(_late(now.lateness), f"worst {_late(summary.max_lateness)}", tone)
        else:
            self.lateness.show_text(NOTHING)

        resent = f"{summary.resent:,} resent" if summary.resent else ""
        if summary.exit_code == 3:
            self.connection.show_text("Lost" if summary.total else "Failed", resent, "bad")
        elif self._player.is_active:
            tone = {"connected": "good", "reconnecting": "bad"}.get(now.connection, "")
            self.connection.show_text(now.connection.capitalize() or "Connecting", resent, tone)
        else:
            self.connection.show_text(NOTHING, resent)


def _late(seconds: float) -> str:
    return f"{seconds * 1000:.1f} ms" if seconds < 1 else f"{seconds:,.1f} s"
