"""Turns a job's paths into its files."""

import glob
from pathlib import Path

from replay_console.core.archive.files import ArchiveFile
from replay_console.core.errors import JobError
from replay_console.core.job.model import Job


def find_files(job: Job) -> list[ArchiveFile]:
    """Every file of the job, once, in playing order. Raises JobError for a path that matches nothing."""
    files = []
    for pattern in job.paths:
        names = sorted(glob.glob(pattern, recursive=True))
        if not names and not job.follow:
            raise JobError(f"no file matches {pattern!r}", "path")
        files += [ArchiveFile(name, Path(name).name, Path(name), Path(name).stat().st_size) for name in names]
    return files


def would_read(job: Job, path: Path) -> bool:
    """Whether one of the job's paths matches `path`, or would once it existed."""
    return any(path.match(pattern) for pattern in job.paths)
