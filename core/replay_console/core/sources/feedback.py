"""Tells whether a job's messages would be stored in the stream that it reads."""

from collections.abc import Sequence
from contextlib import suppress

from replay_console.core.errors import DestinationError
from replay_console.core.job.model import Job
from replay_console.core.nats.settings import ConnectionSettings
from replay_console.core.nats.streams import StreamApi, StreamInfo, ask
from replay_console.core.nats.subjects import intersections


def feeds(
    job: Job,
    subjects: Sequence[str],
    destination: ConnectionSettings,
    stream: StreamInfo,
    source: ConnectionSettings,
) -> bool:
    """Whether a message to one of `subjects` on `destination` comes back from `stream` on `source`."""
    origins = [stream]
    is_same = not set(destination.servers).isdisjoint(source.servers)
    if destination.servers:
        with suppress(DestinationError):  # then only the addresses can tell
            origins = ask(destination, lambda api: _with_origins(api, stream))
            is_same = bool(origins)
    if not is_same:
        return False
    if job.redrive:  # a message that goes to its own subject may fail again, and make a new advisory
        return job.follow and ">" in subjects
    if len(origins) == 1 and job.only and not stream.config.subject_transform:
        subjects = intersections(subjects, job.only)
    return any(intersections(origin.config.subjects, subjects) for origin in origins)


async def _with_origins(api: StreamApi, stream: StreamInfo) -> list[StreamInfo]:
    """The stream and all that it mirrors or sources; none if this account does not have that very stream."""
    there = await api.find(stream.config.name)
    found = [there] if there and there.created == stream.created else []
    for one in found:
        for name in one.config.origins:
            if all(name != known.config.name for known in found) and (origin := await api.find(name)):
                found.append(origin)
    return found
