"""jq's operations on Python values. Each gives exactly what jq would, or raises one of UNSURE.
The record then goes to the jq library.

A number as written is an int or a Decimal, which prints as jq prints it. A computed one is an int or a float.
"""

import math
from collections.abc import Callable, Sequence
from decimal import Clamped, Context, Decimal, Rounded, Subnormal
from operator import add, concat
from typing import Any

UNSURE = (ArithmeticError, AttributeError, RecursionError, TypeError, ValueError)

Binary = Callable[[Any, Any], Any]

# Past these limits, jq and Python reach different doubles.
read_decimal = Context(prec=17, Emin=-300, Emax=300, traps=[Clamped, Rounded, Subnormal]).create_decimal
_LARGEST_EXACT = 2.0**53
_SMALLEST_WITHOUT_EXPONENT = 1e-4

_NUMBERS = {int, Decimal, float}
_SCALARS = {bool, str, *_NUMBERS}
_RANKS = {type(None): 0, bool: 1, int: 2, Decimal: 2, float: 2, str: 3, list: 4, dict: 5}


def is_true(value: Any) -> bool:
    return value is not False and value is not None


def compare(holds: Binary, left: Any, right: Any) -> Any:
    kind, other = type(left), type(right)
    if kind is other and kind in _SCALARS:
        return holds(left, right)
    if kind in _NUMBERS and other in _NUMBERS:
        first, second = _double(left), _double(right)
        if first == second and left != right:
            raise ValueError("equal only as doubles")
        return holds(first, second)
    if kind is not other:
        return holds(_RANKS[kind], _RANKS[other])
    if left and right:
        raise ValueError("two arrays or objects with contents")
    return holds(bool(left), bool(right))


def calculate(operate: Binary, left: Any, right: Any) -> int | float:
    result: float = operate(_double(left), _double(right))
    if _SMALLEST_WITHOUT_EXPONENT <= abs(result) < _LARGEST_EXACT:
        return int(result) if result.is_integer() else result
    if result == 0 and math.copysign(1, result) > 0:
        return 0
    raise ValueError("jq spells this number its own way")


def _double(number: Any) -> float:
    if type(number) in _NUMBERS and -_LARGEST_EXACT < (double := float(number)) < _LARGEST_EXACT:
        return double
    raise ValueError("not a number that a double holds")


def remainder(left: float, right: float) -> float:
    return float(int(math.fmod(int(left), int(right))))


def plus(left: Any, right: Any) -> Any:
    if left is None or right is None:
        return right if left is None else left
    if type(left) in _NUMBERS:
        return calculate(add, left, right)
    return left | right if type(left) is dict else concat(left, right)


def length(value: Any) -> int:
    return 0 if value is None else len(value)


def has(value: Any, key: Any) -> bool:
    if type(key) is not str:
        raise TypeError("not a key")
    return dict.__contains__(value, key)


def value_at(steps: Sequence[str | int], value: Any) -> Any:
    for step in steps:
        if value is None:
            break
        if isinstance(step, str):
            value = value.get(step)
        else:
            value = value[step] if -list.__len__(value) <= step < len(value) else None
    return value


def assigned(keys: Sequence[str], value: Any, new: Any) -> Any:
    if not keys:
        return new
    members = {} if value is None else value
    return members | {keys[0]: assigned(keys[1:], members.get(keys[0]), new)}


def deleted(paths: Sequence[Sequence[str]], value: Any) -> Any:
    """Longer paths come first, since jq checks them even where a shorter one deletes their parent."""
    for keys in paths:
        value = _without(keys, value)
    return value


def _without(keys: Sequence[str], value: Any) -> Any:
    if value is None or not has(value, keys[0]):
        return value
    if len(keys) > 1:
        return value | {keys[0]: _without(keys[1:], value[keys[0]])}
    value = value.copy()
    del value[keys[0]]
    return value
