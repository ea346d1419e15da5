"""Translates everyday jq into a Python function. The expression is known to be valid jq.

The translation is Python source. Of the user's text, only strings and integers enter it, through `repr`.
"""

import operator
import re
from collections import deque
from collections.abc import Callable
from decimal import Decimal
from functools import partial
from itertools import count
from typing import Any, TypeVar

from msgspec import json

from replay_console.core.stages.jq import operations
from replay_console.core.stages.jq.syntax import NAME, PATH, steps_of, tokens_of

NOTHING = object()
"""The result where a `select` turns the input away."""

_Item = TypeVar("_Item")

_literal = json.Decoder(float_hook=operations.read_decimal).decode
_NAMESPACE = vars(operations) | {"operator": operator, "Decimal": Decimal, "NOTHING": NOTHING}

_LEVELS = ["|", ",", "//", "=", "or", "and", "== != < <= > >=", "+ -", "* / %"]  # loosest first
_BINDING = {sign: level for level, signs in enumerate(_LEVELS) for sign in signs.split()}
_COMPARISONS = {"==": "eq", "!=": "ne", "<": "lt", "<=": "le", ">": "gt", ">=": "ge"}
_ARITHMETIC = {
    "+": "plus({}, {})",
    "-": "calculate(operator.sub, {}, {})",
    "*": "calculate(operator.mul, {}, {})",
    "/": "calculate(operator.truediv, {}, {})",
    "%": "calculate(remainder, {}, {})",
}
_FUNCTIONS = {
    "not": "(not is_true({}))",
    "length": "length({})",
    "ascii_upcase": "{}.encode().upper().decode()",
    "ascii_downcase": "{}.encode().lower().decode()",
}
_TESTS = {
    "has": "has({}, {})",
    "startswith": "str.startswith({}, {})",
    "endswith": "str.endswith({}, {})",
    "contains": "str.__contains__({}, {})",
}


def translated(
    where: str | None, map: str | None, members: tuple[str, ...] | None = None
) -> Callable[[Any], Any] | None:
    """A function from a record to NOTHING, to its one mapped value, or to True; None outside the subset.

    With `members`, the record is what `fields.picker` decodes. The function may raise one of UNSURE.
    """
    try:
        source = "True" if map is None else _Translator(map, members).pipeline("record")
        if where is not None:
            kept = _Translator(where, members).pipeline("record")
            source = f"NOTHING if (kept := {kept}) is False or kept is None or kept is NOTHING else {source}"
        function: Callable[[Any], Any] = eval(f"lambda record: {source}", _NAMESPACE)
    except (*operations.UNSURE, SyntaxError, MemoryError):  # the last two mean "nested too deeply"
        return None
    return function


class _Translator:
    """Each method takes the variable that holds `.`, and gives source. An unknown token is a ValueError."""

    def __init__(self, expression: str, members: tuple[str, ...] | None) -> None:
        self._tokens: deque[str] = deque([*tokens_of(expression), ""])
        self._members = members
        self._variables = (f"value{number}" for number in count())

    def pipeline(self, dot: str) -> str:
        """Only here may a stage be a `select`, so that every inner expression has exactly one result."""
        if self._accept("select"):
            condition = f"is_true({self._argument(dot)})"
            source = f"({self.pipeline(dot) if self._accept('|') else dot} if {condition} else NOTHING)"
        else:
            source = self._tighter_than("|", dot)
            if self._accept("|"):
                source = self._piped(source, self.pipeline)
        if self._tokens[0]:
            raise ValueError("more follows")
        return source

    def _piped(self, left: str, right: Callable[[str], str]) -> str:
        dot = next(self._variables)
        return f"({dot} := {left}, {right(dot)})[1]"

    def _expression(self, dot: str, loosest: int = 0) -> str:
        if loosest <= _BINDING["="] and self._tokens[0] and self._tokens[1] == "=":
            keys = self._keys()
            self._expect("=")
            left = f"assigned({keys!r}, {dot}, {self._tighter_than('=', dot)})"
        else:
            left = self._term(dot)
        while _BINDING.get(sign := self._tokens[0], -1) >= loosest and sign not in (",", "="):
            self._expect(sign)
            right = partial(self._tighter_than, sign)
            left = self._piped(left, right) if sign == "|" else self._joined(left, sign, right(dot))
        return left

    def _tighter_than(self, sign: str, dot: str) -> str:
        return self._expression(dot, _BINDING[sign] + 1)

    def _joined(self, left: str, sign: str, right: str) -> str:
        if sign == "*" and (left[0] in "'\"" or right[0] in "'\""):
            raise ValueError("a repeated text may be large, and only the library's results stream")
        if sign in _ARITHMETIC:
            return _ARITHMETIC[sign].format(left, right)
        if sign in ("and", "or"):
            return f"(is_true({left}) {sign} is_true({right}))"
        value = next(self._variables)
        if sign == "//":
            return f"({value} if is_true({value} := {left}) else {right})"
        general = f"compare(operator.{_COMPARISONS[sign]}, {{}}, {{}})".format
        # Most filters compare a field with a string or a small integer. There, Python agrees with jq.
        if sign in ("==", "!=") and right[0] in "'\"":
            return f"({left} {sign} {right})"
        if re.fullmatch(r"\d{1,15}", right):
            is_exact = f"type({value} := {left}) is int or type({value}) is Decimal"
            return f"({value} {sign} {right} if {is_exact} else {general(value, right)})"
        return general(left, right)

    def _term(self, dot: str) -> str:
        if self._tokens[0] == "(":
            return self._argument(dot)
        match token := self._tokens.popleft():
            case "[":
                return f"[{', '.join(self._listed(partial(self._tighter_than, ',', dot), ']'))}]"
            case "{":
                return f"{{{', '.join(self._listed(partial(self._entry, dot), '}'))}}}"
            case "if":
                return self._conditional(dot)
            case "del":
                self._expect("(")
                return f"deleted({sorted(self._listed(self._keys, ')'), key=len, reverse=True)!r}, {dot})"
            case _ if token in _TESTS:
                return _TESTS[token].format(dot, self._argument(dot))
            case _ if token in _FUNCTIONS:
                return _FUNCTIONS[token].format(dot)
            case _ if token.startswith("."):
                return self._path(steps_of(token), dot)
        constant = _literal(token + self._tokens.popleft() if token == "-" else token)
        if token == "-" and not constant:
            raise ValueError("a negative zero")
        return repr(constant)

    def _path(self, steps: list[Any], dot: str) -> str:
        if dot == "record" and self._members is not None:
            dot, steps = f"record.key{self._members.index(steps[0])}", steps[1:]
        elif len(steps) == 1 and isinstance(steps[0], str):
            return f"(None if {dot} is None else {dot}.get({steps[0]!r}))"
        return f"value_at({tuple(steps)!r}, {dot})" if steps else dot

    def _argument(self, dot: str) -> str:
        self._expect("(")
        inner = self._expression(dot)
        self._expect(")")
        return inner

    def _conditional(self, dot: str) -> str:
        condition = f"is_true({self._expression(dot)})"
        self._expect("then")
        then = self._expression(dot)
        if self._accept("elif"):
            otherwise = self._conditional(dot)
        else:
            otherwise = self._expression(dot) if self._accept("else") else dot
            self._expect("end")
        return f"({then} if {condition} else {otherwise})"

    def _entry(self, dot: str) -> str:
        token = self._tokens.popleft()
        key = token if re.fullmatch(NAME, token) else json.decode(token, type=str)
        return f"{key!r}: {self._expression(dot) if self._accept(':') else self._path([key], dot)}"

    def _keys(self) -> tuple[str, ...]:
        token = self._tokens.popleft()
        keys = tuple(steps_of(token))
        if not re.fullmatch(PATH, token) or int in map(type, keys):
            raise ValueError("not a path of keys")
        return keys

    def _listed(self, item: Callable[[], _Item], closing: str) -> list[_Item]:
        items: list[_Item] = []
        while not self._accept(closing):
            if items:
                self._expect(",")
            items.append(item())
        return items

    def _accept(self, token: str) -> bool:
        if is_next := self._tokens[0] == token:
            self._tokens.popleft()
        return is_next

    def _expect(self, token: str) -> None:
        if not self._accept(token):
            raise ValueError(f"expected {token}")
