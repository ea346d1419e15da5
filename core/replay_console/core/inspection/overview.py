"""A whole archive at a glance, for a timeline to draw."""

from msgspec import Struct

from replay_console.core.cursor import NO_TIME
from replay_console.core.job.model import Job
from replay_console.core.job.secrets import Secrets
from replay_console.core.run.checks import check
from replay_console.core.sources.choice import open_source
from replay_console.core.timeline.timeline import Timeline


class Overview(Struct, frozen=True):
    records: int = 0  # before any slice or filter
    start: int | None = None  # the earliest and the latest stamp, in nanoseconds since 1970
    end: int | None = None
    density: list[int] = []  # about how many records each equal stretch holds; even, where there is no time


def overview(job: Job, buckets: int = 200, secrets: Secrets | None = None) -> Overview:
    """Reads the whole archive once, and caches the index that makes seeks quick. Raises JobError."""
    with open_source(check(job), secrets) as source:
        index = Timeline(source).build_index()
    if index is None:
        return Overview()
    times = [time for time in index.samples if time != NO_TIME]
    if not times:
        return Overview(index.records, density=[-(-index.records // buckets)] * buckets)
    points = [point for file in index.files for point in file.points]
    start = min(times + [point.earliest for point in points if point.earliest != NO_TIME])
    end = index.latest
    density = [0] * buckets
    for time in times:
        density[(time - start) * buckets // (end - start + 1)] += index.stride
    return Overview(index.records, start, end, density)
