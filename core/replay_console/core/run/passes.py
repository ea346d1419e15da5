"""The batches of a run, pass after pass."""

from collections.abc import Callable, Generator
from contextlib import closing
from copy import copy
from functools import partial
from typing import NamedTuple

from replay_console.core.batch import Batch
from replay_console.core.cursor import Cursor
from replay_console.core.run.past_cursor import PastCursor
from replay_console.core.run.plan import Plan
from replay_console.core.timeline.slicing import Target


class NextPass(NamedTuple):
    start: Cursor | None  # None at the end of the run


def passes(
    plan: Plan, cursor: Cursor, target: Target | None, done: PastCursor, until: Callable[[], bool]
) -> Generator[Batch | NextPass]:
    """Runs on the thread that reads ahead."""
    while True:
        has_messages = target is not None or cursor.number > 0 or done.messages > 0
        end: Callable[[], Cursor] = partial(copy, cursor)
        with closing(plan.batches(cursor, target, until)) as batches:
            for batch in done.leave_out(batches):
                has_messages |= bool(batch)
                end = batch.cursor_after or end
                yield batch
        is_last = plan.passes is not None and cursor.pass_index + 1 >= plan.passes
        if is_last or not has_messages or plan.job.dry_run:
            break
        cursor, target, done = plan.next_pass(cursor, end()), None, PastCursor()
        yield NextPass(cursor)
        yield Batch(cursor_after=partial(copy, cursor))
    yield NextPass(None)


def size_of(item: Batch | NextPass) -> int:
    """Roughly the bytes that it holds. An empty batch counts too, so that only a few can queue."""
    if isinstance(item, NextPass):
        return 0
    failed = sum(len(failure.data) + 200 for failure in item.failures)
    return 32 * 1024 + item.size + 50 * len(item) + failed
