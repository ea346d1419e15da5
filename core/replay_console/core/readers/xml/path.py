"""Says which elements are records."""

import re
from collections.abc import Iterable

from replay_console.core.errors import JobError

_ANY_NAME = rb"[^\s/<>!?][^\s/<>]*+"

_STEP = re.compile(r"(?:[\w.*-]+:)?(\*|[^\W\d][\w.-]*)")


class ElementPath:
    """A name, or names with slashes, at any depth unless it starts with one slash. Prefixes do not count."""

    def __init__(self, select: str | None) -> None:
        """Raises JobError."""
        text = re.sub(r"^\./", "/*/", re.sub(r"\{[^}]*\}", "", (select or "/*/*").strip())).removesuffix("/")
        steps = (text if text.startswith("/") else f"//{text}")[1:].split("/")
        pattern, name = "", ""
        for step in steps:
            if match := _STEP.fullmatch(step):
                name = match[1]
                pattern += "/[^/]+" if name == "*" else f"/{re.escape(name)}"
            elif step or not steps[-1]:
                raise JobError(
                    f"in XML, --select takes an element's name or path, such as item or /feed/item, "
                    f"not {select!r}; to keep only some records, add --where",
                    "select",
                )
            else:
                pattern += "(?:/.+)?"
        self._pattern = re.compile(pattern)
        # What a record's start tag may be called.
        self.names = _ANY_NAME if name == "*" else rb"(?:[^\s/<>:!?]++:)?%b" % re.escape(name.encode())

    def selects(self, names: Iterable[str]) -> bool:
        """`names` go from the root down."""
        return bool(self._pattern.fullmatch("".join(f"/{name.rpartition(':')[2]}" for name in names)))
