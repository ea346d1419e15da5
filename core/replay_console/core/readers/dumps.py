"""Tells the files that `nats sub --dump` writes from other JSON, by their set of keys."""

import re

from replay_console.core.archive.stream import Stream
from replay_console.core.batch.raw_json import STRING, members_of

_KEYS = {"Subject", "Reply", "Header", "Data"}
_AS_WRITTEN = re.compile(rb'\s*\{\s*"Subject"\s*:%b,\s*"Reply"\s*:%b,\s*"Header"\s*:' % (STRING, STRING))
_FIRST_KEY = re.compile(rb'\s*\{\s*"(?:Subject|Reply|Header|Data|Sub)"')
_HEAD = 4096
_LARGEST_REORDERED = 2 * 1024 * 1024  # holds a message of a server's default max_payload


def head_to_recognise(stream: Stream) -> tuple[bytes, bool]:
    """As `Stream.head`. A file that may be a dump needs more, since its keys can follow a long payload."""
    head, is_waiting = stream.head(_HEAD)
    return stream.head(_LARGEST_REORDERED) if _FIRST_KEY.match(head) else (head, is_waiting)


def is_dump(head: bytes) -> bool:
    if not _FIRST_KEY.match(head):
        return False
    try:
        return members_of(head).keys() - {"Sub"} == _KEYS
    except (ValueError, RecursionError):  # too large to see whole, or damaged
        return bool(_AS_WRITTEN.match(head))
