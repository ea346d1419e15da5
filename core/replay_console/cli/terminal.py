"""Writes to the user's terminal, where a record's bytes must never act as control codes."""

import re
import sys
from contextlib import suppress

from replay_console.core.job.secrets import hide_secrets

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def printable(text: str) -> str:
    return _CONTROL.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def say(text: str, *, to_stdout: bool = False) -> None:
    """Standard output carries results, which quote records exactly."""
    with suppress(OSError):  # a closed terminal is no reason to lose the run
        shown = printable(text if to_stdout else hide_secrets(text))
        print(shown, file=sys.stdout if to_stdout else sys.stderr, flush=True)
