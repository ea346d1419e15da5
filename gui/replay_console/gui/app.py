"""Opens the window, and cleans up after it."""

import asyncio
import faulthandler
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from replay_console.core import JobError
from replay_console.gui.requirements import has_display, load_qt

if TYPE_CHECKING:
    from replay_console.gui.window import MainWindow


def run(job_file: Path | None, start: bool, *, sample: bool = False, quit_when_done: bool = False) -> int:
    """With `quit_when_done`, the window closes when the run ends, and the result is the run's exit code."""
    with event_loop() as loop:
        showing = loop.create_task(_show_until_closed(job_file, start, sample, quit_when_done))
        try:
            return loop.run_until_complete(showing)
        except RuntimeError:
            if showing.done():
                raise
            # Qt stopped the loop, as it does when the display is lost. A normal exit would wait for our
            # processes, while they play on until we are gone.
            os._exit(1)


@contextmanager
def event_loop() -> Iterator[asyncio.AbstractEventLoop]:
    """Qt's loop, as asyncio's. Raises ReplayError where Qt cannot run."""
    if sys.stderr:
        faulthandler.enable()
    if not has_display():
        raise JobError("there is no display for the window; `replay-console play` needs none")
    load_qt()
    import qasync  # after PySide6, so that it picks that binding
    from PySide6.QtWidgets import QApplication

    application = QApplication(["replay-console"])
    application.setApplicationName("Replay Console")
    application.setDesktopFileName("replay-console")
    application.setStyle("Fusion")
    application.setQuitOnLastWindowClosed(False)  # that would stop the loop before the clean-up
    with qasync.QEventLoop(application) as loop:
        asyncio.set_event_loop(loop)
        yield loop


def open_window() -> "MainWindow":
    from replay_console.gui.model.models import Models
    from replay_console.gui.window import MainWindow

    window = MainWindow(Models())
    window.show()
    return window


async def _show_until_closed(job_file: Path | None, start: bool, sample: bool, quit_when_done: bool) -> int:
    window = open_window()
    models = window.models
    for number in (signal.SIGINT, signal.SIGTERM):
        with suppress(NotImplementedError):  # on Windows
            asyncio.get_running_loop().add_signal_handler(number, window.close_without_asking)
    try:
        if quit_when_done:
            models.player.ended.connect(window.close_without_asking)
        if sample:
            models.try_sample()
        elif job_file is None:
            models.runs.offer_last_run()
        elif not models.job_files.open(job_file):
            if quit_when_done:
                raise JobError(models.notices.lines[-1].text)
            start = False
        if start:
            models.playback.start()
        await window.closed.wait()
    finally:
        await models.close()
    if not quit_when_done:
        return 0
    summary = models.player.snapshot.summary
    if summary.error:
        print(f"error: {summary.error}", file=sys.stderr)
    return summary.exit_code
