"""The streams that an output publishes into, and what their settings mean for it.

A subject that no stream lists may still reach one, through a mapping, a service import or a leaf node.
Only publishing to it can tell. Such a subject is called unlisted here, and such a stream hidden.
"""

import re
from collections.abc import Collection, Iterable
from contextlib import suppress

from replay_console.core.errors import DestinationError
from replay_console.core.nats.errors import ApiError, Forbidden, NoResponders, Unavailable
from replay_console.core.nats.streams import StreamApi, StreamInfo, is_alone
from replay_console.core.nats.subjects import any_of, few
from replay_console.core.outputs.nats.jetstream.retention import wanted_subjects

_MOST_REMEMBERED = 10_000  # unlisted subjects
_MOST_TRIES = 100  # unlisted subjects that reach no stream, before the rest are not tried


class Targets:
    def __init__(self, create: str | None) -> None:
        self.streams: dict[str, StreamInfo] = {}
        self.unlisted: dict[bytes, bool] = {}  # whether a stream has answered for each
        self.reaches_hidden_stream = False
        self.is_mapped = False  # another stream answered than the one that lists the subject
        self._create = create
        self._has_looked = self._has_created = self._is_remote = False
        self._may_ask = True
        self._listed: dict[str, re.Pattern[bytes]] = {}  # by stream
        self._wanted: dict[str, re.Pattern[bytes]] = {}  # by interest stream
        self._uncovered: set[bytes] = set()
        self._tries_left = _MOST_TRIES

    @property
    def sole(self) -> StreamInfo | None:
        return next(iter(self.streams.values())) if len(self.streams) == 1 else None

    # Asking the server.

    async def refresh(self, api: StreamApi, names: Iterable[str]) -> None:
        """Look at these streams again. Raises DestinationError if one is gone."""
        info, prefix = api.connection.info, api.connection.settings.jetstream_api
        self._is_remote = not info.get("jetstream") or prefix not in (
            "$JS.API",
            f"$JS.{info.get('domain')}.API",
        )
        with suppress(Forbidden):
            for name in names:
                if (stream := await api.find(name)) is None:
                    # A node of a cluster that has just started may not know it yet.
                    kind = Unavailable if "cluster" in info or self._is_remote else DestinationError
                    raise kind(f"stream {name} no longer exists, so it has lost what it acknowledged")
                await self._add(api, stream)

    async def adopt(self, api: StreamApi, name: str, sequence: int) -> bool:
        """Look up a stream that answered for a subject which it does not list."""
        with suppress(Forbidden, NoResponders, ApiError):
            if (stream := await api.find(name)) and stream.state.last_seq >= sequence:
                if stream.config.retention == "interest" and not stream.state.consumer_count:
                    raise DestinationError(_no_interest(name, "no consumer"))
                await self._add(api, stream)
        return name in self.streams

    async def names(self, api: StreamApi, subjects: list[str]) -> set[str]:
        """Of the streams that list any of these subjects; none if we cannot ask."""
        try:
            return {name for subject in subjects if self._may_ask for name in await api.names(subject)}
        except (Forbidden, NoResponders, ApiError) as error:  # the last two: JetStream is off
            if not isinstance(error, Forbidden) and (self.streams or await is_alone(api.connection)):
                raise
            self._may_ask = False
            return set()

    async def look_up(self, api: StreamApi, subjects: list[str]) -> None:
        """Find the streams for these subjects. Raises DestinationError if they cannot reach any."""
        is_first = not self._has_looked
        if self._create is not None and is_first and await api.find(self._create) is None:
            await api.create(self._create, few(subjects))
            self._has_created = True
        for name in sorted(await self.names(api, subjects) - self.streams.keys()):
            await self._add(api, await api.require(name))
        new = self.split(subject.encode() for subject in subjects)[1]
        if new and self._has_created and self._create and not is_first:  # the subjects of a pipe come late
            listed = self.streams[self._create].config.subjects
            with suppress(ApiError):
                await api.create(self._create, few([*listed, *map(bytes.decode, new)]), action="UPDATE")
                await self.refresh(api, [self._create])
        if len(self.unlisted) > _MOST_REMEMBERED:
            self.unlisted.clear()
        self.unlisted |= dict.fromkeys(new, False)
        if is_first and self._may_ask:
            await self._check_first(api, subjects)
        self._has_looked = True

    async def _check_first(self, api: StreamApi, subjects: list[str]) -> None:
        if not self.streams and (self._create or (await is_alone(api.connection) and not await api.names())):
            raise self.no_stream(", ".join(subjects))
        unwanted = self.refusals({one.encode() for one in subjects if not re.search(r"[*>]", one)})
        idle = [name for name in self._wanted if not self.streams[name].state.consumer_count]
        if idle and len(idle) == len(self.streams):
            raise DestinationError(_no_interest(idle[0], "no consumer"))
        if len(unwanted) == len(subjects):
            raise DestinationError(min(unwanted.values()))

    async def _add(self, api: StreamApi, stream: StreamInfo) -> None:
        name = stream.config.name
        if stream.config.no_ack:
            raise DestinationError(f"stream {name} is set to no_ack, so it can confirm nothing")
        if stream.config.retention == "interest":
            self._wanted[name] = await wanted_subjects(api, stream)
        self.streams[name], self._listed[name] = stream, any_of(stream.config.subjects)

    # Subjects.

    def split(self, subjects: Iterable[bytes]) -> tuple[list[str], set[bytes]]:
        """The streams that list any of these subjects, and the subjects that none lists."""
        names, rest = [], set(subjects)
        for name, listed in self._listed.items():
            if taken := set(filter(listed.fullmatch, rest)):
                names.append(name)
                rest -= taken
        return names, rest

    def refusals(self, subjects: set[bytes]) -> dict[bytes, str]:
        """The subjects whose messages no stream would keep, and why."""
        uncovered = subjects & self._uncovered
        if self._tries_left <= 0 and not self.reaches_hidden_stream:
            uncovered = self.split(subjects)[1] & self.unlisted.keys()
        reasons = {subject: f"no stream covers this subject: {subject.decode()}" for subject in uncovered}
        for name, wanted in self._wanted.items():
            for subject in filter(self._listed[name].fullmatch, subjects):
                if not wanted.fullmatch(subject):
                    reasons[subject] = _no_interest(name, f"no consumer for {subject.decode()}")
        return reasons

    def give_up_on(self, subject: bytes, *, was_silent: bool) -> None:
        """No stream took this unlisted subject. After one silence, no more are waited for."""
        if len(self._uncovered) > _MOST_REMEMBERED:
            self._uncovered.clear()
        self._uncovered.add(subject)
        self._tries_left -= _MOST_TRIES if was_silent else 1

    def no_stream(self, subjects: str) -> DestinationError:
        advice = "--create-stream NAME creates one"
        if self._create is not None:
            advice = f"{self._create} exists with other subjects, so give --create-stream another name"
        elif not self._may_ask:
            advice = "JetStream is off for this account, or this user may not ask it"
        return DestinationError(f"no stream covers this subject: {subjects}; {advice}")

    # Settings.

    def gap_risk(self, names: Collection[str]) -> str | None:
        """Why a message for these streams can be lost, or refused for now, while the next one is stored."""
        if not names:
            return "the stream for this subject cannot be looked up"
        for name in names:
            if self._is_remote:
                return f"stream {name} is on another server"
            if self.streams[name].is_clustered:
                return f"stream {name} is in a cluster"
            if self.streams[name].config.can_fill_up:
                return f"stream {name} can fill up"
        return None

    def can_make_room(self, name: str) -> bool:
        """Consumers or age remove messages, so a full stream may have room later."""
        stream = self.streams.get(name)
        return stream is not None and (stream.config.retention != "limits" or stream.config.max_age > 0)

    def size_limit(self, names: list[str], max_payload: int) -> tuple[int, str]:
        """The most bytes that a message for these streams may have, and whose limit that is."""
        if len(names) == 1 and 0 < (limit := self.streams[names[0]].config.max_msg_size) < max_payload:
            return limit, f"stream {names[0]}'s max_msg_size"
        return max_payload, "the server's max_payload"


def _no_interest(stream: str, lack: str) -> str:
    return (
        f"stream {stream} has interest retention and {lack}, so it would keep nothing; add a consumer first"
    )
