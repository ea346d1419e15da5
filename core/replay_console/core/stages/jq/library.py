"""Runs expressions in the jq library, so that they see one record and nothing else."""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any

from msgspec import UNSET, Raw, json

from replay_console.core.batch.fields import UNREADABLE, picker
from replay_console.core.batch.views import buffers
from replay_console.core.errors import JobError
from replay_console.core.stages.jq.variables import binding, named_variables

Result = bool | bytes | list[str] | str
"""For one record: whether it is kept, or the JSON text or texts that it was mapped to, or an error."""

# jq drops a definition that nothing calls, so each of these is a compile error only where it is used.
_REFUSED = {
    "env": "the_environment",
    "input": "other_records",
    "inputs": "other_records",
    "modulemeta": "modules",
}
_PRELUDE = "".join(f"def {name}: $refused_{what}; " for name, what in _REFUSED.items()) + (
    'def halt: error("halted"); def halt_error: error; def halt_error(code): error; {} as $ENV | '
)


def checked(expression: str, field: str, label: str) -> str:
    """The expression in brackets, to be used in `program`. Raises JobError."""
    if not expression.strip() or "\0" in expression:
        raise JobError(f"{label} needs a jq expression, such as .type", field)
    if re.match(r"(?:\s|#.*\n)*(?:import|include|module)\b", expression):
        raise JobError(f"{label}: jq may not read modules here", field)
    term = f"(\n{expression}\n\n)"
    prelude = _PRELUDE + binding(named_variables(expression))
    try:
        _compiled(f"{prelude}\n{expression}")  # alone, so that it cannot close a bracket of ours
        _compiled(prelude + re.sub(r"\$ENV\b", "$refused_the_environment", term))
    except ValueError as error:
        if refused := re.search(r"\$refused_(\w+) is not defined", str(error)):
            raise JobError(f"{label}: jq may not read {refused[1].replace('_', ' ')} here", field) from None
        cause = re.sub(r"^jq: error: | at <top-level>.*", "", str(error).splitlines()[0])
        raise JobError(f"{label} is not valid jq: {cause}", field) from None
    return term


def program(where: str | None, map: str | None, variables: Sequence[str]) -> str:
    """From checked terms, a program that gives exactly one Result for each record."""
    prelude = _PRELUDE + binding(variables)
    # Python would round large numbers, so mapped values come back as text.
    mapped = "true" if map is None else f'try [{map} | tojson] catch "map failed: \\(.)"'
    if where is None:
        return prelude + mapped
    kept = f'try ([if {where} then 1 else empty end] != []) catch "where failed: \\(.)"'
    if map is None:
        return prelude + kept
    return f"{prelude}({kept}) as $kept | if $kept == true then {mapped} else $kept end"


def run(program: str, members: tuple[str, ...] | None, values: Sequence[bytes]) -> list[Result]:
    """Parsing is most of what jq costs, so it gets only the `members` that it reads, if those are known.

    Records that are equal in them are run once.
    """
    if members is None:
        return _run_each(program, values)
    with suppress(*UNREADABLE):  # a block that holds anything but objects stays whole
        values = list(map(json.encode, map(_picker(members).decode, buffers(values))))
    distinct = list(dict.fromkeys(values))
    results = _run_each(program, distinct)
    if len(distinct) == len(values):
        return results
    return list(map(dict(zip(distinct, results, strict=True)).__getitem__, values))


@lru_cache(maxsize=64)
def _picker(members: tuple[str, ...]) -> json.Decoder[Any]:
    return picker(members, Raw, UNSET)


def _run_each(program: str, values: Sequence[bytes]) -> list[Result]:
    results: list[Result] = []
    while len(results) < len(values):
        rest = b"\n".join(values[len(results) :]).decode(errors="replace")
        try:
            results.extend(_compiled(program).input_text(rest))
            break
        except ValueError as error:  # `extend` has kept the results before this record
            cause = re.sub(r" at line \d+, column \d+", "", str(error))  # these count within the block
            results.append(f"jq cannot read the record: {cause}")
    return results


@lru_cache(maxsize=64)
def _compiled(program: str) -> Any:
    import jq

    return jq.compile(program)
