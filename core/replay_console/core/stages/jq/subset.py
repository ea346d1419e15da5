"""Translates everyday jq into Python closures. The expression is known to be valid jq."""

import operator
import re
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from msgspec import json

from replay_console.core.stages.jq import operations
from replay_console.core.stages.jq.operations import UNSURE, Binary, calculate, compare, is_true

Filter = Callable[[Any], Any]
"""From an input to its one result."""

NOTHING = object()
"""The result where a `select` turns the input away."""

_Item = TypeVar("_Item")

_NAME, _STRING = r"[A-Za-z_]\w*", r'"(?:[^"\\]|\\.)*"'
_PATH = rf"(?=\.)(?:\.{_NAME}|\.{_STRING}|\.?\[(?:{_STRING}|-?\d{{1,9}})\])+"
_TOKENS = re.compile(rf"{_PATH}|{_NAME}|{_STRING}|\d+(?:\.\d+)?(?:[eE][-+]?\d+)?|[=!<>]=|//|\S", re.ASCII)
_STEPS = re.compile(rf"({_NAME})|({_STRING}|-?\d+)", re.ASCII)
_literal = json.Decoder(float_hook=operations.read_decimal).decode

_LEVELS = ["|", ",", "//", "=", "or", "and", "== != < <= > >=", "+ -", "* / %"]  # loosest first
_BINDING = {sign: level for level, signs in enumerate(_LEVELS) for sign in signs.split()}
_OPERATORS: dict[str, tuple[Callable[[Binary, Any, Any], Any], Binary]] = {
    "==": (compare, operator.eq),
    "!=": (compare, operator.ne),
    "<": (compare, operator.lt),
    "<=": (compare, operator.le),
    ">": (compare, operator.gt),
    ">=": (compare, operator.ge),
    "-": (calculate, operator.sub),
    "*": (calculate, operator.mul),
    "/": (calculate, operator.truediv),
    "%": (calculate, operations.remainder),
}
_FUNCTIONS: dict[str, Filter] = {
    "not": lambda value: not is_true(value),
    "length": operations.length,
    "ascii_upcase": lambda text: text.encode().upper().decode(),
    "ascii_downcase": lambda text: text.encode().lower().decode(),
}
_TESTS: dict[str, Binary] = {
    "has": operations.has,
    "startswith": str.startswith,
    "endswith": str.endswith,
    "contains": str.__contains__,
}


def translated(expression: str) -> Filter | None:
    """None for an expression outside the subset."""
    try:
        return _Parser(expression).pipeline()
    except UNSURE:
        return None


class _Parser:
    """Raises ValueError at the first token that it does not know."""

    def __init__(self, expression: str) -> None:
        self._tokens: deque[str] = deque([*_TOKENS.findall(expression), ""])

    def pipeline(self) -> Filter:
        """Only here may a stage be a `select`, so that every inner filter has exactly one result."""
        selects = self._accept("select")
        stage = self._argument() if selects else self._tighter_than("|")
        if self._accept("|"):
            rest = self.pipeline()
        else:
            self._expect("")
            rest = _identity
        if selects:
            return lambda value: rest(value) if is_true(stage(value)) else NOTHING
        return stage if rest is _identity else _joined("|", stage, rest)

    def _expression(self, loosest: int = 0) -> Filter:
        is_assignment = loosest <= _BINDING["="] and self._tokens[0] and self._tokens[1] == "="
        left = self._assignment() if is_assignment else self._term()
        while _BINDING.get(sign := self._tokens[0], -1) >= loosest and sign not in (",", "="):
            self._expect(sign)
            left = _joined(sign, left, self._tighter_than(sign))
        return left

    def _tighter_than(self, sign: str) -> Filter:
        return self._expression(_BINDING[sign] + 1)

    def _assignment(self) -> Filter:
        keys = self._keys()
        self._expect("=")
        new = self._tighter_than("=")
        return lambda value: operations.assigned(keys, value, new(value))

    def _term(self) -> Filter:
        if self._tokens[0] == "(":
            return self._argument()
        match token := self._tokens.popleft():
            case "[":
                items = self._listed(partial(self._tighter_than, ","), "]")
                return lambda value: [item(value) for item in items]
            case "{":
                return partial(_object, self._listed(self._entry, "}"))
            case "if":
                return self._conditional()
            case "del":
                self._expect("(")
                paths = sorted(self._listed(self._keys, ")"), key=len, reverse=True)
                return partial(operations.deleted, paths)
            case _ if token in _TESTS:
                test, argument = _TESTS[token], self._argument()
                return lambda value: test(value, argument(value))
            case _ if token in _FUNCTIONS:
                return _FUNCTIONS[token]
            case _ if token.startswith("."):
                return _path(_steps(token))
        constant = _literal(token + self._tokens.popleft() if token == "-" else token)
        if token == "-" and not constant:
            raise ValueError("a negative zero")
        return lambda _: constant

    def _argument(self) -> Filter:
        self._expect("(")
        inner = self._expression()
        self._expect(")")
        return inner

    def _conditional(self) -> Filter:
        condition = self._expression()
        self._expect("then")
        then = self._expression()
        if self._accept("elif"):
            otherwise = self._conditional()
        else:
            otherwise = self._expression() if self._accept("else") else _identity
            self._expect("end")
        return lambda value: then(value) if is_true(condition(value)) else otherwise(value)

    def _entry(self) -> tuple[str, Filter]:
        token = self._tokens.popleft()
        key = token if re.fullmatch(_NAME, token) else json.decode(token, type=str)
        return key, self._expression() if self._accept(":") else _path([key])

    def _keys(self) -> list[str]:
        token = self._tokens.popleft()
        keys = _steps(token)
        if not re.fullmatch(_PATH, token) or int in map(type, keys):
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


def _joined(sign: str, left: Filter, right: Filter) -> Filter:
    match sign:
        case "|":
            return lambda value: right(left(value))
        case "//":
            return lambda value: first if is_true(first := left(value)) else right(value)
        case "or":
            return lambda value: is_true(left(value)) or is_true(right(value))
        case "and":
            return lambda value: is_true(left(value)) and is_true(right(value))
        case "+":
            return lambda value: operations.plus(left(value), right(value))
    apply, operate = _OPERATORS[sign]
    return lambda value: apply(operate, left(value), right(value))


def _steps(path: str) -> list[Any]:
    return [name or _literal(literal) for name, literal in _STEPS.findall(path)]


def _path(steps: list[Any]) -> Filter:
    match steps:
        case [str(key)]:
            return lambda value: None if value is None else value.get(key)
    return partial(operations.value_at, steps)


def _object(entries: list[tuple[str, Filter]], value: Any) -> dict[str, Any]:
    return {key: member(value) for key, member in entries}


def _identity(value: Any) -> Any:
    return value
