"""Chooses the source for a job's paths."""

from collections.abc import Callable
from importlib import import_module

from replay_console.core.errors import JobError
from replay_console.core.job.model import STREAM_PREFIX, Job, options
from replay_console.core.job.secrets import Secrets, without_query
from replay_console.core.sources.backup_folders import holds_backups
from replay_console.core.sources.base import Source, SourceTraits
from replay_console.core.system.workers import Workers

_FILES = "files:FileSource"

# Each source's module in this folder and its class, and the paths that it plays. The first match wins.
_SOURCES: dict[str, Callable[[str], bool]] = {
    "stream:StreamSource": lambda path: str(path).startswith(STREAM_PREFIX),
    "backup:BackupSource": holds_backups,
    _FILES: lambda path: True,
}


def open_source(job: Job, secrets: Secrets | None = None, workers: Workers | None = None) -> Source:
    """Raises JobError, or DestinationError for a server that is out of reach."""
    first_paths = {_kind_of(path): path for path in reversed(job.paths)}
    if len(first_paths) > 1:
        one, other, *_ = map(without_query, sorted(first_paths.values(), key=job.paths.index))
        raise JobError(f"{one} and {other} are different kinds of source; play them in separate jobs", "path")
    if not job.reads_streams:
        for name in job.given(("redrive", "source_server", "source_context")):
            raise JobError(f"{options()[name].flag} needs stream:NAME as the path", name)
    return _source_class(job)(job, secrets or Secrets(), workers or Workers(1))


def traits_of(job: Job) -> SourceTraits:
    """The traits of the job's source, without opening it."""
    return _source_class(job).traits_of(job)


def _kind_of(path: str) -> str:
    return next(kind for kind, plays in _SOURCES.items() if plays(path))


def _source_class(job: Job) -> type[Source]:
    module, name = (_kind_of(job.paths[0]) if job.paths else _FILES).split(":")
    source: type[Source] = getattr(import_module(f"{__package__}.{module}"), name)
    return source
