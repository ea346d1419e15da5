"""Filters and rewrites records with a `where` and a `map`, of the job or of one output."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING, Any

from msgspec import json

from replay_console.core.batch import Batch
from replay_console.core.batch.decoder import Decoder
from replay_console.core.batch.fields import spelled_in
from replay_console.core.stages.jq.evaluation import Evaluation
from replay_console.core.stages.jq.library import Result, Unfinished
from replay_console.core.stages.jq.variables import with_variables
from replay_console.core.stages.text_as_number import compared_with_numbers, without_compared_text
from replay_console.core.stages.values import TABLES, json_values
from replay_console.core.system.workers import Workers

if TYPE_CHECKING:
    from replay_console.core.system.interruptible import Call

_Inputs = Iterable[tuple[Batch, Sequence[bytes]]]
_HIDDEN_ERROR = "where failed; the cause is not shown, since it may quote a masked value"
_LARGE_BATCH = 32 * 1024


class Rewrite:
    def __init__(
        self, where: str | None, map: str | None, output: str | None = None, *, reads_unmasked: bool = False
    ) -> None:
        """`output` names the output that they belong to. Raises JobError."""
        self._maps = map is not None
        self._reads_unmasked = reads_unmasked
        self._evaluation = Evaluation.of(where, map, output)
        self._compared = compared_with_numbers(where or "") + compared_with_numbers(map or "")

    def one(self, batch: Batch) -> Batch:
        batch, values = self._inputs(batch)
        return self._applied(batch, self._evaluation.run(values) if values else [])

    def each(self, batches: Iterable[Batch], workers: Workers) -> Iterator[Batch]:
        """Only the payloads travel to other processes; their batches wait here."""
        inputs = map(self._inputs, batches)
        return (
            self._quickly(inputs, workers)
            if self._evaluation.is_quick
            else self._in_jq(inputs, workers.count)
        )

    def _quickly(self, inputs: _Inputs, workers: Workers) -> Iterator[Batch]:
        waiting: deque[Batch] = deque()

        def tasks() -> Iterator[list[Result] | Callable[[], list[Result]]]:
            for batch, values in inputs:
                waiting.append(batch)
                yield partial(self._evaluation.run, values) if values else []

        outcomes: Generator[list[Result]] = workers.results(tasks())
        with closing(outcomes):
            for results in outcomes:
                yield self._applied(waiting.popleft(), results)

    def _in_jq(self, inputs: _Inputs, ahead: int) -> Iterator[Batch]:
        """While one batch's results are used, helper processes work on the next `ahead` batches."""
        started: deque[tuple[Batch, Call[list[Result] | Unfinished]]] = deque()

        def finished(keep: int) -> Iterator[Batch]:
            while len(started) > keep:
                yield from self._in_pieces(*started[0])
                started.popleft()

        try:
            for batch, values in inputs:
                if values:
                    started.append((batch, self._evaluation.start(values, splits=True)))
                # A small batch may be all that a growing file has for now, so it does not wait.
                yield from finished(ahead if batch.size >= _LARGE_BATCH else 0)
                if not values:
                    yield batch
            yield from finished(0)
        finally:
            for _, call in started:
                call.close()

    def _in_pieces(self, batch: Batch, chunks: Iterable[list[Result] | Unfinished]) -> Iterator[Batch]:
        row = given = 0  # the next record, and how many of its results have gone before
        for chunk in chunks:
            if isinstance(chunk, Unfinished):
                number, low = batch.number(row), batch.number(row - 1) + 1 if row else 0
                alone, batch = batch[row : row + 1].between(low, number), batch.between(number, None)
                piece = _mapped(alone, [chunk], given)
                piece.cursor_after, piece.disk_bytes = None, 0  # the record is not over
                piece.resumes, given = [None] * len(piece), given + len(chunk)
            else:
                piece = self._applied(batch.cut(row, row + len(chunk)), chunk, given)
                row, given = row + len(chunk), 0
            yield piece

    def _inputs(self, batch: Batch) -> tuple[Batch, Sequence[bytes]]:
        if self._compared:
            batch = without_compared_text(batch, self._compared)
        batch, values = json_values(batch)
        if self._reads_unmasked and batch.unmasked is not None:
            values = [real or value for real, value in zip(batch.unmasked, values, strict=True)]
        if batch and batch.origins[0].format in TABLES and self._evaluation.members:
            values = _keys_as_named(batch, values, self._evaluation.members)
        return batch, with_variables(self._evaluation.variables, batch, values)

    def _applied(self, batch: Batch, results: list[Result], given: int = 0) -> Batch:
        """`given` results of the first record have gone before."""
        if str in map(type, results):
            given = 0 if isinstance(results[0], str) else given
            errors = {at: error for at, error in enumerate(results) if isinstance(error, str)}
            batch = batch.without(dict.fromkeys(errors, _HIDDEN_ERROR) if self._reads_unmasked else errors)
            results = [result for result in results if not isinstance(result, str)]
        if not all(results):
            batch = batch.keeping(results)
            results = list(filter(None, results))
        return _mapped(batch, results, given) if self._maps and results else batch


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


def _encoded(batch: Batch, results: list[bytes], decoder: Decoder) -> Batch:
    """With --codec, an object goes out in that codec, a string as text, and any other result as JSON."""
    payloads, errors = list(batch.payloads), {}
    for index, result in enumerate(results):
        try:
            if result.startswith(b"{"):
                payloads[index] = decoder.encode(payloads[index], result)
            else:
                payloads[index] = json.decode(result).encode() if result.startswith(b'"') else result
        except ValueError as error:
            errors[index] = str(error)
    batch.payloads, batch.fields = payloads, results
    return batch.without(errors)


def _mapped(batch: Batch, results: list[Any], given: int) -> Batch:
    mapped, payloads = batch[:], results
    if given or set(map(type, results)) != {bytes}:
        groups = [[texts] if isinstance(texts, bytes) else texts for texts in results]
        payloads = list(chain.from_iterable(groups))
        mapped = batch.repeated([row for row, texts in enumerate(groups) for _ in texts])
        if given or type(results[0]) is Unfinished:  # the ids of a split record count on across its pieces
            own = b"" if batch.parts is None else batch.parts[0]
            split = [b"%b.%d" % (own, given + part) for part in range(len(groups[0]))]
            mapped.parts = [*split, *(mapped.parts or ())[len(split) :]]
    if mapped.fields is not None and (decoder := mapped.origins[0].decoder) and decoder.encodes_mapped:
        return _encoded(mapped, payloads, decoder)
    if mapped.plain is not None:  # text that is still a string stays text
        mapped.plain = [was and text[:1] == b'"' for was, text in zip(mapped.plain, payloads, strict=True)]
        rows = zip(mapped.plain, payloads, strict=True)
        payloads = [json.decode(text).encode() if is_plain else text for is_plain, text in rows]
    mapped.payloads, mapped.fields = payloads, None
    return mapped
