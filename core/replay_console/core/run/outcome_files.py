"""Writes a run's outcome as a JSON summary and as JUnit XML, and recognises those of an earlier run."""

import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from replay_console.core.errors import JobError, ReplayError
from replay_console.core.job.model import Job
from replay_console.core.job.secrets import hide_secrets
from replay_console.core.outcome import Summary
from replay_console.core.system.json_values import dump_json

DELIVERY = "every record is delivered"
_SUITE = "replay-console play"
_STARTS = {
    "summary": rb'{"status": "[a-z-]+", "total": \d+, "success"',
    "junit": rb'(?s).*name="%b"' % _SUITE.encode(),
}


def write_outcome(
    job: Job, summary: Summary, checks: Mapping[str, str | None], problems: Sequence[str]
) -> None:
    """`problems` are the first records and files that failed. A failure to write goes into `summary`."""
    if job.junit is not None:
        _write_checks(job.junit, summary, checks, problems)
    if job.summary is not None:
        _write_summary(job.summary, summary)


def write_refusal(job: Job, error: JobError) -> None:
    """A script must not take an earlier run's outcome for this one's. Any other file is left alone."""
    summary = Summary(status="failed", error=hide_secrets(str(error)), exit_code=2)
    paths = _paths(job)
    if (path := paths.get("junit")) and error.field != "junit" and may_replace(path, "junit"):
        _write_checks(path, summary, {DELIVERY: summary.error}, ())
    if (path := paths.get("summary")) and (path == "-" or may_replace(path, "summary")):
        _write_summary(path, summary)


def remove_outcome(job: Job) -> None:
    """If this run is killed, a script must not take an earlier run's outcome for its own."""
    for option, path in _paths(job).items():
        if path != "-" and os.path.isfile(path) and may_replace(path, option):
            with suppress(OSError):
                os.remove(os.path.realpath(path))


def may_replace(path: str, option: str) -> bool:
    """Whether the file is missing, or holds what an earlier run wrote for this option."""
    try:
        with open(path, "rb") as file:
            return re.match(_STARTS[option], file.read(500)) is not None
    except OSError as error:
        return isinstance(error, FileNotFoundError)


def _paths(job: Job) -> dict[str, str]:
    """By option. The job may not have been through `check`."""
    return {option: os.path.expanduser(path) for option, path in job.given(_STARTS).items()}


def _write_summary(path: str, summary: Summary) -> None:
    line = msgspec.json.format(dump_json(summary), indent=0).decode()
    try:
        if path == "-":
            print(line, flush=True)
        else:
            Path(path).write_text(line + "\n", encoding="utf-8")
    except OSError as error:
        summary.error = summary.error or f"cannot write the summary to {path}: {error.strerror}"
        summary.exit_code = summary.exit_code or 1


def _write_checks(
    path: str, summary: Summary, checks: Mapping[str, str | None], problems: Sequence[str]
) -> None:
    from replay_console.core.system.junit import write_junit

    if (failure := checks[DELIVERY]) is not None:
        checks = {**checks, DELIVERY: "\n".join([failure, *problems])}
    try:
        write_junit(path, _SUITE, checks, summary.seconds)
    except ReplayError as error:
        summary.error, summary.exit_code = summary.error or str(error), summary.exit_code or 1
