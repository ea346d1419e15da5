"""Lets a search skip the parsing of lines, which takes several times as long as searching them."""

import re
from collections.abc import Callable, Sequence
from functools import cache

import stringzilla

from replay_console.core.archive.stream import Stream
from replay_console.core.batch.views import UnparsedLines
from replay_console.core.readers.lines import QuickCut


def unparsed_where_allowed(
    stream: Stream, odd_start: bytes, quick: QuickCut | None = None
) -> QuickCut | None:
    """A line that does not start with a match of `odd_start` must be a record, exactly as it stands."""
    skips_parsing = stream.skips_parsing
    if skips_parsing is None:
        return quick
    odd_first, odd_later = _finders(odd_start)

    def cut(block: bytes) -> Sequence[bytes] | None:
        lines = block.replace(b"\r\n", b"\n") if b"\r" in block else block
        if not (b"\0" in lines or odd_first(lines) or odd_later(lines)):
            unparsed = UnparsedLines(lines, stringzilla.count(lines, b"\n"))
            if skips_parsing(unparsed):
                return unparsed
        return None if quick is None else quick(block)

    return cut


@cache
def _finders(line_start: bytes) -> tuple[Callable[[bytes], object], Callable[[bytes], object]]:
    """For a block's first line, and for its later ones."""
    import re2

    options = re2.Options()
    options.encoding = re2.Options.Encoding.LATIN1
    return re.compile(line_start).match, re2.compile(b"\n" + line_start, options).search
