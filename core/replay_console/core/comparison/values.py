"""JSON values as a comparison sees them: numbers are exact, and neither spelling nor key order counts."""

from collections.abc import Iterator, Sequence
from decimal import MAX_EMAX, MAX_PREC, MIN_EMIN, Context, Decimal
from itertools import zip_longest
from typing import Any

from msgspec import json

FieldPath = tuple[str, ...]

ABSENT = object()  # in place of a field that a message lacks, or of a message that is not JSON

_EXACT = Context(prec=MAX_PREC, Emax=MAX_EMAX, Emin=MIN_EMIN)
_MOST_DIGITS = 4000  # Python refuses to print an integer that is much longer


def _exact_number(text: str) -> int | Decimal:
    number = _EXACT.normalize(Decimal(text))
    is_whole = number == number.to_integral_value() and number.adjusted() < _MOST_DIGITS
    return int(number) if is_whole else number


_decode = json.Decoder(float_hook=_exact_number).decode
spell = json.Encoder(order="sorted", decimal_format="number").encode  # equal values are spelled alike


def value_of(document: bytes) -> Any:
    try:
        return _decode(document)
    except (ValueError, ArithmeticError, RecursionError):
        return ABSENT


def remove(value: Any, path: Sequence[str]) -> None:
    """Take a field out, in place. `*` is any key or index, and a key may hold dots."""
    if isinstance(value, dict):
        steps = [(key, path[1:]) for key in value] if path[0] == "*" else _keys_along(value, path)
        for key, rest in steps:
            if rest:
                remove(value[key], rest)
            else:
                del value[key]
    elif isinstance(value, list) and list(path) == ["*"]:
        value.clear()
    elif isinstance(value, list):
        for index in (index for index in range(len(value)) if path[0] in ("*", str(index))):
            if path[1:]:
                remove(value[index], path[1:])
            else:
                value[index] = None  # the elements after it keep their indexes


def _keys_along(members: dict[str, Any], path: Sequence[str]) -> list[tuple[str, Sequence[str]]]:
    """The keys that the path may start with, each with the rest of the path."""
    splits = ((".".join(path[:length]), path[length:]) for length in range(1, len(path) + 1))
    if found := [(key, rest) for key, rest in splits if key in members]:
        return found
    in_another_case = [(key, path[1:]) for key in members if key.casefold() == path[0].casefold()]
    return in_another_case if len(in_another_case) == 1 else []


def differences(expected: Any, actual: Any) -> Iterator[tuple[FieldPath, Any, Any]]:
    """Each innermost field that differs, with its two values."""
    pending: list[tuple[FieldPath, Any, Any]] = [((), expected, actual)]
    while pending:
        path, one, other = pending.pop()
        if isinstance(one, dict) and isinstance(other, dict):
            inner = [(key, one.get(key, ABSENT), other.get(key, ABSENT)) for key in one | other]
        elif isinstance(one, list) and isinstance(other, list):
            inner = [(str(at), *pair) for at, pair in enumerate(zip_longest(one, other, fillvalue=ABSENT))]
        else:
            if type(one) is not type(other) or one != other:  # Python alone would take true for 1
                yield path, one, other
            continue
        pending += (((*path, step), left, right) for step, left, right in reversed(inner))
