"""Photographs the window while it really plays the sample into its private server.

    xvfb-run -s '-screen 0 2560x1440x24' python scripts/screenshots.py [FOLDER]

With no FOLDER it makes the README's picture. With one, it saves every state there, light and dark.
"""

import asyncio
import os
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from PySide6.QtGui import QFont
from PySide6.QtWidgets import QApplication

from replay_console.gui.app import event_loop, open_window
from replay_console.gui.model.job_files import sample_job
from replay_console.resources import resource

README_PICTURE = Path(__file__).parents[1] / "docs" / "images" / "window.png"


def write_archive(folder: Path) -> None:
    """The sample as three regions' logs, with a few lines cut short."""
    folder.mkdir()
    lines = resource("sample/events.jsonl").read_text(encoding="utf-8").splitlines()
    for number in (410, 905, 912, 1730):
        lines[number] = lines[number][:-9]
    for region in ("apac", "eu", "us"):
        text = "".join(f"{line}\n" for line in lines if f'"region":"{region}"' in line)
        (folder / f"{region}.jsonl").write_text(text, encoding="utf-8")


async def until(condition: Callable[[], object]) -> None:
    async with asyncio.timeout(120):
        while not condition():
            await asyncio.sleep(0.05)


async def tour(folder: Path | None) -> None:
    window = open_window()
    models, tabs = window.models, window.workspace.tabs

    async def photograph(state: str) -> None:
        for look in ("light", "dark") if folder else ():
            window.theme.choose(look)
            await asyncio.sleep(0.6)
            window.grab().save(f"{folder}/{state}-{look}.png")
        if folder:
            window.resize(800, 720)
            await asyncio.sleep(0.6)
            window.grab().save(f"{folder}/{state}-narrow.png")
            window.resize(1280, 720)

    try:
        await photograph("empty")
        models.draft.load(sample_job())
        models.draft.set(path="shop/*.jsonl", speed=30.0)
        await until(lambda: models.archive.scale and models.archive.preview)
        await photograph("ready")
        tabs.open("Monitor")
        models.playback.start()
        await until(lambda: (models.playback.playhead or 0) > 0.66)
        if folder is None:
            window.theme.choose("dark")
            await asyncio.sleep(0.6)
            window.grab().save(str(README_PICTURE))
            return
        await photograph("running")
        models.playback.play_or_pause()
        tabs.open("Problems")
        tabs.problems.table.selectRow(0)
        models.playback.slice(0.52, 0.74)
        await photograph("paused")
        models.monitor.stop()
        await models.server.stop()
        tabs.open("Files")
        models.playback.play_or_pause()
        await until(lambda: models.player.snapshot.connection == "reconnecting")
        await photograph("failing")
        models.player.stop()
        await models.player.finished()
        models.draft.set(server="nats://127.0.0.1:1", where=".type ==")
        tabs.open("Log")
        models.playback.start()
        await photograph("refused")
    finally:
        await models.close()


def main() -> None:
    folder = Path(sys.argv[1]).absolute() if sys.argv[1:] else None
    with tempfile.TemporaryDirectory() as home:
        os.environ.update({f"XDG_{name}_HOME": home for name in ("CONFIG", "CACHE", "STATE")})
        os.environ.setdefault("QT_SCALE_FACTOR", "2")
        os.chdir(home)
        write_archive(Path("shop"))
        with event_loop() as loop:
            QApplication.setFont(QFont(["Inter", QApplication.font().family()], 9))
            loop.run_until_complete(tour(folder))


if __name__ == "__main__":
    main()
