"""Controls a replay from the keyboard."""

import os
import re
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from replay_console.core.errors import JobError
from replay_console.core.replay import Replay
from replay_console.core.system.units import SECOND

_RIGHT, _LEFT, _ESCAPE = "\x1b[C", "\x1b[D", "\x1b"
_JUMP_SECONDS = 10  # of playing, at the present pace
_LONGEST_RECORD_NUMBER = 9  # digits; more are an epoch time


class Keys:
    def __init__(self, replay: Replay) -> None:
        self.prompt = ""  # what to show in place of the state
        self._replay = replay
        self._typed: str | None = None

    def press(self, text: str) -> None:
        for key in re.findall(r"\x1b\[.|.", text, re.DOTALL):
            self.prompt = ""
            try:
                self._control(key) if self._typed is None else self._type(self._typed, key)
            except JobError as error:
                self.prompt = str(error)
            if self._typed is not None:
                self.prompt = f"go to time or record: {self._typed}"

    def _control(self, key: str) -> None:
        replay, now = self._replay, self._replay.snapshot()
        rate = now.rate or max(now.flow.messages_per_second, 1)
        if key == " ":
            replay.resume() if now.state == "paused" else replay.pause()
        elif key == ".":
            replay.step()
        elif key in ("+", "=", "-"):
            factor = 0.5 if key == "-" else 2
            replay.set_speed(now.speed * factor) if now.speed else replay.set_rate(rate * factor)
        elif key in (_LEFT, _RIGHT):
            seconds = _JUMP_SECONDS if key == _RIGHT else -_JUMP_SECONDS
            if now.speed and now.time is not None:
                replay.seek(time=now.time + int(seconds * now.speed * SECOND))
            else:
                replay.seek(record=now.record + 1 + round(seconds * max(rate, 1)))
        elif key == "g":
            self._typed = ""
        elif key == "q":
            replay.request_stop()

    def _type(self, typed: str, key: str) -> None:
        if key in ("\r", "\n", _ESCAPE):
            self._typed = None
            if key != _ESCAPE and typed:
                is_record = typed.isdecimal() and len(typed) <= _LONGEST_RECORD_NUMBER
                self._replay.seek(record=int(typed)) if is_record else self._replay.seek(time=typed)
        elif key in ("\x7f", "\b"):
            self._typed = typed[:-1]
        elif key.isprintable():
            self._typed = typed + key


@contextmanager
def keyboard(*, enabled: bool) -> Iterator[Callable[[float], str]]:
    """Gives a function that waits so many seconds for keys. Only our own foreground terminal is ever read."""
    if sys.platform == "win32" or not (enabled and has_keyboard()):
        yield _no_keys
        return
    import select
    import termios
    import tty

    def read(seconds: float) -> str:
        if not has_keyboard():
            return _no_keys(seconds)
        tty.setcbreak(0, termios.TCSANOW)  # each time, since the shell undoes it at Ctrl-Z
        return os.read(0, 256).decode(errors="ignore") if select.select([0], [], [], seconds)[0] else ""

    settings = termios.tcgetattr(0)
    try:
        yield read
    finally:
        if has_keyboard():
            termios.tcsetattr(0, termios.TCSADRAIN, settings)


def _no_keys(seconds: float) -> str:
    time.sleep(seconds)
    return ""


def has_keyboard() -> bool:
    """Whether standard input is a terminal on which we run in the foreground."""
    try:
        return sys.platform != "win32" and os.tcgetpgrp(0) == os.getpgrp()
    except OSError:
        return False
