"""Runs a `where` and a `map` on many records: in Python where that is sure to match jq, and else in jq."""

import re
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import lru_cache
from itertools import chain
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from msgspec import json

from replay_console.core.batch.fields import decode_all, map_or, picker
from replay_console.core.batch.views import buffers
from replay_console.core.stages.jq import library
from replay_console.core.stages.jq.library import Result, Unfinished
from replay_console.core.stages.jq.operations import UNSURE, read_decimal
from replay_console.core.stages.jq.subset import NOTHING, translated
from replay_console.core.stages.jq.syntax import named_members
from replay_console.core.stages.jq.variables import named_variables

if TYPE_CHECKING:
    from replay_console.core.system.interruptible import Call

_NEGATIVE_ZERO = re.compile(rb'-0(?![\w."-])')  # Python's integers have none
_UNREAD = object()
_encode = json.Encoder(decimal_format="number").encode


class Evaluation(NamedTuple):
    """Plain data, so that it can travel to a worker."""

    where: str | None
    map: str | None
    program: str
    members: tuple[str, ...] | None  # all that it reads of a record, if that is known
    variables: tuple[str, ...] = ()

    @classmethod
    def of(cls, where: str | None, map: str | None, output: str | None = None) -> Self:
        """`output` names the output that they belong to. Raises JobError."""

        def term(expression: str | None, name: str) -> str | None:
            field, label = (name, f"--{name}") if output is None else ("ports", f"output {output!r}: {name}")
            return None if expression is None else library.checked(expression, field, label)

        terms = term(where, "where"), term(map, "map")
        both = ",".join(filter(None, terms))
        variables = named_variables(both)
        program = library.program(*terms, variables)
        return cls(where, map, program, None if variables else named_members(both), variables)

    @property
    def is_quick(self) -> bool:
        """It is in the subset, so it always ends, with at most one result for each record."""
        return _quick(self) is not None

    def start(self, values: Sequence[bytes], *, splits: bool) -> "Call[list[Result] | Unfinished]":
        """Runs it in the jq library, in a helper process. See `library.chunks`."""
        from replay_console.core.system.interruptible import Call

        return Call("jq", library.chunks, self.program, self.members, list(values), splits)

    def run(self, values: Sequence[bytes]) -> list[Result]:
        if (quick := _quick(self)) is None:
            with closing(self.start(values, splits=False)) as chunks:
                return list(chain.from_iterable(chunks))
        results = quick(values)
        if None in results:
            unsure = [at for at, result in enumerate(results) if result is None]
            answers = library.run(self.program, self.members, [values[at] for at in unsure])
            for at, answer in zip(unsure, answers, strict=True):
                results[at] = answer
        return results


@lru_cache(maxsize=64)
def _quick(evaluation: Evaluation) -> Callable[[Sequence[bytes]], list[Any]] | None:
    """None outside the subset. The function gives None for each record that only jq can answer."""
    where, map, _, members, variables = evaluation
    function = None if variables else translated(where, map, members)
    if function is None:
        return None
    whole = json.Decoder(float_hook=read_decimal)
    decoder = whole if members is None else picker(members, Any, None, read_decimal)

    def result(record: Any) -> Result | None:
        if record is _UNREAD:
            return None
        value = function(record)
        return value is not NOTHING and (not map or _encode(value).replace(b"\x7f", rb"\u007f"))  # as jq does

    def results(values: Sequence[bytes]) -> list[Any]:
        found = map_or(result, decode_all(decoder, values, _UNREAD), None, UNSURE)
        if map and _NEGATIVE_ZERO.search(b"\n".join(buffers(values))):
            return [None if _NEGATIVE_ZERO.search(values[at]) else was for at, was in enumerate(found)]
        return found

    return results
