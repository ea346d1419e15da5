"""Finds the position at which a log stood when a --from-end began."""

from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import closing

from msgspec.structs import replace

from replay_console.core.archive.stream import BLOCK_SIZE, Stream
from replay_console.core.cursor import Position
from replay_console.core.readers.base import count_of
from replay_console.core.sources.follow.log import Log
from replay_console.core.sources.follow.log_file import LogFile, open_log_file
from replay_console.core.sources.follow.tail import GrowingFile, LogReader

_LINE_FORMATS = ("jsonl", "text", "csv", "tsv", "capture")
_WORTH_A_JUMP = 4 * 1024 * 1024  # bytes
_COUNTED_AT_ONCE = 1024 * 1024
_MOST_COUNTED = 2 * 1024**3  # counting more would hold up the new lines for seconds


def positions_to_end(log: Log, reader: LogReader) -> Iterator[Position]:
    """Positions in the old content; the last is after its last whole line. Raises OSError.

    The format's reader finds them, so that the position in a table includes the header.
    """
    assert log.known.inode is not None
    with closing(open_log_file(log.path, log.known.inode)) as content:
        yield from _positions(log, content, reader)
        if not content.starts_with(log.known.seen):
            raise FileNotFoundError(log.path)


def _positions(log: Log, content: LogFile, reader: LogReader) -> Iterator[Position]:
    limit, head = log.known.skip, content.read(0, 4)

    def old_part() -> Stream:
        file = GrowingFile(content, log.known.seen, limit)
        file.is_complete = True
        return reader.stream(file, log.part)

    if has_lines := reader.formats.format_of(old_part()) in _LINE_FORMATS:
        limit = _last_line_end(content, limit, is_wide=b"\0" in head)
    # A shard goes by the count of records, and another encoding shifts the offsets.
    is_plain = reader.job.shard is None and reader.job.encoding is None and b"\0" not in head
    may_jump = has_lines and is_plain and limit > _WORTH_A_JUMP
    position = Position()
    with closing(reader.batches(old_part(), log.part, position)) as batches:
        for batch in batches:
            if batch:
                position = batch.origins[-1].position_after(batch.ordinals[-1])
                if may_jump and position.before_mark == position.record:
                    yield from _jump(position, content, limit, len(BOM_UTF8) * head.startswith(BOM_UTF8))
                    return
            yield position


def _jump(position: Position, content: LogFile, end: int, mark_length: int) -> Iterator[Position]:
    """Counts the lines up to `end` without parsing them. Only the last position is the new one."""
    line = position.mark.line
    for start in range(position.mark.offset + mark_length, min(end, _MOST_COUNTED), _COUNTED_AT_ONCE):
        line += count_of(b"\n", content.read(start, min(_COUNTED_AT_ONCE, end - start)))
        yield position
    yield replace(position, mark=replace(position.mark, offset=end - mark_length, line=line))


def _last_line_end(content: LogFile, limit: int, *, is_wide: bool) -> int:
    for stop in range(limit, 0, -BLOCK_SIZE):
        start = max(stop - BLOCK_SIZE, 0)
        if (found := content.read(start, stop - start).rfind(b"\n")) >= 0:
            end = start + found + 1
            return end + end % 2 * is_wide  # in UTF-16, a NUL may complete the line end
    return 0
