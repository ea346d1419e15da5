"""The matched files, and how far each has come."""

from replay_console.core import FileReport, traits_of, units
from replay_console.gui.model.models import Models
from replay_console.gui.tabs.tab import Tab
from replay_console.gui.widgets.table import TextColumn, TextTable
from replay_console.gui.widgets.theme import Theme

Listed = tuple[str, int | None]  # a name and a size
_COLORS = {"waiting": "muted", "playing": "accent", "done": "good", "failed": "bad", "stopped": "muted"}


class FilesTab(Tab):
    title = "Files"

    def __init__(self, models: Models, theme: Theme) -> None:
        self._archive, self._player, self._draft = models.archive, models.player, models.draft
        self._matched: object = None
        self._rows: list[Listed] = []
        self._names: set[str] = set()
        columns = (
            TextColumn("File", lambda file: file[0], keeps_end=True),
            TextColumn(
                "Size", lambda file: "" if file[1] is None else units.format_size(file[1]), 8, is_number=True
            ),
            TextColumn("Records", self._records, 11, is_number=True),
            TextColumn("Failed", self._failed, 8, is_number=True),
            TextColumn("State", self._state_in_full, 22, color=lambda file: _COLORS[self._state(file)]),
        )
        self.table = TextTable("Files", columns, theme)
        super().__init__(self.table, [], models.archive.changed, models.player.changed)

    @property
    def count(self) -> int:
        return len(self._archive.files)

    def refresh(self) -> None:
        if self._matched is not self._archive.files:
            self._matched, self._rows = self._archive.files, list(self._archive.files)
            self._names = {name for name, _ in self._rows}
        if traits_of(self._player.job).is_endless:  # it plays files that appear later, too
            late = [name for name in self._player.files if name not in self._names]
            self._rows += [(name, None) for name in late]
            self._names.update(late)
        is_looking = not (self._archive.is_listed or self._archive.problem)
        self.table.show_rows(self._rows, "Looking…" if is_looking and self._draft.job.paths else "No files.")

    def _report(self, file: Listed) -> FileReport | None:
        return self._player.files.get(file[0])

    def _records(self, file: Listed) -> str:
        return f"{report.records:,}" if (report := self._report(file)) else ""

    def _failed(self, file: Listed) -> str:
        report = self._report(file)  # it counts failures only once the file has ended
        return f"{report.failed:,}" if report and report.state != "playing" else ""

    def _state(self, file: Listed) -> str:
        state = report.state if (report := self._report(file)) else "waiting"
        return "stopped" if state == "playing" and not self._player.is_active else state

    def _state_in_full(self, file: Listed) -> str:
        report = self._report(file)
        return report.error if report and report.error else self._state(file)
