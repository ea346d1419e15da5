"""What the window asks about an archive. The answers are small, since the window must unpickle them."""

from msgspec.structs import replace

from replay_console.core import Job, Preview, open_source, preview
from replay_console.gui.processes.engine import SHOWN_BYTES

PREVIEWED, INSPECTED = 100, 2000  # records
HINTED = ("select", "timestamp", "timestamp_pattern", "record_start")


def matched_files(job: Job) -> list[tuple[str, int]]:
    with open_source(job) as source:
        return [(part.name, part.size) for part in source.parts()]


def first_messages(job: Job) -> Preview:
    found = preview(job, PREVIEWED)
    found.messages = [replace(message, payload=message.payload[:SHOWN_BYTES]) for message in found.messages]
    found.failures = [replace(failure, data=failure.data[:SHOWN_BYTES]) for failure in found.failures]
    return found


def hints(job: Job) -> dict[str, list[str]]:
    """Likely values of the HINTED options, the likeliest first."""
    from replay_console.core import inspect_archive

    found = inspect_archive(job, sample=INSPECTED)
    unselected = inspect_archive(replace(job, select=None), sample=INSPECTED) if job.select else found
    patterns = ([pattern] if pattern else [] for pattern in (found.timestamp_pattern, found.record_start))
    return dict(zip(HINTED, (unselected.selectors, found.timestamp_fields, *patterns), strict=True))
