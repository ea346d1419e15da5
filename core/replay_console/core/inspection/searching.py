"""Reads an archive once, and picks the records that match a query."""

from collections.abc import Generator, Sequence
from contextlib import closing
from typing import NamedTuple

from replay_console.core.batch import Batch
from replay_console.core.events import Failure, FileReport
from replay_console.core.inspection.query import Matcher, Query
from replay_console.core.job.model import Job
from replay_console.core.job.secrets import Secrets
from replay_console.core.run.checks import check, check_against_source
from replay_console.core.sources.choice import open_source
from replay_console.core.system.allocator import reuse_freed_blocks
from replay_console.core.system.workers import Workers
from replay_console.core.timeline.timeline import Timeline

_UNPARSED_BLOCK = 512 * 1024  # larger than usual, since the work for each block is much of a search's time


class Searched(NamedTuple):
    batch: Batch
    rows: Sequence[int]  # those that match
    problems: list[Failure | FileReport]  # what could not be searched
    share: float  # of the archive so far, from 0 to 1
    has_own_subjects: bool


def searched(
    job: Job, query: Query, secrets: Secrets | None = None, *, needs_every_time: bool = False
) -> Generator[Searched]:
    """Raises JobError. The times of records that do not match are right only with `needs_every_time`."""
    job, matcher = check(job), Matcher(query)
    reuse_freed_blocks()
    with (
        closing(Workers(job.workers)) as workers,
        closing(Timeline(open_source(job, secrets, workers))) as timeline,
    ):
        check_against_source(job, timeline)
        timeline.check_mask()
        needs_parsing = job.mask or (needs_every_time and timeline.is_timed)
        if matcher.patterns and not (needs_parsing or timeline.order_needs_times()):
            timeline.skips_parsing, timeline.block_size = matcher.skips_parsing, _UNPARSED_BLOCK
        size = 0
        with closing(timeline.batches(keep_unreadable=True)) as batches:
            mask = timeline.source.batcher.mask
            for batch in batches if mask is None else mask.apply(batches, workers):
                size += batch.disk_bytes
                rows, failures = matcher.rows(batch)
                share = min(size / (timeline.size or 1), 1)
                yield Searched(
                    batch, rows, [*failures, *batch.failed_files], share, timeline.has_own_subjects
                )
