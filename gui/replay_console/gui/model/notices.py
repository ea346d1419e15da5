"""What the window tells its user: the current notice, and a log of every one."""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal, NamedTuple

from replay_console.core import ReplayError, hide_secrets
from replay_console.gui.model.signal import Signal

Tone = Literal["", "info", "good", "warning", "bad"]
Offers = dict[str, Callable[[], object]]


@dataclass(frozen=True)
class Notice:
    text: str
    tone: Tone
    offers: Offers = field(default_factory=dict)  # a button for each


class LogLine(NamedTuple):
    time: datetime
    text: str
    tone: Tone


class Notices:
    def __init__(self) -> None:
        self.current: Notice | None = None
        self.lines: deque[LogLine] = deque(maxlen=2000)
        self.changed = Signal()
        self.logged = Signal()

    def tell(self, text: str, tone: Tone = "info", offers: Offers | None = None) -> None:
        self.show(text, tone, offers)
        self.log(text, "" if tone == "info" else tone)

    def show(self, text: str, tone: Tone, offers: Offers | None = None) -> None:
        self.current = Notice(hide_secrets(text), tone, offers or {})
        self.changed.emit()

    def dismiss(self) -> None:
        self.current = None
        self.changed.emit()

    def log(self, text: str, tone: Tone = "") -> None:
        self.lines.append(LogLine(datetime.now(), hide_secrets(text), tone))
        self.logged.emit()

    @contextmanager
    def on_failure(self, lead: str) -> Iterator[None]:
        """Turn an expected failure into a notice that begins with `lead`."""
        try:
            yield
        except (ReplayError, OSError) as error:
            self.tell(f"{lead}: {error}", "bad")
