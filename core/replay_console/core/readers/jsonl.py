"""JSON lines."""

from collections.abc import Iterator

import msgspec

from replay_console.core.archive.stream import Stream
from replay_console.core.cursor import Mark
from replay_console.core.readers.base import Reader, Records
from replay_console.core.readers.lines import line_blocks

_check = msgspec.json.Decoder(msgspec.Raw).decode


class JsonLinesReader(Reader):
    extensions = (".jsonl", ".ndjson")

    def read(self, stream: Stream, start: Mark) -> Iterator[Records]:
        for block in line_blocks(stream, start, self.max_record_size):
            checked: list[object] = []
            errors = {}
            unchecked = iter(block.lines)
            while len(checked) < len(block.lines):
                try:
                    checked.extend(map(_check, unchecked))
                except (msgspec.DecodeError, RecursionError) as error:
                    errors[len(checked)] = str(error)
                    checked.append(None)
            lines = range(block.first_line, block.first_line + len(block.lines))
            yield Records(payloads=block.lines, lines=lines, errors=errors, end=block.end)
