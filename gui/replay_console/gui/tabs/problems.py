"""The records and files that failed."""

import asyncio
import shutil
from contextlib import suppress
from pathlib import Path

from replay_console.core import Detail, Failure, FileReport, ReplayError
from replay_console.gui.model import wording
from replay_console.gui.model.latest_task import LatestTask
from replay_console.gui.model.models import Models
from replay_console.gui.model.scale import RecordOrTime
from replay_console.gui.processes.engine import SHOWN_BYTES
from replay_console.gui.tabs.inspecting import versions_of
from replay_console.gui.tabs.send_dialog import SendDialog
from replay_console.gui.tabs.tab import Tab
from replay_console.gui.widgets import dialogs
from replay_console.gui.widgets.basic import STRETCH, Label, button
from replay_console.gui.widgets.inspector import Inspector, Shown
from replay_console.gui.widgets.table import TextColumn, TextTable
from replay_console.gui.widgets.theme import Theme


def _text(problem: Failure | FileReport) -> bytes:
    return problem.data if isinstance(problem, Failure) else b""


_COLUMNS = (
    TextColumn("File", lambda problem: Path(problem.file).name, 15),
    TextColumn("Line", lambda problem: f"{problem.line:,}" if problem.line else "", 7, is_number=True),
    TextColumn("Cause", lambda problem: problem.error, color="bad"),
    TextColumn("Text", lambda problem: wording.readable(_text(problem)), is_code=True),
)


class ProblemsTab(Tab):
    title = "Problems"
    inspector: Inspector

    def __init__(self, models: Models, theme: Theme) -> None:
        self._player, self._notices = models.player, models.notices
        self._models = models
        self._exporting, self._reading = LatestTask(), LatestTask()
        self._detail: Detail | None = None
        self.show_record = button("Go to it", self._show_record, "link", name="Show it among the records")
        self.edit = button("Edit and send…", self.edit_and_send, "link")
        self.extent = Label(look="small")
        self.export = button("Export as dead letters…", self._ask_where, "link")
        self.table = TextTable("Problems", _COLUMNS, theme)
        self.inspector = Inspector(theme, self.show_record, self.edit)
        content = self.table.with_detail(self.inspector, self._inspect)
        super().__init__(content, [STRETCH, self.extent, self.export], models.player.changed)

    @property
    def count(self) -> int:
        return self._player.problems.count

    def edit_and_send(self) -> None:
        failure, sending = self.table.chosen, self._models.sending
        if not self.edit.isEnabled() or not isinstance(failure, Failure):
            return
        if self._detail:
            dialogs.show(SendDialog(self, sending, self._detail.payload, record=self._detail.row.n))
        else:
            subject = failure.subject.decode(errors="replace") if failure.subject else None
            dialogs.show(SendDialog(self, sending, failure.data, record=None, subject=subject))

    def _inspect(self, problem: Failure | FileReport) -> None:
        number = problem.number + 1 if isinstance(problem, Failure) else None
        place = f"{problem.file}:{problem.line}" if problem.line else problem.file
        shown = Shown(payload=_text(problem), place=place, error=problem.error or "")
        self.inspector.show_record(f"Record {number:,}" if number else "File", {"": shown})
        self._detail = None
        self._reading.cancel()
        # The run reports only how a record begins. The archive has all of it, unless the job has changed.
        is_in_archive = number in self._models.marks.failed
        self.edit.setEnabled(not is_in_archive and 0 < len(_text(problem)) < SHOWN_BYTES)
        self.show_record.setEnabled(is_in_archive)
        if number and is_in_archive:
            self._reading.start(self._read_record(number, shown.error))

    async def _read_record(self, number: int, error: str) -> None:
        with suppress(ReplayError):
            self._detail = await self._models.browser.detail_of(number)
            self.inspector.show_record(f"Record {number:,}", versions_of(self._detail, error))
            self.edit.setEnabled(True)

    def _show_record(self) -> None:
        self._models.browser.show(RecordOrTime(self.table.chosen.number + 1))

    def refresh(self) -> None:
        problems = self._player.problems
        self.table.show_rows(problems.listed, "No record has failed.")
        self.extent.setText(
            f"The first {len(problems.listed):,}; the export has every record" * problems.is_cut
        )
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
