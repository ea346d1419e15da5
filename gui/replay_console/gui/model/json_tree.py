"""A JSON text as a tree that is read one level at a time, so that a large record opens quickly.

Values stay the text that they were, so no number is rounded.
"""

import re
from functools import cache
from itertools import islice
from typing import Any, NamedTuple

import msgspec
from msgspec import Raw

MOST_CHILDREN = 300
SHOWN_LETTERS = 300
FieldPath = tuple[str | int, ...]


class Node(NamedTuple):
    path: FieldPath
    text: Raw

    @property
    def kind(self) -> str:
        """object, array, string, number, or literal for true, false and null."""
        first = bytes(memoryview(self.text)[:1])
        return {b"{": "object", b"[": "array", b'"': "string"}.get(first) or (
            "literal" if first.isalpha() else "number"
        )

    @property
    def summary(self) -> str:
        text = bytes(memoryview(self.text)[:SHOWN_LETTERS]).decode(errors="replace")
        return text if self.kind == "string" else " ".join(text.split())

    @property
    def value(self) -> str:
        """What a user would paste: a string without its quotes, and anything else as JSON."""
        try:
            return msgspec.json.decode(self.text, type=str)
        except (msgspec.DecodeError, UnicodeDecodeError):
            return bytes(self.text).decode(errors="replace")

    @property
    def is_numeric(self) -> bool:
        """A number, or a string that spells one, as a table's cells do."""
        return bool(re.fullmatch(r'"?[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?"?', self.summary))

    def children(self) -> tuple[list["Node"], bool]:
        """The first of them, and whether there are more."""
        pairs: Any = ()
        try:
            if self.kind == "object":
                pairs = msgspec.json.decode(self.text, type=dict[str, Raw]).items()
            elif self.kind == "array":
                items = msgspec.structs.astuple(msgspec.json.decode(self.text, type=_first_items()))
                pairs = enumerate(item for item in items if len(item))
        except (msgspec.DecodeError, UnicodeDecodeError):  # a key that is not valid text
            return [], True
        nodes = [Node((*self.path, key), text) for key, text in islice(pairs, MOST_CHILDREN + 1)]
        return nodes[:MOST_CHILDREN], len(nodes) > MOST_CHILDREN

    def equals(self, other: "Node | None") -> bool:
        """Whether they differ in nothing but white space."""
        return other is not None and (self.text == other.text or _compact(self.text) == _compact(other.text))


def root_of(text: bytes | None) -> Node | None:
    """None unless the text is a JSON object or array."""
    try:
        root = Node((), msgspec.json.decode(text or b"", type=Raw))
    except (msgspec.DecodeError, RecursionError):
        return None
    return root if root.kind in ("object", "array") else None


def _compact(text: Raw) -> bytes:
    return msgspec.json.format(text, indent=-1)


@cache
def _first_items() -> Any:
    """A type that decodes the start of an array and skips the rest, which may be millions of items."""
    fields = [(f"item{number}", Raw, Raw()) for number in range(MOST_CHILDREN + 1)]
    return msgspec.defstruct("FirstItems", fields, array_like=True)
