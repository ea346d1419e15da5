"""Cuts the records out of an XML document without parsing them. Worker processes parse them.

A record runs from its start tag to the end tag that balances it. Only tags of its own name, and the
comments, CDATA and instructions that could hide one, are looked at. The rest goes to `OuterMarkup`.
"""

import re
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass, field
from itertools import accumulate, repeat, takewhile
from operator import attrgetter, itemgetter, methodcaller

from replay_console.core.archive.stream import Stream
from replay_console.core.cursor import Mark
from replay_console.core.errors import ArchiveError
from replay_console.core.readers.base import BEGINNING, too_long
from replay_console.core.readers.xml.outer_markup import DEEPEST, TOO_DEEP, OuterMarkup
from replay_console.core.readers.xml.path import ElementPath
from replay_console.core.system.units import format_size

_SECTION_ENDS = {b"<!--": re.compile(rb"-->"), b"<![CDATA[": re.compile(rb"]]>"), b"<?": re.compile(rb"\?>")}
_TAG_OR_SECTION = rb"<(?:!--|!\[CDATA\[|\?|(%b)(?=[\s/>]))"
_UNFINISHED_TAG = re.compile(rb"<[^\s>]*+")
_NEXT_ELEMENT = re.compile(rb"(?s)(?>\s++|<!--.*?-->)*+<[^!?/]")
_LONGEST_NAME = 1024 * 1024
_IN_TAG = re.compile(rb"""["']|/?>""")
_QUOTES = {b'"': re.compile(rb'"'), b"'": re.compile(rb"'")}

# A whole record with no element of its own name inside, or else nothing. Groups repeat as (?>...)*+, which
# needs no memory for each repeat and is safe before Python 3.11.5.
_SIMPLE_RECORD = rb"""(?sx) \s*+ (
    < (%b) (?=[\s/>]) (?> [^"'>]*+ (?> "[^"]*+" | '[^']*+' ) )*+ [^"'>]*+ >
    (?: (?<=/>) |
        (?> [^<]*+ < (?: (?! [!?] | /?\2[\s/>] ) | !\[CDATA\[.*?]]> | !--.*?--> | \?.*?\?> ) )*+
        [^<]*+ </\2\s*+>
    ) ) | """

Sink = Callable[[bytes, int], None]


@dataclass
class Elements:
    """Records as the file has them. One that is refused has its cause in `errors`."""

    opening: bytes = b""
    markup: list[bytes] = field(default_factory=list)
    lines: list[int] = field(default_factory=list)
    errors: dict[int, str] = field(default_factory=dict)
    end: Mark | None = None


def has_many_roots(head: bytes) -> bool:
    """Whether another element follows the first, as in an event log that is written without a root."""
    first = re.match(_SIMPLE_RECORD % ElementPath(None).names, head)
    return bool(first and first[1] and _NEXT_ELEMENT.match(head, first.end()))


class ElementCutter:
    def __init__(self, stream: Stream, line: int, outer: OuterMarkup, path: ElementPath, limit: int) -> None:
        self._stream = stream
        self._outer = outer
        self._path = path
        self._limit = limit
        self._data = b""
        self._at = 0
        self._line = line
        self._found = Elements()

    def blocks(self) -> Iterator[Elements]:
        """Raises ArchiveError, after the records before the fault."""
        try:
            yield from self._cut()
        except ArchiveError:
            yield self._flush()
            raise
        yield self._flush()

    def _cut(self) -> Iterator[Elements]:
        outer, path = self._outer, self._path
        starts = re.compile(_TAG_OR_SECTION % path.names)
        simple_record = re.compile(_SIMPLE_RECORD % path.names)
        while tag := (yield from self._next_tag(starts, outer.feed)):
            if not path.selects([*outer.names(self._line), tag[1].decode(errors="replace")]):
                self._advance(tag.end(), outer.feed)
                continue
            if (opening := outer.opening()) != self._found.opening:
                if self._found.markup:
                    yield self._flush()
                self._found.opening = opening
            if not self._take_simple_records(simple_record):
                yield from self._take_record(tag[1], opening)
            offset = self._stream.offset - len(self._data) + self._at
            self._found.end = Mark(offset, self._line, outer.tags.copy())
        outer.close(self._line)

    def _take_simple_records(self, pattern: re.Pattern[bytes]) -> bool:
        """Take a run of siblings in one go."""
        matches = list(takewhile(attrgetter("lastindex"), pattern.finditer(self._data, self._at)))
        records = list(map(itemgetter(1), matches))
        if max(map(len, records), default=0) > self._limit:
            records = list(takewhile(lambda record: len(record) <= self._limit, records))
            del matches[len(records) :]
        if not records:
            return False
        starts = list(map(methodcaller("start", 1), matches))
        breaks = map(self._data.count, repeat(b"\n"), starts, starts[1:])
        self._found.markup += records
        self._found.lines += accumulate(breaks, initial=self._line)
        self._at, self._line = matches[-1].end(), self._found.lines[-1] + records[-1].count(b"\n")
        return True

    def _take_record(self, name: bytes, opening: bytes) -> Iterator[Elements]:
        """Take one record, however long it is, and however many blocks it spans."""
        line, kept, depth, error = self._line, bytearray(), 0, None
        same_name = re.compile(_TAG_OR_SECTION % (b"/?" + re.escape(name)))

        def keep(markup: bytes, line: int) -> None:
            if len(kept) <= self._limit:
                kept.extend(markup)

        while depth or not kept:
            tag = yield from self._next_tag(same_name, keep)
            ending = tag and (yield from self._pass_tag(keep))
            if not tag or not ending:
                raise ArchiveError(f"the file ends before this <{name.decode(errors='replace')}> does", line)
            depth += -1 if tag[1].startswith(b"/") else ending == b">"
            if depth > DEEPEST:
                error = TOO_DEEP
        found = self._found
        if len(kept) > self._limit:
            error, kept = too_long(bytes(kept[:BEGINNING]), self._limit), bytearray()
        if error:
            found.errors[len(found.markup)] = error
        found.opening = opening
        found.markup.append(bytes(kept))
        found.lines.append(line)

    def _next_tag(
        self, pattern: re.Pattern[bytes], sink: Sink
    ) -> Generator[Elements, None, re.Match[bytes] | None]:
        """Go to the next tag that `pattern` finds outside comments and CDATA. None at the end."""
        while True:
            if found := pattern.search(self._data, self._at):
                if found[1]:
                    self._advance(found.start(), sink)
                    return found
                if found[0] == b"<?" and sink == self._outer.feed:
                    self._advance(found.start(), sink)
                    if not self._outer.names(self._line):  # the declaration of a further document
                        self._outer.roots = 0
                        yield from self._pass(_SECTION_ENDS[b"<?"], lambda markup, line: None)
                        continue
                self._advance(found.end(), sink)
                yield from self._pass(_SECTION_ENDS[found[0]], sink)
                continue
            last = self._data.rfind(b"<", self._at)
            is_unfinished = last >= 0 and _UNFINISHED_TAG.fullmatch(self._data, last)
            self._advance(last if is_unfinished else len(self._data), sink)
            if len(self._data) - self._at > _LONGEST_NAME:
                raise ArchiveError(f"an element's name is over {format_size(_LONGEST_NAME)}", self._line)
            if not (yield from self._read_more(sink)):
                return None

    def _pass_tag(self, sink: Sink) -> Generator[Elements, None, bytes | None]:
        """Returns how it ends: with `>` or `/>`."""
        while (found := (yield from self._pass(_IN_TAG, sink))) in _QUOTES:
            yield from self._pass(_QUOTES[found], sink)
        return found

    def _pass(self, pattern: re.Pattern[bytes], sink: Sink) -> Generator[Elements, None, bytes | None]:
        """Go past the next match, of three bytes at most. None at the end of the file."""
        while not (match := pattern.search(self._data, self._at)):
            self._advance(max(len(self._data) - 2, self._at), sink)
            if not (yield from self._read_more(sink)):
                return None
        self._advance(match.end(), sink)
        return match[0]

    def _advance(self, stop: int, sink: Sink) -> None:
        passed = self._data[self._at : stop]
        sink(passed, self._line)
        self._at, self._line = stop, self._line + passed.count(b"\n")

    def _read_more(self, sink: Sink) -> Generator[Elements, None, bool]:
        """False at the end of the file, where `sink` gets what is left."""
        yield self._flush()
        while (block := self._stream.read()) is None:
            yield Elements()
        self._data, self._at = self._data[self._at :] + block, 0
        if not block:
            self._advance(len(self._data), sink)
        return bool(block)

    def _flush(self) -> Elements:
        found, self._found = self._found, Elements()
        return found
