"""Runs a reader over bytes that arrive in blocks of any size."""

from io import BytesIO

from replay_console.core.archive.stream import Stream
from replay_console.core.cursor import Mark
from replay_console.core.job.model import Job
from replay_console.core.readers.formats import Formats

START = Mark()


def blocks_of(data, format, size=1 << 18, start=START, **options):
    job = Job(**options)
    stream = Stream(BytesIO(data) if isinstance(data, bytes) else data, "archive", encoding=job.encoding)
    stream.block_size = size
    for item in Formats(job).reader(format).read(stream, start):
        yield item() if callable(item) else item


def rows(blocks):
    """The line, payload and error of each record."""
    return [
        (line, payload, block.errors.get(at))
        for block in blocks
        for at, (line, payload) in enumerate(zip(block.lines, block.payloads, strict=True))
    ]


def read(*arguments, **options):
    """Each record's payload, or None where it failed."""
    return [None if error else payload for _, payload, error in rows(blocks_of(*arguments, **options))]


def assert_same_however_cut_or_resumed(data, format, size, **options):
    whole = rows(blocks_of(data, format, **options))
    blocks = list(blocks_of(data, format, size, **options))
    assert rows(blocks) == whole
    for at, block in enumerate(blocks):
        if block.end is not None and block.payloads:
            assert rows(blocks[: at + 1]) + rows(blocks_of(data, format, start=block.end, **options)) == whole
