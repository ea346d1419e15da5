"""Reads logfmt: `level=info msg="disk is full"` becomes a JSON object."""

import json
import shlex
from collections.abc import Iterator

from replay_console.core.archive.stream import Stream
from replay_console.core.cursor import Mark
from replay_console.core.readers.base import Reader, Records
from replay_console.core.readers.lines import line_blocks


class LogfmtReader(Reader):
    extensions = (".logfmt",)

    def read(self, stream: Stream, start: Mark) -> Iterator[Records]:
        for block in line_blocks(stream, start, self.max_record_size):
            payloads, lines, errors = [], [], {}
            for number, line in enumerate(block.lines, block.first_line):
                if not line.strip():
                    continue
                try:
                    payloads.append(_as_json(line))
                except ValueError as error:
                    errors[len(payloads)] = f"not logfmt: {error}"
                    payloads.append(line)
                lines.append(number)
            yield Records(payloads=payloads, lines=lines, errors=errors, end=block.end)


def _as_json(line: bytes) -> bytes:
    pairs = (word.partition("=") for word in shlex.split(line.decode()))
    return json.dumps({key: value for key, _, value in pairs}).encode()
