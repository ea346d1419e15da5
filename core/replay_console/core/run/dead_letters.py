"""Spells a failed record as a JSON line that can be repaired and played again."""

from replay_console.core.events import Failure
from replay_console.core.system.json_values import dump_json


def dead_letter(failure: Failure) -> bytes:
    letter: dict[str, object] = {
        "file": failure.file,
        "line": failure.line,
        "error": failure.error,
        "format": failure.format,
    }
    try:
        letter["text"] = failure.data.decode()
    except UnicodeDecodeError:
        letter["base64"] = failure.data
    if failure.prologue:
        letter["prologue"] = failure.prologue.decode(errors="replace")
    if failure.subject is not None:
        letter["subject"] = failure.subject.decode(errors="backslashreplace")
    if failure.headers:
        letter["headers"] = failure.headers.decode(errors="backslashreplace").split("\r\n")[:-1]
    return dump_json(letter) + b"\n"
