"""Counts the fields of JSON records, and finds the arrays in them that may hold the real records."""

import re
from collections import Counter
from contextlib import suppress
from typing import Any

from replay_console.core.system.json_values import dump_json, load_json

_MOST_FIELDS = 500
_MOST_EXAMPLES = 20
_DEEPEST = 8
_TYPES = {dict: "object", list: "array", str: "string", int: "integer", float: "number", bool: "boolean"}


class FieldCounts:
    def __init__(self) -> None:
        self.records = 0
        self.types: dict[str, Counter[str]] = {}
        self.examples: dict[str, list[str]] = {}
        self.selectors: Counter[str] = Counter()  # how many objects each would select

    def add(self, payload: bytes) -> None:
        with suppress(ValueError):
            record = load_json(payload)
            self.records += 1
            if isinstance(record, list):
                record = {str(index): cell for index, cell in enumerate(record[:_MOST_FIELDS])}
            if isinstance(record, dict):
                self._add_members(record, "", "$", _DEEPEST)

    def _add_members(self, members: dict[str, Any], prefix: str, selector: str, depth: int) -> None:
        for key, value in members.items():
            path = prefix + key.encode(errors="replace").decode()
            if path not in self.types:
                if len(self.types) >= _MOST_FIELDS:
                    continue
                self.types[path], self.examples[path] = Counter(), []
            self.types[path][_TYPES.get(type(value), "null")] += 1
            if isinstance(value, dict) and depth:
                self._add_members(value, f"{path}.", selector + _step(key), depth - 1)
            elif isinstance(value, list) and value and isinstance(value[0], dict):
                self.selectors[f"{selector}{_step(key)}[*]"] += len(value)
            elif type(value) in (str, int, float) and value and len(self.examples[path]) < _MOST_EXAMPLES:
                self.examples[path].append(str(value)[:200])


def selectors_in_head(head: bytes) -> list[str]:
    """For a document too large to be one record: the arrays of objects that open in its first bytes."""
    found = []
    steps: list[str] = []  # for each open bracket, the path step to its current member
    previous = ""
    for token in re.findall(r'"(?:[^"\\]|\\.)*"|[][{}:]', head.decode(errors="replace")):
        if token == "{" and previous == "[" and steps.count("[*]") == 1:
            found.append("$" + "".join(steps))
        if token in ("{", "["):
            steps.append("[*]" if token == "[" else "")
        elif token in ("}", "]"):
            del steps[-1:]
        elif token == ":" and steps:
            steps[-1] = _step(previous[1:-1]) if "\\" not in previous else f"[{previous}]"
        previous = token
    return found[::-1]


def _step(key: str) -> str:
    return f".{key}" if re.fullmatch(r"[A-Za-z_]\w*", key, re.ASCII) else f"[{dump_json(key).decode()}]"
