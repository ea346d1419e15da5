"""The checkpoint and dead letters that the window keeps for a job that names none.

They let it offer to resume, and export every failed record. Only the engine's copy of the job knows of them.
"""

import hashlib
import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec.structs import replace
from platformdirs import user_state_path

from replay_console.core import (
    Job,
    JobError,
    Summary,
    changes_that_prevent_resuming,
    load_job,
    output_specs,
    save_job,
    traits_of,
    unfinished,
    without_secrets,
)

MOST_KEPT = 10
_NAME_LENGTH = 16
_DECIDE_THE_CHECKPOINT = ("path", "checkpoint", "local", "loop", "dry_run")  # see `added_to`
MOST_FILES = 500  # a checkpoint fingerprints each before the run begins


class RunFiles:
    """One run's folder."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._checkpoint = folder / "checkpoint.json"

    @classmethod
    def create(cls, job: Job) -> "RunFiles":
        """Raises OSError or JobError."""
        _root().mkdir(parents=True, exist_ok=True)
        for old in _newest_first("*")[MOST_KEPT:]:
            old.discard()
        folder = Path(tempfile.mkdtemp(prefix=_name(job), dir=_root()))
        save_job(job, folder / "job.json")
        return cls(folder)

    @classmethod
    def latest(cls, job: Job | None = None) -> "RunFiles | None":
        """The files of the last run of `job`, or of any job."""
        return next(iter(_newest_first(f"{_name(job) if job else ''}*")), None)

    def job(self) -> Job:
        return load_job(self._folder / "job.json")

    def interrupted(self) -> Summary | None:
        return unfinished(self._checkpoint)

    def added_to(self, job: Job, file_count: int) -> Job:
        # A file output would be cut back on a resume, and a private server's streams do not last.
        is_resumable = all(spec.is_nats for spec in output_specs(job)) and not (
            job.local
            or job.loop
            or job.dry_run
            or traits_of(job).is_read_once
            or (file_count > MOST_FILES and not self.interrupted())
        )
        return replace(
            job,
            dead_letters=job.dead_letters or str(self._folder / "dead-letters.jsonl"),
            checkpoint=job.checkpoint or (str(self._checkpoint) if is_resumable else None),
        )

    def changes_in(self, job: Job) -> list[str]:
        """The options of `job` that differ from the run's, so that it cannot resume."""
        with suppress(JobError):
            jobs = self.job(), without_secrets(job)
            old, new = (replace(one, path=list(map(os.path.abspath, one.paths))) for one in jobs)
            own = [name for name in _DECIDE_THE_CHECKPOINT if getattr(old, name) != getattr(new, name)]
            return list(dict.fromkeys([*changes_that_prevent_resuming(old, new), *own]))
        return []

    def forget_earlier_runs(self) -> None:
        """Forget where earlier runs of the same job stopped."""
        for other in _newest_first(f"{self._folder.name[:_NAME_LENGTH]}*"):
            if other._folder != self._folder:
                other.forget_position()

    def forget_position(self) -> None:
        self._checkpoint.unlink(missing_ok=True)

    def discard(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)


def _root() -> Path:
    return user_state_path("replay-console") / "runs"


def _newest_first(pattern: str) -> list[RunFiles]:
    folders = sorted(_root().glob(pattern), key=lambda folder: folder.stat().st_mtime_ns, reverse=True)
    return [RunFiles(folder) for folder in folders]


def _name(job: Job) -> str:
    """The same for one job at any pace."""
    job = without_secrets(job)
    unpaced = replace(job, path=job.paths, interval=None, rate=None, speed=None)
    return hashlib.sha256(repr(msgspec.to_builtins(unpaced)).encode()).hexdigest()[:_NAME_LENGTH]
