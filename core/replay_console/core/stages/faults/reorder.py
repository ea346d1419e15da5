"""Moves some records behind later ones, holding them back where those are in a later batch."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from replay_console.core.batch import Batch
from replay_console.core.stages.faults.drawing import Drawing, Numbers, as_array
from replay_console.core.stages.faults.rules import MOST_PLACES


def reordered(batches: Iterable[Batch], drawing: Drawing) -> Iterator[tuple[Batch, Numbers]]:
    """Each batch in its new order, with its records' numbers."""
    held, cursor_after = Batch(), None
    for batch in batches:
        cursor_after = batch.cursor_after or cursor_after
        for part in _start_and_rest(batch, held, drawing):
            part = _behind(held, part) if held else part
            numbers = as_array(part.numbers or ())
            places = drawing.places(numbers, part.pass_index)
            ready = _rows_ready(part, numbers, places)
            held, rest = part[ready:], part.cut(ready, len(part)) if ready else part
            if ready or not held:
                yield _in_new_order(part.cut(0, ready), numbers[:ready], places[:ready])
            if held:  # failures and reports need not wait, but no cursor can point here
                yield replace(rest[:0], cursor_before=None, cursor_after=None), numbers[:0]
    if held:
        last, numbers = replace(Batch.join([held]), cursor_after=cursor_after), as_array(held.numbers or ())
        yield _in_new_order(last, numbers, drawing.places(numbers, last.pass_index))


def _start_and_rest(batch: Batch, held: Batch, drawing: Drawing) -> list[Batch]:
    """Joining batches is slow, so the held rows are joined only to the rows that they are waiting for."""
    if not (held and batch):
        return [batch]
    numbers = as_array((batch.numbers or ())[: drawing.stretch + 1])
    awaited = drawing.places(as_array(held.numbers or ()), held.pass_index).max()
    furthest = np.maximum.accumulate(np.maximum(drawing.places(numbers, batch.pass_index), awaited))
    in_place = np.flatnonzero(furthest[:-1] < numbers[1:])
    if not len(in_place):
        return [batch]
    return [batch.cut(0, stop := int(in_place[0]) + 1), batch.cut(stop, len(batch))]


def _rows_ready(batch: Batch, numbers: Numbers, places: Numbers) -> int:
    """How many of the first rows are not affected by any record that is still to come."""
    if not batch:
        return 0
    ready = len(batch)
    missing = numbers[-1] if batch.cursor_after is None else batch.cursor_after().number
    for row in np.flatnonzero(places > numbers)[::-1]:
        if places[row] >= missing:
            ready, missing = int(numbers.searchsorted(numbers[row])), numbers[row]
        elif numbers[row] < missing - MOST_PLACES:
            break
    return ready


def _in_new_order(batch: Batch, numbers: Numbers, places: Numbers) -> tuple[Batch, Numbers]:
    order = np.argsort(2 * places + (places > numbers), kind="stable")
    return batch.reordered(order.tolist()) if batch else batch, numbers[order]


def _behind(held: Batch, batch: Batch) -> Batch:
    """The held rows, and then the batch, whose cursors cannot point among them."""
    joined = batch.with_rows_of(Batch.join([held, batch]))
    own = batch.resumes or map((1).__add__, batch.numbers or ())
    joined.resumes = [*[None] * len(held), *own]
    return joined
