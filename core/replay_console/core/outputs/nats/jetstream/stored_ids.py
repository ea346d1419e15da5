"""Reads the end of a stream, to learn which of a run's messages it already holds."""

import re
from contextlib import closing
from dataclasses import dataclass, field
from typing import NamedTuple

from replay_console.core.errors import DestinationError
from replay_console.core.nats.client import Client
from replay_console.core.nats.errors import Unavailable
from replay_console.core.nats.stream_reader import StreamReader
from replay_console.core.nats.streams import StreamInfo

_ATTEMPTS = 3  # a cluster may put the consumer on a node that has just died


class Stored(NamedTuple):
    stream: str
    sequence: int


@dataclass
class StoredIds:
    stored: dict[bytes, Stored] = field(default_factory=dict)  # by our id
    unread: int = 0  # messages that could not be read, any of which may be ours
    reason: str = ""  # why not


async def search(client: Client, stream: StreamInfo, after: int, mark: str, found: StoredIds) -> None:
    """Add to `found` the messages past sequence `after` whose ids begin with `mark`."""
    name, unread = stream.config.name, stream.state.last_seq - after
    reader = StreamReader(name, first=after + 1, last=stream.state.last_seq, headers_only=True)
    our_id = re.compile(rb"\n(?:Nats-Msg|Replay-Console)-Id: (%b[^\r]*)" % mark.encode())
    reason = "they have been removed"
    if stream.config.retention != "limits":  # its consumers may have removed ours already
        reason = f"its retention is {stream.config.retention}"
    elif unread:
        for _ in range(_ATTEMPTS):
            try:
                with closing(await client.connect()) as connection:  # a refusal would end the output's own
                    async for stored in reader.read(connection):
                        unread -= len(stored.sequences)
                        for sequence, headers in zip(stored.sequences, stored.messages.headers, strict=True):
                            if ours := our_id.search(headers):
                                found.stored[ours[1]] = Stored(name, sequence)
                break
            except DestinationError as error:
                reason = str(error)
                if not isinstance(error, Unavailable):
                    break
    if unread:
        found.unread += unread
        found.reason = f"{unread:,} messages of stream {name} cannot be checked ({reason})"
