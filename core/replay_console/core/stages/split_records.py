"""Lets a follow resume among the results of one mapped record.

Followed files may take turns differently after a resume, so it is not enough to count the messages past a
cursor. The cursor names the record instead, and says how many of its results have gone.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial

from msgspec import structs

from replay_console.core.batch import Batch
from replay_console.core.batch.views import Computed
from replay_console.core.cursor import Cursor


class _Inside(int):
    """The number to resume at, where some results of that record have gone."""

    file: int
    record_and_results: tuple[int, int]


def with_cursors_inside(batches: Iterable[Batch]) -> Iterator[Batch]:
    """Gives every result a cursor, and leaves out those that an earlier run has sent."""
    sent: dict[int, tuple[int, int]] | None = None
    earlier: dict[int, int] = {}  # by number: the results of a record that came in earlier batches
    for batch in batches:
        if batch.cursor_before is None:
            yield batch
            continue
        if sent is None:
            sent = dict(batch.cursor_before(0).results_sent)
        marked = replace(batch, cursor_before=partial(_cursor_before, batch.cursor_before))
        if batch and batch.resumes is not None:
            count = partial(_results_up_to, batch, earlier)
            marked.resumes = Computed(partial(_resume, batch, count), range(len(batch)))
            if isinstance(end := marked.resumes[-1], _Inside):
                marked.cursor_after = partial(_cursor_before, batch.cursor_before, end)
                earlier = {end: count(len(batch) - 1)}
            if sent:
                places = zip((origin.file for origin in batch.origins), batch.ordinals, strict=True)
                marked = marked.pick(
                    [
                        row
                        for row, (file, record) in enumerate(places)
                        if (record, count(row)) > sent.get(file, (0, 0))
                    ]
                )
                for origin in marked.origins:
                    sent.pop(origin.file, None)
        yield marked


def _results_up_to(batch: Batch, earlier: dict[int, int], row: int) -> int:
    number = batch.number(row)
    return earlier.get(number, 0) + row + 1 - bisect_left(batch.numbers or (), number)


def _resume(batch: Batch, count: Callable[[int], int], row: int) -> int:
    if batch.resumes and (number := batch.resumes[row]) is not None:
        return number
    inside = _Inside(batch.number(row))
    inside.file, inside.record_and_results = batch.origins[row].file, (batch.ordinals[row], count(row))
    return inside


def _cursor_before(whole_records: Callable[[int], Cursor], number: int) -> Cursor:
    cursor = whole_records(int(number))
    if not isinstance(number, _Inside):
        return cursor
    sent = {file: place for file, place in cursor.results_sent.items() if file in cursor.positions}
    sent[number.file] = max(number.record_and_results, sent.get(number.file, (0, 0)))
    return structs.replace(cursor, results_sent=sent)
