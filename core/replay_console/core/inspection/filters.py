"""Writes the `--where` that keeps what a search found, or the records with a field's value."""

import re
from collections.abc import Sequence
from functools import reduce

from msgspec import json

from replay_console.core.inspection.query import Query
from replay_console.core.stages.jq.syntax import NAME

_ASCII_CLASSES = {r"\d": "0-9", r"\w": "0-9A-Za-z_", r"\s": r"\t\n\f\r "}
_REGEX_TOKENS = re.compile(
    r"\\Q.*?(?:\\E|$)|\\[pP]\w|\\.|\(\?P<|\[\^?\]?(?:\[:.*?:\]|\\.|[^]])*\]", re.DOTALL
)


def where_for_query(query: Query) -> str:
    conditions = []
    if query.text is not None and not query.ignore_case:
        conditions.append(f"$text | contains({_string(query.text)})")
    elif query.text is not None:
        conditions.append(_test(re.sub(r"[][\\^$.|?*+(){}]", r"\\\g<0>", query.text), ignore_case=True))
    if query.regex is not None:
        conditions.append(_test(_in_jq_syntax(query.regex), query.ignore_case))
    if query.where is not None:
        conditions.append(query.where)
    return reduce(both_wheres, conditions)


def where_for_value(path: Sequence[str | int], json_text: bytes) -> str:
    """`path` holds the keys and indexes that lead to the value."""
    steps = "".join(
        f".{step}" if re.fullmatch(NAME, str(step), re.ASCII) else f"[{json.encode(step).decode()}]"
        for step in path
    )
    return f".{steps.removeprefix('.')} == {json.format(json_text, indent=-1).decode()}"


def field_name(path: Sequence[str | int]) -> str:
    """The field as options and templates name it."""
    return ".".join(map(str, path))


def both_wheres(old: str | None, new: str) -> str:
    return f"{_bracketed(old)} and {_bracketed(new)}" if old and old.strip() else new


def _bracketed(expression: str) -> str:
    return f"({expression}\n)" if "#" in expression else f"({expression})"  # a comment ends with its line


def _string(text: str) -> str:
    return json.encode(text).decode()


def _test(regex: str, ignore_case: bool) -> str:
    flags = '; "i"' if ignore_case else ""
    return f"$text | test({_string(regex)}{flags})"


def _in_jq_syntax(regex: str) -> str:
    r"""RE2 and jq differ in two spellings, and RE2's \d, \w and \s take only ASCII."""

    def respelled(match: re.Match[str]) -> str:
        token = match[0]
        if token.startswith("["):
            return re.sub(r"\\.", lambda inner: _ASCII_CLASSES.get(inner[0], inner[0]), token)
        if token.lower() in _ASCII_CLASSES:
            return f"[{'^' * token.isupper()}{_ASCII_CLASSES[token.lower()]}]"
        return "(?<" if token == "(?P<" else re.sub(r"^(\\[pP])(\w)", r"\1{\2}", token)

    return _REGEX_TOKENS.sub(respelled, regex)
