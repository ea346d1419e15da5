"""Opens and saves the form's job, and writes it as a command."""

import shlex
from pathlib import Path

from msgspec.structs import replace

from replay_console.core import Job, JobError, command_line, load_job, save_job, with_seed, without_secrets
from replay_console.gui.model.connections import Connections
from replay_console.gui.model.draft import Draft
from replay_console.gui.model.notices import Notices
from replay_console.gui.model.settings import Settings
from replay_console.gui.model.signal import Signal
from replay_console.resources import resource


def sample_job() -> Job:
    return load_job(resource("sample/job.json"))


class JobFiles:
    def __init__(self, draft: Draft, connections: Connections, settings: Settings, notices: Notices) -> None:
        self._draft, self._connections, self._settings, self._notices = draft, connections, settings, notices
        self._saved = draft.job
        self.saved = Signal()
        draft.loaded.connect(self._note_saved)

    @property
    def is_modified(self) -> bool:
        return self._draft.job != self._saved

    @property
    def has_unsaved_edits(self) -> bool:
        """Only choosing files to look at is not worth a question."""
        return self.is_modified and (
            self._draft.file is not None or replace(self._draft.job, path=[]) != Job()
        )

    @property
    def recent(self) -> list[Path]:
        return [Path(name) for name in self._settings.recent_jobs]

    def open(self, file: Path) -> bool:
        with self._notices.on_failure("Cannot open the job"):
            job = load_job(file.absolute())
            self._settings.note_job(file)
            self._draft.load(job, file.absolute())
            return True
        return False

    def save(self, file: Path) -> bool:
        with self._notices.on_failure("Cannot save the job"):
            self._refuse_typos()
            self._draft.take_login_from_url()
            save_job(self._draft.job, file)
            self._draft.file = file
            self._settings.note_job(file)
            self._note_saved()
            job = self._draft.job
            left_out = ", without the URL's query or login" * (without_secrets(job).paths != job.paths)
            self._notices.tell(f"Saved {file}{left_out}", "good")
            self._connections.keep_secrets()
            return True
        return False

    def command(self, last_seed: int | None) -> str | None:
        """A job with faults and no seed gets that of the last run, so that the command repeats it."""
        with self._notices.on_failure("Cannot copy the command"):
            self._refuse_typos()
            file = None if self.is_modified or self._draft.file is None else str(self._draft.file)
            job = with_seed(self._draft.job, last_seed)
            line = command_line(job, file)
            has_seed = job == self._draft.job or "--seed" in shlex.split(line)
            return line if has_seed else f"{line} --seed {job.seed}"
        return None

    def _refuse_typos(self) -> None:
        for typo in self._draft.typos.values():
            raise JobError(str(typo))

    def _note_saved(self) -> None:
        self._saved = self._draft.job
        self.saved.emit()
