"""Moves some records behind later ones, holding them back where those are in a later batch."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from replay_console.core.batch import Batch
from replay_console.core.stages.faults.rules import Rule


def rows_of(numbers: Sequence[int], number: int) -> range:
    """The rows of one record. Shaping may have left it none, or several."""
    if isinstance(numbers, range) and numbers.step == 1:
        return range(number - numbers.start, number - numbers.start + 1)
    return range(bisect_left(numbers, number), bisect_right(numbers, number))


def reordered(batches: Iterable[Batch], rule: Rule, seed: int) -> Iterator[Batch]:
    held, cursor_after = Batch(), None
    for batch in batches:
        cursor_after = batch.cursor_after or cursor_after
        if held:
            batch = _behind(held, batch)
        if not batch:
            yield batch
            continue
        moves = _moves(batch, rule, seed)
        ready = _rows_ready(batch, moves)
        held, rest = batch[ready:], batch.cut(ready, len(batch)) if ready else batch
        if ready:
            yield _in_new_order(batch.cut(0, ready), moves)
        if held:  # what is not a row need not wait, but no cursor can point here
            yield replace(rest[:0], cursor_before=None, cursor_after=None)
    if held:
        last = replace(Batch.join([held]), cursor_after=cursor_after)
        yield _in_new_order(last, _moves(last, rule, seed))


def _moves(batch: Batch, rule: Rule, seed: int) -> list[tuple[range, int]]:
    """The rows of each record that moves, and the number that it goes behind."""
    numbers = batch.numbers or ()
    moves = rule.moves(seed, batch.pass_index, numbers[0], numbers[-1])
    return [(rows, behind) for number, behind in moves if (rows := rows_of(numbers, number))]


def _rows_ready(batch: Batch, moves: list[tuple[range, int]]) -> int:
    """How many of the first rows are not affected by any record that is still to come."""
    ready = len(batch)
    missing = batch.number(-1) if batch.cursor_after is None else batch.cursor_after().number
    for rows, behind in reversed(moves):
        if behind >= missing:
            ready, missing = rows.start, batch.number(rows.start)
    return ready


def _in_new_order(batch: Batch, moves: list[tuple[range, int]]) -> Batch:
    keys: list[float] = list(batch.numbers or ())
    for rows, behind in moves:
        for row in rows if rows.start < len(batch) else ():
            keys[row] = behind + 0.5
    return batch.reordered(sorted(range(len(batch)), key=keys.__getitem__))


def _behind(held: Batch, batch: Batch) -> Batch:
    """The held rows, and then the batch, whose cursors cannot point among them."""
    joined = batch.with_rows_of(Batch.join([held, batch]))
    own = batch.resumes or map((1).__add__, batch.numbers or ())
    joined.resumes = [*[None] * len(held), *own]
    return joined
