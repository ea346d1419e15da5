"""The commonest map, `{id, name: .user}`, only selects members, and is done without jq."""

import re
from functools import lru_cache
from operator import attrgetter
from typing import Any

from msgspec import Raw, defstruct, json

_ENTRY = re.compile(r"\s*([A-Za-z_]\w*)\s*(?::\s*\.([A-Za-z_]\w*)\s*)?", re.ASCII)

Selection = tuple[tuple[str, str], ...]  # each key, and the member that fills it


def selection_of(expression: str) -> Selection | None:
    braced = re.fullmatch(r"\s*\{(.*)\}\s*", expression, re.DOTALL)
    entries = [_ENTRY.fullmatch(entry) for entry in braced[1].split(",")] if braced else [None]
    members = {entry[1]: entry[2] or entry[1] for entry in entries if entry}
    return tuple(members.items()) if all(entries) else None


def selected(values: list[bytes], selection: Selection) -> list[bytes] | None:
    """None for a block that holds anything but objects."""
    decode, members = _picker(selection)
    pattern = ("{" + ",".join(f'"{key}":%b' for key, _ in selection) + "}").encode()
    try:
        texts = list(map(pattern.__mod__, map(members, map(decode, values))))
        joined = b"".join(texts)
        is_compact = len(joined.translate(None, b" \t\r\n")) == len(joined)
        return texts if is_compact else [json.format(text, indent=-1) for text in texts]
    except (ValueError, RecursionError):
        return None


@lru_cache(maxsize=64)
def _picker(selection: Selection) -> tuple[Any, Any]:
    names = {f"member_{member}": member for _, member in selection}
    struct = defstruct("Selected", [(name, Raw, Raw(b"null")) for name in names], rename=names, gc=False)
    return json.Decoder(struct).decode, attrgetter(*(f"member_{member}" for _, member in selection))
