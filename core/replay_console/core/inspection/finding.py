"""`find`, for the command and for programs."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing

from msgspec import Struct

from replay_console.core.batch import Batch
from replay_console.core.batch.views import picked
from replay_console.core.errors import JobError, ReplayError
from replay_console.core.events import Failure, FileReport
from replay_console.core.inspection.query import Query
from replay_console.core.inspection.searching import Searched, searched
from replay_console.core.job.model import Job
from replay_console.core.job.secrets import Secrets

OnProblem = Callable[[Failure | FileReport], object]


class Match(Struct, frozen=True, gc=False):
    n: int  # from 1, as `seek` counts
    file: str
    line: int
    time: int | None  # nanoseconds since 1970
    record: bytes  # as it would be sent, before shaping
    subject: str | None = None  # its own, in a capture or a stream
    is_json: bool = True  # by its file's format; a damaged record may still not parse
    is_context: bool = False  # it does not match, and only stands near one that does
    fields: bytes | None = None  # JSON, from --parse or --codec


def find(
    archive: Job | str | os.PathLike[str],
    *,
    text: str | None = None,
    regex: str | None = None,
    where: str | None = None,
    ignore_case: bool = False,
    limit: int | None = None,
    context: int = 0,
    on_problem: OnProblem | None = None,
    secrets: Secrets | None = None,
) -> Generator[Match]:
    """The records that meet all the conditions, in playing order. Raises JobError.

    `on_problem` hears of each record and file that cannot be searched. Without it, a file that cannot be
    read raises ReplayError after the last match.
    """
    if context < 0 or (limit or 0) < 0:
        raise JobError("the limit and the context cannot be negative", "context" if context < 0 else "limit")
    job = archive if isinstance(archive, Job) else Job(path=os.fspath(archive))
    query = Query(text=text, regex=regex, where=where, ignore_case=ignore_case)
    for matches in find_in_batches(job, query, limit, context, on_problem, secrets):
        yield from matches


def find_in_batches(
    job: Job,
    query: Query,
    limit: int | None,
    context: int,
    on_problem: OnProblem | None,
    secrets: Secrets | None = None,
) -> Generator[list[Match]]:
    with closing(_reported(searched(job, query, secrets, needs_every_time=context > 0), on_problem)) as steps:
        yield from _with_context(steps, limit, context)


def matching_rows(
    job: Job, query: Query, limit: int | None, on_problem: OnProblem
) -> Generator[tuple[Batch, Sequence[int]]]:
    """Builds no Match, which is much quicker where there are many."""
    with closing(_reported(searched(job, query), on_problem)) as steps:
        for batch, rows, *_ in steps:
            yield batch, rows[:limit]
            if limit is not None and (limit := limit - len(rows)) <= 0:
                return


def _reported(steps: Generator[Searched], on_problem: OnProblem | None) -> Generator[Searched]:
    failed_file = None
    with closing(steps):
        for step in steps:
            for problem in step.problems:
                if on_problem is not None:
                    on_problem(problem)
                elif isinstance(problem, FileReport):
                    failed_file = failed_file or problem
            yield step
    if failed_file is not None:
        raise ReplayError(str(failed_file))


def _with_context(steps: Iterable[Searched], limit: int | None, context: int) -> Iterator[list[Match]]:
    before: deque[Match] = deque(maxlen=context)  # the last records that were not given
    owed = 0  # records that still belong after the last match
    for batch, rows, *_ in steps:
        if limit is not None:
            rows, limit = rows[:limit], max(limit - len(rows), 0)
        found = [] if context else _matches(batch, rows)
        start = 0
        for row in (*rows, len(batch)) if context else ():
            after = min(start + owed, row)
            found += _matches(batch, range(start, after), is_context=True)
            before += _matches(batch, range(max(after, row - context), row), is_context=True)
            owed -= after - start
            if row < len(batch):
                found += (*before, *_matches(batch, [row]))
                before.clear()
                start, owed = row + 1, context
        yield found
        if limit == 0 and not owed:
            return


def _matches(batch: Batch, rows: Sequence[int], *, is_context: bool = False) -> list[Match]:
    return [
        Match(
            batch.number(row) + 1,
            batch.origins[row].name,
            batch.lines[row],
            batch.time(row),
            payload,
            own_subject(batch, row),
            batch.plain is None or not batch.plain[row],
            is_context,
            None if batch.fields is None else batch.fields[row],
        )
        for row, payload in zip(rows, picked(batch.payloads, rows), strict=True)
    ]


def own_subject(batch: Batch, row: int) -> str | None:
    subject = batch.subjects and batch.subjects[row]
    return subject.decode(errors="replace") if subject else None
