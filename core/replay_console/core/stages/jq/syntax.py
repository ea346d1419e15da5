"""Cuts a jq expression into tokens, and tells which members of a record it reads."""

import re
from typing import Any

from msgspec import json

from replay_console.core.batch.raw_json import needs_escape

NAME, _STRING = r"[A-Za-z_]\w*", r'"(?:[^"\\]|\\.)*"'
PATH = rf"(?=\.)(?:\.{NAME}|\.{_STRING}|\.?\[(?:{_STRING}|-?\d{{1,9}})\])+"
_TOKENS = re.compile(rf"{PATH}|{NAME}|{_STRING}|\d+(?:\.\d+)?(?:[eE][-+]?\d+)?|[=!<>]=|//|\S", re.ASCII)
_STEPS = re.compile(rf"({NAME})|({_STRING}|-?\d+)", re.ASCII)

# Tokens that cannot give the record itself as their result.
_HARMLESS = re.compile(
    r'and|or|if|then|elif|else|end|true|false|null|[\d"].*|[=!<>]=|//|[][(){}+*/%<>,:;|?-]'
)

tokens_of = _TOKENS.findall


def steps_of(path: str) -> list[Any]:
    """The keys and indexes in a path token. Raises ValueError for a string that is not JSON."""
    return [name or json.decode(literal) for name, literal in _STEPS.findall(path)]


def named_members(expression: str) -> tuple[str, ...] | None:
    """The only members of a record that it can read, or None if it may see the whole record.

    No accepted token gives the record itself, so a function right after a pipe gets only a part of it.
    """
    members: list[Any] = []
    brackets, previous, missing_elses = [""], "", 0
    for token in tokens_of(expression):
        if needs_escape(token.replace('"', "")):  # such as "\(.)"
            return None
        is_word = re.fullmatch(NAME, token)
        if re.fullmatch(PATH, token):
            members.append(steps_of(token)[0])
        elif (is_word or token[0] == '"') and brackets[-1] == "{" and previous in ("{", ","):
            members.append(token.strip('"'))
        elif not _HARMLESS.fullmatch(token) and not (is_word and previous == "|"):
            return None
        elif token in ("(", "[", "{"):
            brackets.append(token)
        elif token in (")", "]", "}"):
            brackets.pop()
        else:
            missing_elses += (token == "if") - (token == "else")  # an `if` with no `else` gives its input
        previous = token
    return None if missing_elses or int in map(type, members) else tuple(dict.fromkeys(members))
