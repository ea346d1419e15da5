"""Cuts records down to the members that an expression names, since parsing is most of what jq costs."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from msgspec import UNSET, Raw, defstruct, json

_TOKENS = re.compile(
    r"""\.(?P<member>[A-Za-z_]\w*) | (?P<word>[A-Za-z_]\w*) | "(?P<text>[^"\\\x00-\x1f]*)"
    | \d+(?:\.\d+)? | [=!<>]= | [-+*/%<>,:;|?()\[\]{}] | (?P<other>\S)""",
    re.VERBOSE | re.ASCII,
)
_KEYWORDS = {"and", "or", "if", "then", "elif", "else", "end", "true", "false", "null"}


def named_members(expression: str) -> set[str] | None:
    """All that it can see of a record; None unless its form proves that it never sees the whole.

    Nothing accepted here yields the record itself, so a function right after a pipe gets only a part.
    """
    members: set[str] = set()
    brackets, previous, missing_elses = [""], "", 0
    for token in _TOKENS.finditer(expression):
        kind = token.lastgroup
        is_key = kind in ("word", "text") and brackets[-1] == "{" and previous in ("{", ",")
        if kind and (kind == "member" or is_key):
            members.add(token[kind])
        elif kind == "other" or (kind == "word" and previous != "|" and token[0] not in _KEYWORDS):
            return None
        elif token[0] in ("(", "[", "{"):
            brackets.append(token[0])
        elif token[0] in (")", "]", "}"):
            brackets.pop()
        else:
            missing_elses += (token[0] == "if") - (token[0] == "else")
        previous = token[0]
    return None if missing_elses else members  # an `if` without `else` yields its input


def projected(values: list[bytes], members: frozenset[str]) -> list[bytes]:
    """A block that holds anything but objects stays whole."""
    try:
        return list(map(json.Encoder().encode, map(_picker(members), values)))
    except (ValueError, RecursionError):
        return values


@lru_cache(maxsize=64)
def _picker(members: frozenset[str]) -> Callable[[bytes], Any]:
    names = {f"member{at}": member for at, member in enumerate(members)}
    struct = defstruct("Projected", [(name, Raw, UNSET) for name in names], rename=names, gc=False)
    return json.Decoder(struct).decode
