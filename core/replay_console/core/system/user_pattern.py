"""A regular expression that a user gave, run so that a stop can always end it."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from typing import Any, TypeVar

from replay_console.core.errors import JobError

T = TypeVar("T")

_MOST_STEPS = 4_000_000  # for one text: some milliseconds
_REPEATED_GROUP = re.compile(r"\)[*+{]")
_OPEN_REPEAT = re.compile(r"[*+]|,\d*\}|\\\d|\(\?P=")
_CHOICE = re.compile(r"\||(?<![(*+])\?|\\[(*+]\?")


class UserPattern:
    def __init__(self, pattern: str, field: str) -> None:
        """Raises JobError."""
        self._flag = "--" + field.replace("_", "-")
        try:
            self.compiled = re.compile(pattern)
        except (re.error, RecursionError, OverflowError) as error:
            raise JobError(f"{self._flag} is not a regular expression: {error}", field) from None
        self._longest_safe = _longest_safe_text(self.compiled)

    def run(self, function: Callable[..., T], texts: Sequence[Any], *arguments: object) -> T:
        """`function(compiled, texts, *arguments)`, in a helper process if it might take long.

        It should loop over the texts in Python, since other threads get no turn inside a `map`.
        """
        if max(map(len, texts), default=0) <= self._longest_safe:
            return function(self.compiled, texts, *arguments)
        from replay_console.core.system.interruptible import Call

        with closing(Call(self._flag, _once, function, self.compiled, list(texts), *arguments)) as call:
            results: list[T] = list(call)
        return results[0]


def _once(function: Callable[..., T], *arguments: object) -> Iterator[T]:
    yield function(*arguments)


def _longest_safe_text(compiled: re.Pattern[str]) -> float:
    """At worst, a search tries every start, every length of each repeat, and both sides of each choice."""
    pattern = compiled.pattern
    if compiled.flags & re.VERBOSE or _REPEATED_GROUP.search(pattern):
        return 0
    is_anchored = pattern.startswith("^") and "|" not in pattern and not compiled.flags & re.MULTILINE
    power = len(_OPEN_REPEAT.findall(pattern)) + (not is_anchored)
    return math.pow(_MOST_STEPS >> len(_CHOICE.findall(pattern)), 1 / max(power, 1))
