"""--select for JSON: RFC 9535 JSONPath over raw bytes, so that what is selected keeps its spelling."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import msgspec
from jsonpath_rfc9535 import JSONPathEnvironment, JSONPathError, JSONPathNode
from jsonpath_rfc9535.filter_expressions import FilterContext
from jsonpath_rfc9535.segments import JSONPathRecursiveDescentSegment, JSONPathSegment
from jsonpath_rfc9535.selectors import (
    FilterSelector,
    IndexSelector,
    JSONPathSelector,
    NameSelector,
    SliceSelector,
)
from msgspec import Raw

from replay_console.core.errors import JobError
from replay_console.core.readers.base import Records
from replay_console.core.readers.json.walk import Step

_QUOTED = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\"""")
_split = msgspec.json.Decoder(dict[str, Raw] | list[Raw]).decode


class _Environment(JSONPathEnvironment):
    max_recursion_depth = 1000


class Selection:
    """A path in two parts: `steps`, which the reader follows while streaming, and the rest, for `apply`."""

    def __init__(self, path: str, streamed: bool = False) -> None:
        """Raises JobError."""
        try:
            segments = _Environment().compile(path).segments
        except (JSONPathError, RecursionError) as error:
            raise JobError(
                f"--select {path!r} is not a JSONPath such as $.records[*]: {error}", "select"
            ) from None
        self._arguments = path, streamed
        self._needs_root = _QUOTED.sub("", path).count("$") > 1
        self.steps = _steps(segments) if streamed and not self._needs_root else []
        self._rest = segments[len(self.steps) :]
        last = segments[len(self.steps) - 1].selectors[0] if self.steps else None
        self._filter = last if isinstance(last, FilterSelector) else None

    def __reduce__(self) -> tuple[Any, ...]:
        return Selection, self._arguments

    @property
    def is_all_streamed(self) -> bool:
        return not self._rest and self._filter is None

    @property
    def why_not_streamed(self) -> str | None:
        """Why values have to be held whole that are not themselves records."""
        if self._needs_root:
            return "a filter that refers to $ needs the whole document in memory"
        return f"{self._rest[0]} needs all of this value in memory" if self._rest else None

    def apply(self, records: Records) -> Records:
        """What the path selects in each good record. Bad ones stay as they are."""
        payloads: list[bytes] = []
        lines: list[int] = []
        errors = {}
        for index, (payload, line) in enumerate(zip(records.payloads, records.lines, strict=True)):
            error, found = records.errors.get(index), [payload]
            try:
                found = found if error else self._find(payload)
            except (ValueError, RecursionError, JSONPathError) as caught:
                error = f"--select cannot look into the record: {caught}"
            if error:
                errors[len(payloads)] = error
            payloads += found
            lines += [line] * len(found)
        return Records(payloads=payloads, lines=lines, errors=errors, end=records.end)

    def _find(self, payload: bytes) -> list[bytes]:
        root = json.loads(payload) if self._needs_root else None
        values = [payload.strip()]
        if self._filter is not None and not _passes(self._filter, payload, root):
            return []
        for segment in self._rest:
            deep = isinstance(segment, JSONPathRecursiveDescentSegment)
            values = [
                bytes(child)
                for children in _containers(values, deep)
                for selector in segment.selectors
                for child in _selected(selector, children, root)
            ]
        return values


def _steps(segments: Sequence[JSONPathSegment]) -> list[Step]:
    steps: list[Step] = []
    for segment in segments:
        if (step := _step(segment)) is None:
            break
        steps.append(step)
        if isinstance(segment.selectors[0], FilterSelector):  # it must see each value whole
            return steps
    # Below the last step that takes many values, it is quicker to take each whole and look inside.
    many = [at for at, step in enumerate(steps) if len(step.indexes) > 1]
    return steps[: many[-1] + 1] if many else steps


def _step(segment: JSONPathSegment) -> Step | None:
    """None for a segment that needs to know what comes later, or that changes the order."""
    if isinstance(segment, JSONPathRecursiveDescentSegment) or len(segment.selectors) > 1:
        return None
    selector = segment.selectors[0]
    if isinstance(selector, NameSelector):
        return Step(range(0), selector.name)
    if isinstance(selector, IndexSelector):
        return Step(range(selector.index, selector.index + 1), False) if selector.index >= 0 else None
    if isinstance(selector, SliceSelector):
        cut = selector.slice
        is_forward = min(cut.start or 0, cut.stop or 0, cut.step or 0) >= 0 and cut.step != 0
        return Step(Step().indexes[cut], False) if is_forward else None
    return Step()


def _containers(values: Sequence[bytes], deep: bool) -> Iterator[dict[str, Raw] | list[Raw]]:
    """The children of each array and object; if `deep`, of those inside them too, in document order."""
    waiting: list[bytes | Raw] = list(reversed(values))
    while waiting:
        if memoryview(value := waiting.pop())[0] in b"[{":
            children = _split(value)
            yield children
            if deep:
                waiting += reversed(children.values() if isinstance(children, dict) else children)


def _selected(selector: JSONPathSelector, children: dict[str, Raw] | list[Raw], root: Any) -> Iterable[Any]:
    if isinstance(selector, FilterSelector):
        values = children.values() if isinstance(children, dict) else children
        return [value for value in values if _passes(selector, bytes(value), root)]
    parent = JSONPathNode(value=children, location=(), parent=None, root=None)
    return [node.value for node in selector.resolve(parent)]


def _passes(selector: FilterSelector, value: bytes, root: Any) -> bool:
    return selector.expression.evaluate(FilterContext(env=selector.env, current=json.loads(value), root=root))
