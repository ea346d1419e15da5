"""Captures, and the files that `nats sub --dump` writes."""

import re
from collections.abc import Iterator

from replay_console.core.archive.stream import Stream
from replay_console.core.cursor import Mark
from replay_console.core.readers.base import Reader, Records

_CAPTURE = re.compile(rb'\s*\{\s*"format"\s*:\s*"replay-console-capture"')
_DUMP = re.compile(
    rb'\s*\{\s*"Subject"\s*:\s*"(?:[^"\\]|\\.)*"\s*,\s*"Reply"\s*:\s*"(?:[^"\\]|\\.)*"\s*,\s*"Header"\s*:'
)


class CaptureReader(Reader):
    timed = True

    @classmethod
    def recognises(cls, head: bytes) -> bool:
        """Whether a file that starts with `head` is a capture or a dumped message."""
        return bool(_CAPTURE.match(head) or _DUMP.match(head))

    def read(self, stream: Stream, start: Mark) -> Iterator[Records]:
        yield Records()
