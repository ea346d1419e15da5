"""Runs expressions in the jq library, so that they see one record and nothing else."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any

from msgspec import UNSET, Raw, json

from replay_console.core.batch.fields import picker
from replay_console.core.batch.json_lines import UNREADABLE
from replay_console.core.batch.views import buffers
from replay_console.core.errors import JobError
from replay_console.core.stages.jq.variables import binding, named_variables


class Unfinished(list[bytes]):
    """Some results of a record that has more."""


Result = bool | bytes | list[bytes] | str
"""For one record: whether it is kept, or the JSON text or texts that it was mapped to, or an error."""

_CHUNK_BYTES = 512 * 1024
_RESULT_BYTES = 100  # what a message takes in memory, beyond its payload
_MOST_HELD_BYTES = 32 * 1024 * 1024
_MOST_REUSED_BYTES = 1024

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
    """From checked terms. For each record it gives any mapped texts, and then true, false or [an error]."""
    prelude = _PRELUDE + binding(variables)
    # Python would round large numbers, so mapped values come back as text.
    mapped = f'try (({map} | tojson), false) catch ["map failed: \\(.)"]'
    if where is None:
        return prelude + mapped
    kept = f'try reduce {where} as $result (false; . or $result) catch ["where failed: \\(.)"]'
    if map is None:
        return prelude + kept
    return f"{prelude}({kept}) as $kept | if $kept == true then {mapped} else $kept end"


def chunks(
    program: str, members: tuple[str, ...] | None, values: Sequence[bytes], splits: bool
) -> Iterator[list[Result] | Unfinished]:
    """The Result of each record, a bounded amount at a time.

    If `splits`, a record with very many results gives them as Unfinished, and its Result is the last few.
    Otherwise it fails.
    """
    chunk: list[Result] = []
    size = 0
    for result, result_size in _results(program, members, values, splits):
        if chunk and (size > _CHUNK_BYTES or type(result) is Unfinished):
            yield chunk
            chunk, size = [], 0
        if type(result) is Unfinished:
            yield result
        else:
            chunk.append(result)
            size += result_size
    yield chunk


def run(program: str, members: tuple[str, ...] | None, values: Sequence[bytes]) -> list[Result]:
    """In this process, so only for a program that is sure to end."""
    return [result for result, _ in _results(program, members, values, splits=False)]


def results_or_error(program: str, text: str) -> Iterator[list[Any] | str]:
    """For a helper process: all that a program gives for one value, or why it failed."""
    try:
        yield list(_compiled(program).input_text(text))
    except ValueError as error:
        yield str(error)


def _results(
    program: str, members: tuple[str, ...] | None, values: Sequence[bytes], splits: bool
) -> Iterator[tuple[Result, int]]:
    """Parsing is most of what jq costs, so it gets only the `members` that it reads, if those are known.

    Records that are equal in them are run once.
    """
    if members is not None:
        with suppress(*UNREADABLE):  # a block that holds anything but objects stays whole
            values = list(map(json.encode, map(_picker(members).decode, buffers(values))))
    distinct = values if members is None else list(dict.fromkeys(values))
    outputs = _outputs(program, distinct, splits)
    if len(distinct) == len(values):
        yield from outputs
        return
    known: dict[bytes, tuple[Result, int] | None] = {}  # None where it is too large to keep
    for value in values:
        if output := known.get(value):
            yield output
            continue
        size = 0
        for output in _outputs(program, [value], splits) if value in known else outputs:
            size += output[1]
            yield output
            if type(output[0]) is not Unfinished:
                break
        known[value] = output if size <= _MOST_REUSED_BYTES else None


def _outputs(program: str, values: Sequence[bytes], splits: bool) -> Iterator[tuple[Result, int]]:
    """Each record's Result, with its size. jq starts again after a record that it cannot finish."""
    done, most = 0, _CHUNK_BYTES if splits else _MOST_HELD_BYTES
    while done < len(values):
        texts: list[bytes] = []
        size = 0
        try:
            for output in _compiled(program).input_text(b"\n".join(values[done:]).decode(errors="replace")):
                if type(output) is not str:
                    mapped = texts[0] if len(texts) == 1 else texts
                    yield output[0] if type(output) is list else mapped or output, size
                    done, texts, size = done + 1, [], 0
                    continue
                if size > most:
                    if not splits:
                        raise OverflowError
                    yield Unfinished(texts), size
                    texts, size = [], 0
                texts.append(output.encode())
                size += len(output) + _RESULT_BYTES
            return
        except OverflowError:
            yield "map failed: too many results for an output's own map; use the job's --map", 0
        except ValueError as error:
            cause = re.sub(r" at line \d+, column \d+", "", str(error))  # these count within the block
            yield f"jq cannot read the record: {cause}", 0
        done += 1


@lru_cache(maxsize=64)
def _picker(members: tuple[str, ...]) -> json.Decoder[Any]:
    return picker(members, Raw, UNSET)


@lru_cache(maxsize=64)
def _compiled(program: str) -> Any:
    import jq

    return jq.compile(program)
