"""The streams that an output publishes into, and what their settings mean for it."""

import re
from dataclasses import dataclass
from functools import cached_property

from replay_console.core.errors import DestinationError
from replay_console.core.nats.errors import Forbidden
from replay_console.core.nats.streams import Stream, StreamApi
from replay_console.core.nats.subjects import matcher_of_any
from replay_console.core.system.units import SECOND

_DEFAULT_WINDOW = 120.0


@dataclass(frozen=True)
class Targets:
    """Empty for a user who may publish, but may not ask about streams."""

    streams: list[Stream]

    @property
    def sole(self) -> Stream | None:
        return self.streams[0] if len(self.streams) == 1 else None

    @property
    def duplicate_window(self) -> float:
        """In seconds."""
        return min((one.config.duplicate_window / SECOND for one in self.streams), default=_DEFAULT_WINDOW)

    @property
    def may_leave_gaps(self) -> bool:
        """A message can be lost, or refused for now, while the next one is stored."""
        return any(one.is_clustered or one.config.can_fill_up for one in self.streams)

    @property
    def can_make_room(self) -> bool:
        """Consumers or age remove messages, so a full stream may have room later."""
        return any(one.config.retention != "limits" or one.config.max_age for one in self.streams)

    def size_limit(self, max_payload: int) -> tuple[int, str]:
        """The most bytes that a message may have, and whose limit that is."""
        if self.sole and 0 < self.sole.config.max_msg_size < max_payload:
            return self.sole.config.max_msg_size, f"stream {self.sole.config.name}'s max_msg_size"
        return max_payload, "the server's max_payload"

    @cached_property
    def coverage(self) -> re.Pattern[bytes]:
        """Fully matches the subjects that some stream takes."""
        subjects = [subject for one in self.streams for subject in one.config.subjects] or [">"]
        return matcher_of_any(subjects)


async def find_targets(api: StreamApi, subjects: list[str], create: str | None) -> Targets:
    """Raises DestinationError if no stream would take these subjects."""
    if create is not None and await api.find(create) is None:
        await api.create(create, subjects)
    try:
        names = {name for subject in subjects for name in await api.names(subject)}
        targets = await refresh(api, sorted(names))
    except Forbidden:
        return Targets([])
    if not names:
        advice = (
            "--create-stream NAME creates one"
            if create is None
            else f"{create} exists with other subjects, so give --create-stream another name"
        )
        raise DestinationError(f"no stream covers this subject: {', '.join(subjects)}; {advice}")
    for stream in targets.streams:
        if stream.config.no_ack:
            raise DestinationError(f"stream {stream.config.name} is set to no_ack, so it can confirm nothing")
    return targets


async def refresh(api: StreamApi, names: list[str]) -> Targets:
    return Targets([await api.require(name) for name in names])
