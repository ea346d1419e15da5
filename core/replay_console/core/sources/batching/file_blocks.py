"""Reads the bytes of one file into records, with the reader for its format."""

from collections.abc import Generator
from contextlib import closing

from replay_console.core.archive.stream import Stream
from replay_console.core.cursor import Position
from replay_console.core.errors import ArchiveError
from replay_console.core.readers.formats import Formats
from replay_console.core.sources.batching.batcher import Block, Part
from replay_console.core.system.workers import Workers

_ADVICE_BYTES = 4096


def read_blocks(
    stream: Stream, part: Part, position: Position, formats: Formats, workers: Workers
) -> Generator[Block]:
    """Closes `stream`. If the first records all fail, the first error says what the file looks like."""
    format: str | None = None
    is_old = position.is_from_first_release
    head = b""  # kept until a record has parsed

    def with_advice(error: str) -> str:
        advice = head and "--encoding" not in error and formats.advice(format or "", head)
        return f"{error}; {advice}" if advice else error

    try:
        with closing(stream):
            while (format := formats.format_of(stream, as_first_release=is_old)) is None:
                yield Block()
            reader = formats.reader(format, as_first_release=is_old)
            if reader.binary:
                stream.keep_bytes()
            elif not position.record:
                head = stream.peek()[:_ADVICE_BYTES]
            for records in workers.results(reader.read(stream, position.mark)):
                if head and records.payloads:
                    if len(records.errors) == len(records.payloads):
                        records.errors[0] = with_advice(records.errors[0])
                    head = b""
                share = records.share_read
                yield Block(records, format, stream.disk_offset if share is None else int(share * part.size))
    except ArchiveError as error:
        raise ArchiveError(with_advice(str(error)), error.line) from error
    except OSError as error:
        raise ArchiveError(error.strerror or str(error)) from error
