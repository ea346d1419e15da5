"""Writes to the user's terminal, where a record's bytes must never act as control codes."""

import os
import re
import sys
from contextlib import suppress

from replay_console.core.errors import DestinationError
from replay_console.core.job.secrets import hide_secrets

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def printable(text: str) -> str:
    return _CONTROL.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def say(text: str, *, to_stdout: bool = False) -> None:
    """Standard output carries results, which quote records exactly."""
    with suppress(OSError):  # a closed terminal is no reason to lose the run
        shown = printable(text if to_stdout else hide_secrets(text))
        print(shown, file=sys.stdout if to_stdout else sys.stderr, flush=True)


def write_result(lines: list[bytes]) -> bool:
    """To standard output. Returns whether its reader wants more, and raises DestinationError."""
    try:
        if sys.stdout is None:
            raise DestinationError("cannot write to standard output: it is closed")
        sys.stdout.buffer.write(b"\n".join([*lines, b""]))
        sys.stdout.buffer.flush()
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or the exit would try again
        if isinstance(error, BrokenPipeError):  # the reader has had enough, as `head` does
            return False
        raise DestinationError(f"cannot write to standard output: {error.strerror}") from error
    return True
