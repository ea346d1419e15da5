"""Checks --require expressions against a run's summary."""

import re
from contextlib import closing, suppress
from typing import Any

from replay_console.core.errors import JobError, ReplayError
from replay_console.core.outcome import Summary
from replay_console.core.stages.jq import library
from replay_console.core.system.interruptible import Call
from replay_console.core.system.json_values import dump_json

# In jq, null is less than any number, so `.latency.p99 < 0.05` would hold when nothing was measured.
# And any number is less than any text, so `.latency.p99 < "50ms"` would always hold.
# jq compiles each comparison to a call of one of these functions, and ours refuse both.
_COMPARISONS = {"_less": "<", "_lesseq": "<=", "_greater": ">", "_greatereq": ">="}
_COMPARABLE = r"""def comparable($a; $b):
    if $a == null or $b == null then error("it compares a value that is null")
    elif ($a | type) != ($b | type) then error("it compares the types \($a | type) and \($b | type)")
    else . end; """
_STRICT = _COMPARABLE + "".join(
    f"def plain{name}(a; b): a {sign} b; def {name}($a; $b): comparable($a; $b) | plain{name}($a; $b); "
    for name, sign in _COMPARISONS.items()
)
_PATH = re.compile(r'(?<![\w)\]}"?])\.([A-Za-z_]\w*)(?:\.[A-Za-z_]\w*|\.?\["[^"\\]*"\]|\."[^"\\]*")*')
_TEXT_OR_COMMENT = re.compile(r'"(?:[^"\\]|\\.)*"|#.*')
_LAST_ASSIGNS = re.compile(r"(?<![=!<>])=(?!=)[^|]*\Z")  # its result is an object, and so always true


class Requirement:
    def __init__(self, expression: str) -> None:
        """Raises JobError."""
        self.expression = expression
        self._term = library.checked(expression, "require", f"--require {expression!r}")
        if _LAST_ASSIGNS.search(_TEXT_OR_COMMENT.sub("", expression)):
            raise JobError(f"--require {expression!r}: in jq, = assigns; write == to compare", "require")
        self._paths = {found[0]: found[1] for found in _PATH.finditer(_plain_start(expression))}
        for member in self._paths.values():
            if member not in Summary.__struct_fields__:
                fields = ", ".join(Summary.__struct_fields__)
                raise JobError(f"--require: the summary has no {member!r}; it has {fields}", "require")

    def names(self, member: str) -> bool:
        return member in self._paths.values()

    def failure(self, summary: Summary) -> str | None:
        """Why it does not hold, with the values that it names."""
        causes = []
        try:
            results = _evaluate(_STRICT + self._term, summary)
            if results and all(result is not None and result is not False for result in results):
                return None
        except ValueError as error:
            causes.append(str(error))
        for path in self._paths:
            with suppress(ValueError):
                causes.append(f"{path} is {_evaluate(f'{path} | tojson', summary)[0]}")
        return f"--require '{self.expression}' is not met" + (f": {', '.join(causes)}" if causes else "")


def _plain_start(expression: str) -> str:
    """Up to any pipe, call or text, after which a path need not mean a field of the summary."""
    return re.split(r'[|#]|\w\(|\b(?:def|catch|reduce|foreach)\b|[\s=(]"', expression)[0]


def _evaluate(program: str, summary: Summary) -> list[Any]:
    """Raises ValueError."""
    call = Call("jq", library.results_or_error, program, dump_json(summary).decode(), patience=2)
    try:
        with closing(call):
            [results] = call
    except ReplayError as error:
        raise ValueError(str(error)) from None
    if isinstance(results, str):
        raise ValueError(results)
    return results
