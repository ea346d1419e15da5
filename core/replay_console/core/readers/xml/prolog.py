"""Reads what comes before an XML document's root: its encoding, and the entities that it declares."""

import codecs
import math
import re
from collections.abc import Generator
from contextlib import suppress
from pyexpat import ErrorString, ExpatError, ParserCreate, XMLParserType, errors

from replay_console.core.archive.encoding import not_utf8, wide_encoding
from replay_console.core.archive.stream import Stream
from replay_console.core.errors import ArchiveError
from replay_console.core.readers.base import Records
from replay_console.core.system.units import format_size

_LONGEST_DECLARATION = 1024
_LONGEST_PROLOG = 16 * 1024 * 1024
_MOST_ENTITIES = 10_000
_DEEPEST_ENTITY = 40

_DECLARATION = re.compile(rb"\s*<\?xml\s[^>]*>")
_ENCODING = re.compile(rb"""encoding\s*=\s*["']([\w.:-]+)""")
_REFERENCE = re.compile(rb"<!\[CDATA\[.*?(?:]]>|\Z)|<!--.*?(?:-->|\Z)|&([^\s#;&<]++);", re.DOTALL)
_PREDEFINED = dict.fromkeys([b"amp", b"lt", b"gt", b"quot", b"apos"], 1)


class Doctype:
    """Computes the expanded size of entities, so that a huge expansion is refused beforehand."""

    def __init__(self) -> None:
        self.texts: dict[bytes, bytes | None] = {}  # None for an external entity
        self.defaults = 0  # the most bytes that default attributes can add to an element
        self._sizes: dict[bytes, float] = dict(_PREDEFINED)

    @property
    def holds_markup(self) -> bool:
        return any(b"<" in text for text in self.texts.values() if text)

    def expanded_size(self, markup: bytes, depth: int = 0) -> float:
        """Raises LookupError for an entity that we will not or cannot expand."""
        names = filter(None, _REFERENCE.findall(markup))
        return len(markup) + self.defaults * markup.count(b"<") + sum(self._size(n, depth) for n in names)

    def _size(self, name: bytes, depth: int) -> float:
        if name not in self._sizes:
            if (text := self.texts.get(name)) is None:
                cause = "is external, and those are never loaded" if name in self.texts else "is not declared"
                raise LookupError(f"the entity &{name.decode(errors='replace')}; {cause}")
            self._sizes[name] = math.inf if depth > _DEEPEST_ENTITY else self.expanded_size(text, depth + 1)
        return self._sizes[name]


class _RootFound(Exception):
    pass


def explained(code: int, markup: bytes) -> str:
    """The cause of one of expat's errors in `markup`."""
    if code != errors.codes[errors.XML_ERROR_INVALID_TOKEN]:
        return f"not valid XML: {ErrorString(code)}"
    whole_characters = markup.rstrip(bytes(range(0x80, 0x100))).lstrip(bytes(range(0x80, 0xC0)))
    return not_utf8(whole_characters) or "not valid XML: a stray character, such as a bare & or <"


def apply_declared_encoding(stream: Stream) -> Generator[Records]:
    head = yield from _head(stream)
    if wide := wide_encoding(head):
        stream.decode_as(wide)
    elif (declaration := _DECLARATION.match(head)) and (declared := _ENCODING.search(declaration[0])):
        name = declared[1].decode()
        try:
            "<".encode(name)
        except (LookupError, UnicodeError):
            raise ArchiveError(
                f"it declares the unknown encoding {name}; name one with --encoding", 1
            ) from None
        # What we have just read as ASCII is not UTF-16, whatever it says.
        if not codecs.lookup(name).name.startswith(("utf-8", "utf-16", "utf-32", "ascii")):
            stream.decode_as(name)


def read_prolog(stream: Stream) -> Generator[Records, None, tuple[bytes, Doctype | None] | None]:
    """Leaves the stream at the root's start tag. Returns None for a file with nothing in it."""
    wanted, head = len((yield from _head(stream))), b""
    while len(head) < wanted:
        head += stream.read() or b""
    if declaration := _DECLARATION.match(head):  # blank it: expat refuses white space before it
        head = re.sub(rb"[^\n]", b" ", declaration[0]) + head[declaration.end() :]
    parser = ParserCreate("utf-8")
    doctype, roots = _add_handlers(parser)
    block: bytes | None = head
    try:
        with suppress(_RootFound):
            while len(head) <= _LONGEST_PROLOG:
                if block == b"" and not head.strip():
                    return None
                parser.Parse(block or b"", block == b"")
                yield Records()
                head += (block := stream.read()) or b""
            raise ArchiveError(
                f"no element begins and ends its tag in the first {format_size(_LONGEST_PROLOG)}"
            )
    except ExpatError as error:
        raise ArchiveError(explained(error.code, head), error.lineno) from None
    stream.unread(head[roots[0] :])
    prolog = head[: roots[0]]
    return prolog, doctype if b"<!DOCTYPE" in prolog else None


def _add_handlers(parser: XMLParserType) -> tuple[Doctype, list[int]]:
    """Gathers the declarations, and stops the parser at the root, whose offset it puts in the list."""
    doctype, roots = Doctype(), []

    def entity(name: str, is_parameter: bool, text: str | None, *_: object) -> None:
        if len(doctype.texts) >= _MOST_ENTITIES:
            raise ArchiveError(f"it declares over {_MOST_ENTITIES:,} entities", parser.CurrentLineNumber)
        if not is_parameter:
            doctype.texts.setdefault(name.encode(), None if text is None else text.encode())

    def attribute(element: str, name: str, kind: str, default: str | None, required: bool) -> None:
        doctype.defaults += len(name + default) if default is not None else 0

    def root(*_: object) -> None:
        roots.append(parser.CurrentByteIndex)
        raise _RootFound

    parser.EntityDeclHandler, parser.AttlistDeclHandler, parser.StartElementHandler = entity, attribute, root
    return doctype, roots


def _head(stream: Stream) -> Generator[Records, None, bytes]:
    """Peek at enough bytes to hold the XML declaration."""
    while True:
        head, is_waiting = stream.head(_LONGEST_DECLARATION)
        if b">" in head or not is_waiting:
            return head
        yield Records()
