"""Ctrl-C and the other signals that stop a command. This module imports nothing slow."""

import gc
import os
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType


@contextmanager
def importing() -> Iterator[None]:
    """For the slow imports at the start of a command."""
    # Inside an import, a KeyboardInterrupt can be swallowed, or become another error with a traceback.
    before = signal.signal(signal.SIGINT, lambda *_: os._exit(130))
    gc.disable()  # modules stay for good, so searching them for garbage only takes time
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
        signal.signal(signal.SIGINT, before)


def on_stop_signals(handler: Callable[[int, FrameType | None], object]) -> None:
    """SIGHUP counts too, unless `nohup` has set it to be ignored."""
    signal.signal(signal.SIGINT, handler)
    signal.signal(signal.SIGTERM, handler)
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        signal.signal(signal.SIGHUP, handler)
