"""Filters and rewrites records with a `where` and a `map`, of the job or of one output."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from functools import partial
from itertools import chain, compress
from operator import not_
from typing import cast

from msgspec import json

from replay_console.core.batch import Batch
from replay_console.core.stages.jq.evaluation import Evaluation
from replay_console.core.stages.jq.library import Result
from replay_console.core.stages.values import json_values
from replay_console.core.system.workers import Workers


class Rewrite:
    def __init__(self, where: str | None, map: str | None, output: str | None = None) -> None:
        """`output` names the output that they belong to. Raises JobError."""
        self._maps = map is not None
        self._run = Evaluation.of(where, map, output).run

    def one(self, batch: Batch) -> Batch:
        batch, values = json_values(batch)
        return self._applied(batch, self._run(values))

    def each(self, batches: Iterable[Batch], workers: Workers) -> Iterator[Batch]:
        """Only the payloads travel to the workers; their batches wait here."""
        waiting: deque[Batch] = deque()

        def tasks() -> Iterator[list[Result] | Callable[[], list[Result]]]:
            for batch, values in map(json_values, batches):
                waiting.append(batch)
                yield partial(self._run, values) if values else []

        outcomes: Generator[list[Result]] = workers.results(tasks())
        with closing(outcomes):
            for results in outcomes:
                yield self._applied(waiting.popleft(), results)

    def _applied(self, batch: Batch, results: list[Result]) -> Batch:
        if str in map(type, results):
            batch = batch.without({at: error for at, error in enumerate(results) if isinstance(error, str)})
            results = [result for result in results if not isinstance(result, str)]
        if not all(results):
            dropped = compress(batch.numbers or range(len(batch)), map(not_, results))
            batch = batch.pick(list(compress(range(len(batch)), results)))
            batch.filtered = sorted(chain(batch.filtered, dropped))
            results = list(filter(None, results))
        return _mapped(batch, cast("list[bytes | list[str]]", results)) if self._maps and results else batch


def _mapped(batch: Batch, results: list[bytes | list[str]]) -> Batch:
    mapped, payloads = batch[:], cast("list[bytes]", results)
    if list in map(type, results):
        groups = [[texts] if isinstance(texts, bytes) else list(map(str.encode, texts)) for texts in results]
        payloads = list(chain.from_iterable(groups))
        if len(payloads) > len(batch):
            mapped = _multiplied(batch, list(map(len, groups)))
    if mapped.plain is not None:  # text that is still a string stays text
        mapped.plain = [was and text[:1] == b'"' for was, text in zip(mapped.plain, payloads, strict=True)]
        rows = zip(mapped.plain, payloads, strict=True)
        payloads = [json.decode(text).encode() if is_plain else text for is_plain, text in rows]
    mapped.payloads = payloads
    return mapped


def _multiplied(batch: Batch, counts: list[int]) -> Batch:
    """Repeats each row `counts` times, with an id for each. A run can resume only after the last of them."""
    rows = [(index, part) for index, count in enumerate(counts) for part in range(count)]
    parts = batch.parts or [b""] * len(batch)
    many = batch.pick([index for index, _ in rows])
    many.parts = [parts[index] + (b".%d" % part if counts[index] > 1 else b"") for index, part in rows]
    many.resumes = [batch.number(index) + 1 if part + 1 == counts[index] else None for index, part in rows]
    return many
