"""The form's first section: the paths, and how many files they match."""

from PySide6.QtWidgets import QWidget

from replay_console.core.system.units import counted, format_size
from replay_console.gui.form.editors import Lines
from replay_console.gui.form.section import Section
from replay_console.gui.model.draft import Draft, lines_of
from replay_console.gui.model.survey import Survey
from replay_console.gui.parts import dialogs
from replay_console.gui.parts.widgets import Label, button, column, frame, set_tone


def add_files(parent: QWidget, draft: Draft) -> None:
    dialogs.choose_files(parent, "Add files", draft.add_paths)


def add_folder(parent: QWidget, draft: Draft) -> None:
    dialogs.choose_folder(parent, "Add a folder", draft.add_paths)


class SourceSection(Section):
    def __init__(self, draft: Draft, survey: Survey) -> None:
        super().__init__(
            "Source",
            button("Add files", lambda: add_files(self, draft), "link"),
            button("Add folder", lambda: add_folder(self, draft), "link"),
        )
        self._draft, self._survey = draft, survey
        self.paths = Lines(lambda text: draft.set(path=lines_of(text)))
        self.paths.setPlaceholderText("Files, folders or globs, one a line")
        self.paths.setAccessibleName("Paths")
        self.paths.setAccessibleDescription("Files, folders or globs such as logs/**/*.gz, one a line.")
        self.count = Label(look="small", wrap=True)
        self.add(frame(column(self.paths, self.count, gap=3)))
        self.pin(["format"])
        survey.changed.watch(self._show)

    def _show(self) -> None:
        paths, survey = self._draft.job.paths, self._survey
        if lines_of(self.paths.text()) != paths:
            self.paths.show_text("\n".join(paths))
        is_wrong = survey.problem is not None and survey.problem.field == "path"
        if is_wrong:
            self.count.say(str(survey.problem), "bad")
        elif survey.is_listed:
            facts = [counted(len(survey.files), "file"), format_size(sum(size for _, size in survey.files))]
            facts += [counted(survey.overview.records, "record")] if survey.overview else []
            self.count.say("  ·  ".join(facts))
        else:
            self.count.say("Looking…" if paths and not survey.problem else "No files yet")
        set_tone(self.paths, "bad" if is_wrong else "")
