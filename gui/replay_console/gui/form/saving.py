"""Saves the form's job, and asks before its edits would be lost."""

from collections.abc import Callable

from PySide6.QtWidgets import QWidget

from replay_console.gui.model.models import Models
from replay_console.gui.widgets import dialogs

Action = Callable[[], object]


def save(parent: QWidget, models: Models, then: Action = lambda: None) -> None:
    draft = models.draft
    if not draft.file or draft.job.addax is not None:  # an Addax job is another program's file
        save_as(parent, models, then)
    elif models.job_files.save(draft.file):
        then()


def save_as(parent: QWidget, models: Models, then: Action = lambda: None) -> None:
    dialogs.choose_new_file(
        parent, "Save the job", "job.json", lambda file: models.job_files.save(file) and then()
    )


def before_leaving_job(parent: QWidget, models: Models, then: Action) -> None:
    """Calls `then` at once, or after the user has saved or discarded the job's edits."""
    if not models.job_files.has_unsaved_edits:
        then()
        return
    answers: dict[str, Action] = {"Save": lambda: save(parent, models, then), "Discard": then}
    dialogs.ask(parent, "Save the changes to the job?", "They are lost otherwise.", answers)
