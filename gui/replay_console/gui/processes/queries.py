"""What the window asks about an archive. The answers are small, since the window must unpickle them."""

from msgspec.structs import replace

from replay_console.core import Job, Preview, Secrets, open_source, preview

PREVIEWED, INSPECTED = 100, 2000  # records
HINTED = ("select", "timestamp", "timestamp_pattern", "record_start")


def matched_files(job: Job, secrets: Secrets) -> list[tuple[str, int]]:
    with open_source(job, secrets) as source:
        return [(part.name, part.size) for part in source.parts()]


def first_messages(job: Job, secrets: Secrets) -> Preview:
    """Their subjects, failures and notes, without their payloads."""
    found = preview(job, PREVIEWED, secrets=secrets)
    found.messages = [replace(message, payload=b"") for message in found.messages]
    found.failures = [replace(failure, data=b"") for failure in found.failures]
    return found


def hints(job: Job, secrets: Secrets) -> dict[str, list[str]]:
    """Likely values of the HINTED options, the likeliest first."""
    from replay_console.core import inspect_archive

    found = unselected = inspect_archive(job, sample=INSPECTED, secrets=secrets)
    if job.select:
        unselected = inspect_archive(replace(job, select=None), sample=INSPECTED, secrets=secrets)
    patterns = ([pattern] if pattern else [] for pattern in (found.timestamp_pattern, found.record_start))
    return dict(zip(HINTED, (unselected.selectors, found.timestamp_fields, *patterns), strict=True))
