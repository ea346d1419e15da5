"""Parses the markup around the records, to check it and to know which elements are open."""

from pyexpat import ExpatError, ParserCreate, errors
from typing import Any

from replay_console.core.errors import ArchiveError
from replay_console.core.readers.xml.prolog import Doctype, explained

DEEPEST = 512
TOO_DEEP = f"elements are nested over {DEEPEST} deep"

# Records are parsed as the children of this element. A dead letter begins with it, and never closes it.
WRAPPER = "replay-console-records"

_LONGEST_TOKEN = 16 * 1024 * 1024
_ESCAPES = str.maketrans({character: f"&#{ord(character)};" for character in '&<"\t\r\n'})
_UNFINISHED = {
    errors.codes[message]
    for message in (
        errors.XML_ERROR_NO_ELEMENTS,
        errors.XML_ERROR_UNCLOSED_TOKEN,
        errors.XML_ERROR_PARTIAL_CHAR,
        errors.XML_ERROR_UNCLOSED_CDATA_SECTION,
    )
}


class OuterMarkup:
    def __init__(self, prolog: bytes, doctype: Doctype | None, tags: list[list[str]]) -> None:
        """`tags` are the open elements, as `self.tags` had them."""
        self.tags: list[list[str]] = []  # for each: its name, and its namespace declarations
        self.has_root = False
        self._prolog = b"" if doctype is None else prolog
        self._entities_hold_markup = doctype is not None and doctype.holds_markup
        self._fed = self._parsed = 0
        self._line = 1
        self._parser = ParserCreate("utf-8")
        self._parser.StartElementHandler = self._start
        self._parser.EndElementHandler = lambda _: self.tags.pop()
        self._parser.ExternalEntityRefHandler = self._parser.SkippedEntityHandler = self._unloaded
        self._chunk = b""
        self.feed(prolog + "".join(f"<{' '.join(tag)}>" for tag in tags).encode(), 1)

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
            raise self._fault(self._cause(error.code), self._parser.ErrorByteIndex) from None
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
        is_dead_letter = [tag[0] for tag in self.tags] == [WRAPPER]
        if self.has_root and not is_dead_letter:
            self.feed(b"", line, is_last=True)

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        self.has_root = True
        prefixes = [key for key in attributes if key.startswith("xmlns:")]
        self.tags.append([name, *(f'{key}="{attributes[key].translate(_ESCAPES)}"' for key in prefixes)])
        at = self._parser.CurrentByteIndex
        if len(self.tags) > DEEPEST:
            raise self._fault(TOO_DEEP, at)
        if self._entities_hold_markup and (self._parser.GetInputContext() or b"").startswith(b"&"):
            raise self._fault("an entity outside the records holds elements, which we cannot play", at)

    def _unloaded(self, *_: Any) -> Any:
        cause = "an entity outside the records is external, and those are never loaded"
        raise self._fault(cause, self._parser.CurrentByteIndex)

    def _cause(self, code: int) -> str:
        if code in _UNFINISHED and self.tags:
            return f"the file ends before </{self.tags[-1][0]}>"
        if code == errors.codes[errors.XML_ERROR_JUNK_AFTER_DOC_ELEMENT]:
            return "more follows the root element; if the top elements are the records, give --select '/*'"
        return explained(code, self._chunk)

    def _fault(self, cause: str, at: int) -> ArchiveError:
        return ArchiveError(cause, self._line + self._chunk.count(b"\n", 0, max(at - self._fed, 0)))
