"""The form's first section: the paths, and how many files they match."""

from PySide6.QtWidgets import QFileDialog, QWidget

from replay_console.core import units
from replay_console.gui.form.section import Section
from replay_console.gui.form.stream_picker import StreamPicker
from replay_console.gui.model.draft import Draft, lines_of
from replay_console.gui.model.models import Models
from replay_console.gui.widgets import dialogs
from replay_console.gui.widgets.basic import Label, button, column, frame, set_tone
from replay_console.gui.widgets.editors import Lines
from replay_console.gui.widgets.theme import Theme


def add_files(parent: QWidget, draft: Draft) -> None:
    dialogs.choose_paths(parent, "Add files", QFileDialog.FileMode.ExistingFiles, draft.add_paths)


def add_folder(parent: QWidget, draft: Draft) -> None:
    dialogs.choose_paths(parent, "Add a folder", QFileDialog.FileMode.Directory, draft.add_paths)


class SourceSection(Section):
    def __init__(self, models: Models, theme: Theme) -> None:
        draft, archive, index = models.draft, models.archive, models.index
        stream = button(
            "Stream", lambda: dialogs.show(StreamPicker(self, models, theme)), "link", name="Play a stream"
        )
        super().__init__(
            "Source",
            button("Add files", lambda: add_files(self, draft), "link"),
            button("Folder", lambda: add_folder(self, draft), "link", name="Add a folder"),
            stream,
        )
        self.stream = stream
        self._draft, self._archive, self._index = draft, archive, index
        self.paths = Lines(draft.type_paths)
        self.paths.setPlaceholderText("Files, folders or globs, one a line")
        self.paths.setAccessibleName("Paths")
        self.paths.setAccessibleDescription(
            "Files, folders or globs such as logs/**/*.gz, URLs, or stream:NAME, one a line."
        )
        self.count = Label(look="small", wrap=True)
        self.add(frame(column(self.paths, self.count, gap=3)))
        self.pin(["format"])
        index.changed.connect(self._show)
        archive.changed.watch(self._show)

    def _show(self) -> None:
        paths, archive = self._draft.job.paths, self._archive
        if lines_of(self.paths.text()) != paths:
            self.paths.show_text("\n".join(paths))
            self.paths.show_end()  # the file that was added last, and its name rather than its folder
        is_wrong = archive.problem is not None and archive.problem.field == "path"
        if is_wrong:
            self.count.show_text(str(archive.problem), "bad")
        elif archive.is_listed:
            facts = [
                units.counted(len(archive.files), "stream" if self._draft.job.reads_streams else "file"),
                units.format_size(sum(size for _, size in archive.files)),
            ]
            facts += [units.counted(self._index.records, "record")] if self._index.records else []
            self.count.show_text("  ·  ".join(facts))
        else:
            self.count.show_text("Looking…" if paths and not archive.problem else "No files yet")
        set_tone(self.paths, "bad" if is_wrong else "")
