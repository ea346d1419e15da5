"""Parses the markup around the records, to check it and to know which elements are open."""

from pyexpat import ExpatError, ParserCreate
from typing import Any

from replay_console.core.errors import ArchiveError
from replay_console.core.readers.xml.prolog import Doctype, explained

DEEPEST = 512
TOO_DEEP = f"elements are nested over {DEEPEST} deep"

# Records are parsed as the children of this element. A dead letter begins with it, and never closes it.
WRAPPER = "replay-console-records"

_LONGEST_TOKEN = 16 * 1024 * 1024
_ESCAPES = str.maketrans({character: f"&#{ord(character)};" for character in '&<"\t\r\n'})
_FILE = "replay-console-file"


class OuterMarkup:
    def __init__(
        self, prolog: bytes, doctype: Doctype | None, tags: list[list[str]], *, has_one_root: bool
    ) -> None:
        """`tags` are the open elements, as `self.tags` had them."""
        self.tags: list[list[str]] = []  # for each: its name, and its namespace declarations
        self.roots = 0  # top elements since the last XML declaration
        self._prolog = b"" if doctype is None else prolog
        self._entities_hold_markup = doctype is not None and doctype.holds_markup
        self._has_one_root = has_one_root
        self._fed = self._parsed = 0
        self._line = 1
        self._parser = ParserCreate("utf-8")
        self._parser.ExternalEntityRefHandler = self._parser.SkippedEntityHandler = self._unloaded
        self._chunk = b""
        # With an extra element around the file, expat takes any number of top elements.
        self.feed(prolog + f"<{_FILE}>".encode(), 1)
        self.names(1)
        self._parser.StartElementHandler, self._parser.EndElementHandler = self._start, self._end
        self._parser.CharacterDataHandler = self._text
        self.feed("".join(f"<{' '.join(tag)}>" for tag in tags).encode(), 1)

    def opening(self) -> bytes:
        """What a record here needs before it: the entities, and the prefixes in force."""
        declarations = {text.partition("=")[0]: text for tag in self.tags for text in tag[1:]}
        return self._prolog + f"<{' '.join([WRAPPER, *declarations.values()])}>".encode()

    def feed(self, markup: bytes, line: int, *, is_last: bool = False) -> None:
        """Raises ArchiveError."""
        self._chunk, self._line = markup, line
        try:
            self._parser.Parse(markup, is_last)
        except ExpatError as error:
            raise self._fault(explained(error.code, markup), self._parser.ErrorByteIndex) from None
        self._fed += len(markup)
        self._parsed = max(self._parsed, self._parser.CurrentByteIndex)
        if self._fed - self._parsed > _LONGEST_TOKEN:
            raise ArchiveError("a tag or comment outside the records is too long, or never ends", line)

    def names(self, line: int) -> list[str]:
        """The open elements. Ask only between tags."""
        # Since 2.6, expat delays a token that arrived in parts until its input has doubled, so add spaces.
        if waiting := self._fed - self._parsed:
            self.feed(b" " * waiting, line)
        return [tag[0] for tag in self.tags]

    def close(self, line: int) -> None:
        try:
            names = self.names(line) if self.tags else []
        except ArchiveError:  # the spaces that it adds may follow a tag that is cut off
            if not (names := [tag[0] for tag in self.tags]):
                raise
        if names and names != [WRAPPER]:
            raise ArchiveError(f"the file ends before </{names[-1]}>", line)
        if not names:
            self._parser.EndElementHandler = None
            self.feed(f"</{_FILE}>".encode(), line, is_last=True)

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        self.roots += not self.tags
        if self.roots > 1 and self._has_one_root:
            choice = "give --select '/*' to send each top element, or '/*/*' their children"
            raise self._fault(f"more follows the root element; {choice}", self._parser.CurrentByteIndex)
        prefixes = [key for key in attributes if key.startswith("xmlns:")]
        self.tags.append([name, *(f'{key}="{attributes[key].translate(_ESCAPES)}"' for key in prefixes)])
        at = self._parser.CurrentByteIndex
        if len(self.tags) > DEEPEST:
            raise self._fault(TOO_DEEP, at)
        if self._entities_hold_markup and (self._parser.GetInputContext() or b"").startswith(b"&"):
            raise self._fault("an entity outside the records holds elements, which we cannot play", at)

    def _end(self, name: str) -> None:
        if not self.tags:
            raise self._fault(f"not valid XML: </{name}> closes nothing", self._parser.CurrentByteIndex)
        self.tags.pop()

    def _text(self, text: str) -> None:
        if not self.tags and text.strip(" \t\r\n\ufeff"):
            raise self._fault("not valid XML: text outside every element", self._parser.CurrentByteIndex)

    def _unloaded(self, *_: Any) -> Any:
        cause = "an entity outside the records is external, and those are never loaded"
        raise self._fault(cause, self._parser.CurrentByteIndex)

    def _fault(self, cause: str, at: int) -> ArchiveError:
        return ArchiveError(cause, self._line + self._chunk.count(b"\n", 0, max(at - self._fed, 0)))
