"""The records and files that failed."""

import asyncio
import shutil
from pathlib import Path

from replay_console.core import Failure, FileReport
from replay_console.gui.model import wording
from replay_console.gui.model.latest_task import LatestTask
from replay_console.gui.model.models import Models
from replay_console.gui.tabs.tab import Tab
from replay_console.gui.widgets import dialogs
from replay_console.gui.widgets.basic import STRETCH, Label, button
from replay_console.gui.widgets.inspector import Inspector, Shown
from replay_console.gui.widgets.table import Column, Table
from replay_console.gui.widgets.theme import Theme


def _text(problem: Failure | FileReport) -> bytes:
    return problem.data if isinstance(problem, Failure) else b""


_COLUMNS = (
    Column("File", lambda problem: Path(problem.file).name, 15),
    Column("Line", lambda problem: f"{problem.line:,}" if problem.line else "", 7, is_number=True),
    Column("Cause", lambda problem: problem.error, color=lambda _: "bad"),
    Column("Text", lambda problem: wording.readable(_text(problem)), is_code=True),
)


class ProblemsTab(Tab):
    title = "Problems"
    inspector: Inspector

    def __init__(self, models: Models, theme: Theme) -> None:
        self._player, self._notices = models.player, models.notices
        self._exporting = LatestTask()
        self.extent = Label(look="small")
        self.export = button("Export as dead letters…", self._ask_where, "link")
        self.table = Table("Problems", _COLUMNS, theme)
        self.inspector = Inspector(theme)
        content = self.table.with_detail(self.inspector, self._inspect)
        super().__init__(content, [STRETCH, self.extent, self.export], models.player.changed)

    @property
    def count(self) -> int:
        return self._player.problems.count

    def _inspect(self, problem: Failure | FileReport) -> None:
        place = f"{problem.file}:{problem.line}" if problem.line else problem.file
        shown = Shown(payload=_text(problem), place=place, error=problem.error or "")
        title = f"Record {problem.number + 1:,}" if isinstance(problem, Failure) else "File"
        self.inspector.show_record(title, {"": shown})

    def refresh(self) -> None:
        problems = self._player.problems
        self.table.show_rows(problems.listed, "No record has failed.")
        is_cut = problems.count > len(problems.listed)
        self.extent.setText(f"The first {len(problems.listed):,}; the export has every record" * is_cut)
        self.export.setEnabled(problems.dead_letters is not None)

    def _ask_where(self) -> None:
        dialogs.choose_new_file(
            self,
            "Export as dead letters",
            "dead-letters.jsonl",
            lambda path: self._exporting.start(self._export(path)),
        )

    async def _export(self, path: Path) -> None:
        if letters := self._player.problems.dead_letters:
            with self._notices.on_failure("Cannot export the dead letters"):
                await asyncio.to_thread(shutil.copyfile, letters, path)
                self._notices.tell(
                    f"Wrote {path}. Repair its records, then play it like any archive.", "good"
                )
