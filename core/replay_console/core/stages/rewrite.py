"""Filters and rewrites records with a `where` and a `map`, of the job or of one output."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from functools import partial
from itertools import chain
from typing import cast

from msgspec import json

from replay_console.core.batch import Batch
from replay_console.core.batch.fields import spelled_in
from replay_console.core.stages.jq.evaluation import Evaluation
from replay_console.core.stages.jq.library import Result
from replay_console.core.stages.jq.variables import with_variables
from replay_console.core.stages.values import json_values
from replay_console.core.system.workers import Workers

_TABLES = ("csv", "tsv", "xlsx", "parquet")


class Rewrite:
    def __init__(self, where: str | None, map: str | None, output: str | None = None) -> None:
        """`output` names the output that they belong to. Raises JobError."""
        self._maps = map is not None
        self._evaluation = Evaluation.of(where, map, output)
        self._run = self._evaluation.run

    def one(self, batch: Batch) -> Batch:
        batch, values = self._inputs(batch)
        return self._applied(batch, self._run(values))

    def each(self, batches: Iterable[Batch], workers: Workers) -> Iterator[Batch]:
        """Only the payloads travel to the workers; their batches wait here."""
        waiting: deque[Batch] = deque()

        def tasks() -> Iterator[list[Result] | Callable[[], list[Result]]]:
            for batch, values in map(self._inputs, batches):
                waiting.append(batch)
                yield partial(self._run, values) if values else []

        outcomes: Generator[list[Result]] = workers.results(tasks())
        with closing(outcomes):
            for results in outcomes:
                yield self._applied(waiting.popleft(), results)

    def _inputs(self, batch: Batch) -> tuple[Batch, Sequence[bytes]]:
        batch, values = json_values(batch)
        if batch and batch.origins[0].format in _TABLES and self._evaluation.members:
            values = _keys_as_named(batch, values, self._evaluation.members)
        return batch, with_variables(self._evaluation.variables, batch, values)

    def _applied(self, batch: Batch, results: list[Result]) -> Batch:
        if str in map(type, results):
            batch = batch.without({at: error for at, error in enumerate(results) if isinstance(error, str)})
            results = [result for result in results if not isinstance(result, str)]
        if not all(results):
            batch = batch.keeping(results)
            results = list(filter(None, results))
        return _mapped(batch, cast("list[bytes | list[str]]", results)) if self._maps and results else batch


def _keys_as_named(batch: Batch, values: Sequence[bytes], names: tuple[str, ...]) -> Sequence[bytes]:
    """Lets `.city` read the column `City`. The program reads only `names`, so it cannot show the change."""
    is_one_table = batch.origins.count(batch.origins[0]) == len(batch)
    examples = (
        [values[0]] if is_one_table else dict(zip(map(id, batch.origins), values, strict=True)).values()
    )
    for key, name in {(spelled_in(example, name), name) for example in examples for name in names}:
        if key not in names:
            old, new = json.encode(key) + b":", json.encode(name) + b":"
            values = [value if new in value else value.replace(old, new, 1) for value in values]
    return values


def _mapped(batch: Batch, results: list[bytes | list[str]]) -> Batch:
    mapped, payloads = batch[:], cast("list[bytes]", results)
    if list in map(type, results):
        groups = [[texts] if isinstance(texts, bytes) else list(map(str.encode, texts)) for texts in results]
        payloads = list(chain.from_iterable(groups))
        if len(payloads) > len(batch):
            mapped = batch.repeated(list(map(len, groups)))
    if mapped.plain is not None:  # text that is still a string stays text
        mapped.plain = [was and text[:1] == b'"' for was, text in zip(mapped.plain, payloads, strict=True)]
        rows = zip(mapped.plain, payloads, strict=True)
        payloads = [json.decode(text).encode() if is_plain else text for is_plain, text in rows]
    mapped.payloads, mapped.fields = payloads, None
    return mapped
