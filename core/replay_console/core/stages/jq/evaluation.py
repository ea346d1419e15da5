"""Runs a `where` and a `map` on a block: in Python where that is sure to match jq, and otherwise in jq."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple, TypedDict

from msgspec import json

from replay_console.core.stages.jq import program as jq_program
from replay_console.core.stages.jq.operations import UNSURE, read_decimal
from replay_console.core.stages.jq.program import Result
from replay_console.core.stages.jq.subset import NOTHING, translated

_NEGATIVE_ZERO = re.compile(rb'-0(?![\w."-])')  # Python's integers have none


class Evaluation(NamedTuple):
    """Plain data, so that it can travel to a worker."""

    where: str | None
    map: str | None
    program: str
    members: frozenset[str] | None

    def run(self, values: list[bytes]) -> list[Result]:
        shortcut = _shortcut(self.where, self.map, self.members)
        if shortcut is None:
            return jq_program.run(self.program, self.members, values)
        results: list[Any] = list(map(shortcut, values))
        if self.map is not None and _NEGATIVE_ZERO.search(b"\n".join(values)):
            results = [None if _NEGATIVE_ZERO.search(values[at]) else was for at, was in enumerate(results)]
        if None in results:
            unsure = [at for at, result in enumerate(results) if result is None]
            answers = jq_program.run(self.program, self.members, [values[at] for at in unsure])
            for at, answer in zip(unsure, answers, strict=True):
                results[at] = answer
        return results


@lru_cache(maxsize=64)
def _shortcut(
    where: str | None, map: str | None, members: frozenset[str] | None
) -> Callable[[bytes], Result | None] | None:
    """None outside the subset. The function gives None for a record that only jq can answer."""
    keeps, maps = translated(where or "true"), translated(map or ".")
    if keeps is None or maps is None:
        return None
    decode, encode = _decoder(members), json.Encoder(decimal_format="number").encode

    def result(text: bytes) -> Result | None:
        try:
            value = decode(text)
            if where and ((kept := keeps(value)) is False or kept is None or kept is NOTHING):
                return False
            if not map:
                return True
            mapped = maps(value)
            return mapped is not NOTHING and encode(mapped).replace(b"\x7f", rb"\u007f")  # as jq escapes it
        except UNSURE:
            return None

    return result


def _decoder(members: frozenset[str] | None) -> Callable[[bytes], Any]:
    """Skips the members that nothing reads."""
    if members is None:
        return json.Decoder(float_hook=read_decimal).decode
    picked = TypedDict("picked", dict.fromkeys(members, Any), total=False)  # type: ignore[misc]
    return json.Decoder(picked, float_hook=read_decimal).decode
