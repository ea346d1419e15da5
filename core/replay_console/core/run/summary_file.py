"""Writes a run's summary, and recognises a file that holds one."""

import os
import re
from contextlib import suppress
from pathlib import Path

import msgspec

from replay_console.core.outcome import Summary
from replay_console.core.system.json_values import dump_json


def write_summary(summary: Summary, path: str | None) -> None:
    if path is None:
        return
    line = msgspec.json.format(dump_json(summary), indent=0).decode()
    try:
        if path == "-":
            print(line, flush=True)
        else:
            Path(path).write_text(line + "\n", encoding="utf-8")
    except OSError as error:
        summary.error = summary.error or f"cannot write the summary to {path}: {error.strerror}"
        summary.exit_code = summary.exit_code or 1


def remove_summary(path: str | None) -> None:
    """If this run is killed, a script must not take an earlier run's summary for its outcome."""
    if path and path != "-" and os.path.isfile(path) and is_summary(Path(path)):
        with suppress(OSError):
            os.remove(os.path.realpath(path))


def is_summary(path: Path) -> bool:
    """Whether a summary may replace what is there."""
    try:
        with path.open("rb") as file:
            return re.match(rb'{"status": "[a-z-]+", "total": \d+, "success"', file.read(100)) is not None
    except OSError as error:
        return isinstance(error, FileNotFoundError)
