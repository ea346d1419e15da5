"""Writes a run's outcome as JUnit XML, with a test for each thing that was checked."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress

from replay_console.core.errors import ReplayError
from replay_console.core.outcome import Summary

DELIVERY = "every record is delivered"
_SUITE = "replay-console play"


def write_checks(
    path: str | None, summary: Summary, checks: Mapping[str, str | None], problems: Sequence[str] = ()
) -> None:
    """`problems` are the first records and files that failed."""
    if path is None:
        return
    from replay_console.core.system.junit import write_junit

    if (failure := checks[DELIVERY]) is not None:
        checks = {**checks, DELIVERY: "\n".join([failure, *problems])}
    try:
        write_junit(path, _SUITE, checks, summary.seconds)
    except ReplayError as error:
        summary.error, summary.exit_code = summary.error or str(error), summary.exit_code or 1


def remove_checks(path: str | None) -> None:
    """If this run is killed, CI must not show an earlier run's result."""
    if path and os.path.isfile(path) and holds_checks(path):
        with suppress(OSError):
            os.remove(path)


def holds_checks(path: str) -> bool:
    """Or does not exist, so that a report may replace it."""
    try:
        with open(path, "rb") as file:
            return f'name="{_SUITE}"'.encode() in file.read(500)
    except OSError as error:
        return isinstance(error, FileNotFoundError)
