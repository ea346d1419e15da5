"""Photographs the window while it really plays the sample into its private server.

    xvfb-run -s '-screen 0 2560x1440x24' python scripts/screenshots.py [FOLDER]

With no FOLDER it makes the README's picture. With one, it saves every state: light, dark and narrow.
"""

import asyncio
import os
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace
from PySide6.QtGui import QFont
from PySide6.QtWidgets import QApplication, QWidget

from replay_console.core import Job
from replay_console.gui.app import event_loop, open_window
from replay_console.gui.model.job_files import sample_job
from replay_console.gui.tabs.send_dialog import SendDialog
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
    browser, playback = models.browser, models.playback

    async def photograph(state: str, shown: QWidget = window) -> None:
        if folder is None:
            return
        for look, width, name in (("dark", 1280, "dark"), ("light", 800, "narrow"), ("light", 1280, "light")):
            window.theme.choose(look)
            window.resize(width, 720)
            await asyncio.sleep(0.4)
            shown.grab().save(f"{folder}/{state}-{name}.png")

    try:
        await photograph("empty")
        models.draft.load(Job(path="shop/*.jsonl", local=True))
        await until(lambda: models.index.scale and models.archive.hints)
        await photograph("dropped")

        models.draft.load(replace(sample_job(), path="shop/*.jsonl", speed=60.0))
        models.search.find("text", "timeout")
        browser.pages.set_fields(["ms"])
        await until(lambda: models.index.scale and models.search.progress.done)
        assert models.search.matches is not None
        browser.select(models.search.matches[13:14][0])
        await until(lambda: browser.position)
        tabs.records.commands.breakpoint.trigger()
        models.monitor.listen(models.draft.job)
        playback.start()
        await until(lambda: models.player.snapshot.paused_before)
        if folder is None:
            window.theme.choose("dark")
            await asyncio.sleep(0.6)
            window.grab().save(str(README_PICTURE))
            return
        await photograph("paused")

        tabs.records.edit_and_send()
        dialog = window.findChild(SendDialog)
        await photograph("editing", dialog)
        dialog.reject()
        tabs.open("Problems")
        tabs.problems.table.selectRow(0)
        await photograph("problems")
        tabs.open("Monitor")
        await until(lambda: tabs.monitor.table.rows.rows)
        tabs.monitor.table.selectRow(2)
        tabs.monitor.inspector.view.choose("Hex")
        await photograph("monitor")

        models.player.stop()
        await models.player.finished()
        tabs.open("Records")
        models.draft.set(map="{type, user: .user.id, seconds: ((.ms // 0) / 1000)}")
        models.search.find("text", "payments")
        models.plot.plot("total")
        window.workspace.controls.timeline.zoom(0.3)
        view = window.workspace.controls.timeline.view
        playback.set_range(view.value_at(0.35), view.value_at(0.8))
        await until(lambda: len(tabs.records.inspector.version.buttons) > 1 and models.plot.series)
        tabs.records.inspector.version.choose("As sent")
        await photograph("shaped")

        ramped = {"ramp": "400:4s,400:1m", "fault": ["drop=10%", "duplicate=10%"]}
        models.draft.load(replace(sample_job(), speed=None, **ramped))
        playback.start()
        await until(lambda: models.player.snapshot.summary.seconds > 6)
        await photograph("load")
        models.player.stop()
        await models.player.finished()

        models.draft.load(replace(sample_job(), path="shop/*.jsonl"))
        models.draft.set(server="nats://127.0.0.1:1", where=".type ==")
        playback.start()
        await photograph("refused")
    finally:
        await models.close()


def main() -> None:
    folder = Path(sys.argv[1]).absolute() if sys.argv[1:] else None
    if folder:
        folder.mkdir(parents=True, exist_ok=True)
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
