"""--redrive: finds the messages that a consumer gave up on, from the advisories that JetStream sent."""

import asyncio
import sqlite3
from collections.abc import Sequence
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from replay_console.core.errors import ArchiveError
from replay_console.core.nats.consumer import StoredMessages
from replay_console.core.nats.errors import ApiError
from replay_console.core.nats.protocol import ServerMessage
from replay_console.core.nats.stream_reader import LOOKUPS
from replay_console.core.nats.streams import StoredMessage, StreamApi, is_stream_name
from replay_console.core.nats.subjects import any_of
from replay_console.core.system.units import SECOND

_GIVEN_UP = ("io.nats.jetstream.advisory.v1.max_deliver", "io.nats.jetstream.advisory.v1.terminated")
_CLOCK_SKEW = SECOND // 10  # between the servers of a cluster


class _Advisory(Struct):
    type: str
    stream: str = ""
    stream_seq: Annotated[int, Meta(ge=0, le=2**63 - 1)] = 0


class Redrive:
    """A message that several advisories point to is played once, for the first of them.

    So it must see all the advisories, and it plays only those from the sequence `first` on.
    """

    def __init__(self, only: Sequence[str], first: int) -> None:
        self._wanted = any_of(only or [">"])
        self._first = first
        self._firsts = sqlite3.connect("")  # an empty name gives a file that is deleted when it is closed
        self._firsts.execute(
            "CREATE TABLE firsts (stream, sequence, advisory, PRIMARY KEY (stream, sequence)) WITHOUT ROWID"
        )

    def close(self) -> None:
        self._firsts.close()

    async def resolve(
        self, api: StreamApi, advisories: StoredMessages
    ) -> tuple[StoredMessages, dict[int, str]]:
        """The messages, each with its advisory's sequence and time, and by row those that failed."""
        rows = list(map(StoredMessage, advisories.messages, advisories.sequences, advisories.times))
        found, errors = advisories.pick(()), {}
        for start in range(0, len(rows), LOOKUPS):
            some = rows[start : start + LOOKUPS]
            for row, result in zip(
                some, await asyncio.gather(*(self._find(api, row) for row in some)), strict=True
            ):
                if isinstance(result, str):
                    errors[len(found.sequences)] = result
                if result is not None:
                    found.add(row if isinstance(result, str) else row._replace(message=result))
        return found, errors

    async def _find(self, api: StreamApi, row: StoredMessage) -> ServerMessage | str | None:
        """The message, or why it cannot be played, or None if there is nothing to play."""
        try:
            advisory = msgspec.json.decode(row.message.payload, type=_Advisory)
        except (ValueError, RecursionError):
            advisory = _Advisory("")
        stream, sequence = advisory.stream, advisory.stream_seq
        if advisory.type.startswith("io.nats.") and advisory.type not in _GIVEN_UP:
            return None
        if advisory.type not in _GIVEN_UP or not is_stream_name(stream):
            return "it is not a JetStream advisory" if row.sequence >= self._first else None
        if self._first_advisory(stream, sequence, row.sequence) != row.sequence or row.sequence < self._first:
            return None
        try:
            stored = await api.next_message(stream, sequence)
        except ApiError as error:
            return f"cannot read message {sequence} of stream {stream} on {error}"
        # A message that is newer than its advisory belongs to a stream that was created again.
        if stored is None or stored.sequence != sequence or stored.time > row.time + _CLOCK_SKEW:
            return f"message {sequence} is no longer in stream {stream}"
        return stored.message if self._wanted.fullmatch(stored.message.subject) else None

    def _first_advisory(self, stream: str, sequence: int, advisory: int) -> int:
        """The first that points to this message. They are kept on disk, so that memory stays flat."""
        try:
            self._firsts.execute(
                "INSERT OR IGNORE INTO firsts VALUES (?, ?, ?)", (stream, sequence, advisory)
            )
            query = "SELECT advisory FROM firsts WHERE stream = ? AND sequence = ?"
            return int(self._firsts.execute(query, (stream, sequence)).fetchone()[0])
        except sqlite3.Error as error:
            raise ArchiveError(f"cannot note the advisories in the temporary folder: {error}") from None
