"""Asks JetStream about its streams, and creates them."""

import asyncio
import re
from base64 import b64decode
from collections.abc import Awaitable, Callable
from contextlib import closing, suppress
from datetime import datetime
from typing import Any, NamedTuple, TypeVar

import msgspec
from msgspec import Struct

from replay_console.core.errors import DestinationError, JobError
from replay_console.core.nats.client import Client
from replay_console.core.nats.connection import Connection
from replay_console.core.nats.errors import ApiError, Forbidden, NoAnswer, NoResponders, Unavailable
from replay_console.core.nats.protocol import ServerMessage
from replay_console.core.nats.settings import ConnectionSettings
from replay_console.core.system.loop_thread import run_on_thread
from replay_console.core.system.units import SECOND

T = TypeVar("T")

_TIMEOUT = 3
_LOOKUP_BYTES = 32 * 1024 * 1024  # asked for at once; a server disconnects us at 64 MiB of unsent answers
_FAST_INGEST = (2, 14)
_NOT_FOUND, _NO_SUCH_MESSAGE = 10059, 10037
_TEMPORARY = (10004, 10008, 10009, 10118)  # the cluster is incomplete or leaderless, or the stream offline


class ConsumerLimits(Struct, frozen=True):
    inactive_threshold: int = 0


class StreamConfig(Struct, frozen=True):
    name: str
    subjects: list[str] = []
    retention: str = "limits"
    discard: str = "old"
    max_msgs: int = -1
    max_bytes: int = -1
    max_age: int = 0
    max_msg_size: int = -1
    duplicate_window: int = 0
    no_ack: bool = False
    allow_batched: bool = False
    subject_transform: dict[str, str] | None = None
    consumer_limits: ConsumerLimits = ConsumerLimits()
    mirror: dict[str, Any] | None = None
    sources: list[dict[str, Any]] = []

    @property
    def origins(self) -> list[str]:
        """The streams that it copies messages from."""
        return [origin["name"] for origin in (self.mirror, *self.sources) if origin]

    @property
    def can_fill_up(self) -> bool:
        return self.discard == "new" and max(self.max_msgs, self.max_bytes) > 0


class StreamState(Struct, frozen=True):
    messages: int = 0
    bytes: int = 0
    first_seq: int = 0
    last_seq: int = 0
    num_deleted: int = 0  # between the first message and the last
    consumer_count: int = 0
    first_ts: str = ""
    last_ts: str = ""


class Placement(Struct, frozen=True):
    name: str = ""  # of the cluster


class StreamInfo(Struct, frozen=True):
    config: StreamConfig
    state: StreamState
    created: str = ""
    cluster: Placement = Placement()

    @property
    def is_clustered(self) -> bool:
        return bool(self.cluster.name)

    def replaces(self, created: str) -> bool:
        """Whether this is another stream than the one of its name that was created at that time.

        Server 2.9 can move a stream's creation time at a restart, but then it holds older messages.
        """
        holds_older = self.state.messages and nanoseconds(self.state.first_ts) < nanoseconds(self.created)
        return self.created != created and not holds_older


class StoredMessage(NamedTuple):
    message: ServerMessage
    sequence: int
    time: int


class StreamApi:
    """Raises Unavailable when there is no answer, and ApiError or Forbidden when the answer is no."""

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self._lookups = asyncio.Semaphore(max(_LOOKUP_BYTES // connection.max_payload, 1))

    async def request(self, action: str, **body: Any) -> Any:
        settings = self.connection.settings
        subject, server = f"{settings.jetstream_api}.{action}", settings.describe()
        try:
            reply = await self.connection.request(subject, msgspec.json.encode(body), _TIMEOUT)
            answer = msgspec.json.decode(reply.payload, type=dict[str, Any])
        except NoResponders:
            raise NoResponders(f"JetStream is not enabled on {server} for this account") from None
        except Forbidden:
            raise Forbidden(f"{server} refused us: no permission to ask JetStream for {action}") from None
        except (NoAnswer, msgspec.DecodeError):
            raise Unavailable(f"JetStream on {server} does not answer") from None
        if error := answer.get("error"):
            if error.get("err_code") in _TEMPORARY:
                raise Unavailable(f"{server}: {error['description']}")
            raise ApiError(f"{server}: {error['description']}", error.get("err_code", 0))
        return answer

    async def find(self, name: str) -> StreamInfo | None:
        try:
            return msgspec.convert(await self.request(f"STREAM.INFO.{name}"), StreamInfo)
        except ApiError as error:
            if error.code == _NOT_FOUND:
                return None
            raise

    async def require(self, name: str) -> StreamInfo:
        if (stream := await self.find(name)) is None:  # a node that has just started may not know it yet
            raise Unavailable(f"stream {name} no longer exists")
        return stream

    async def open(self, name: str) -> StreamInfo:
        """For a stream that the user has named, and that must be there now."""
        if (stream := await self.find(name)) is None:
            raise DestinationError(
                f"there is no stream named {name} on {self.connection.settings.describe()}"
            )
        return stream

    async def next_message(self, stream: str, sequence: int, subject: str = ">") -> StoredMessage | None:
        """The first message on `subject` at or after `sequence`."""
        try:
            async with self._lookups:
                answer = await self.request(f"STREAM.MSG.GET.{stream}", seq=sequence, next_by_subj=subject)
        except ApiError as error:
            if error.code != _NO_SUCH_MESSAGE:
                raise
            return None
        found = answer["message"]
        headers, payload = b64decode(found.get("hdrs", "")), b64decode(found.get("data", ""))
        message = ServerMessage(found["subject"].encode(), b"", headers, payload)
        return StoredMessage(message, found["seq"], nanoseconds(found["time"]))

    async def sequence_at(self, stream: StreamInfo, time: int) -> int:
        """The sequence before which every message was stored earlier than `time`, by bisection."""
        low, high = max(stream.state.first_seq, 1), stream.state.last_seq + 1
        while low < high:
            middle = (low + high) // 2
            found = await self.next_message(stream.config.name, middle)
            low, high = (found.sequence + 1, high) if found and found.time < time else (low, middle)
        return high

    async def names(self, subject: str = ">") -> list[str]:
        """The streams that take any subject that matches."""
        names: list[str] = []
        selection = {} if subject == ">" else {"subject": subject}
        while True:
            page = await self.request("STREAM.NAMES", offset=len(names), **selection)
            names += page["streams"] or []
            if not page["streams"] or len(names) >= page["total"]:
                return names

    async def create(self, name: str, subjects: list[str], action: str = "CREATE") -> None:
        """The action UPDATE gives new subjects to a stream that was made here."""
        config: dict[str, Any] = {"name": name, "subjects": subjects, "storage": "file", "discard": "new"}
        if self.connection.version >= _FAST_INGEST:
            config["allow_batched"] = True
        try:
            await self.request(f"STREAM.{action}.{name}", **config)
        except ApiError as error:
            raise ApiError(f"cannot create the stream {name} on {error}", error.code) from None


def ask(settings: ConnectionSettings, question: Callable[[StreamApi], Awaitable[T]]) -> T:
    """Connect, and block until JetStream has answered. Raises DestinationError."""
    return run_on_thread(Client(settings).run(lambda connection: question(StreamApi(connection))))


class ServerReport(Struct, frozen=True):
    version: str
    streams: list[StreamInfo] | None  # None if JetStream is off, or this user may not ask it


async def describe_server(settings: ConnectionSettings) -> ServerReport:
    """Connect, and list the streams by name. Raises DestinationError or JobError."""
    with closing(await Client(settings).connect()) as connection:
        api, streams = StreamApi(connection), None
        with suppress(DestinationError):
            streams = [stream for name in sorted(await api.names()) if (stream := await api.find(name))]
        if isinstance(connection.failure, Unavailable):
            raise connection.failure
        return ServerReport(connection.info["version"], streams)


async def is_alone(connection: Connection) -> bool:
    """Whether the server has no accounts, cluster or leaf nodes, so that a message cannot go elsewhere."""
    try:
        reply = await connection.request("$SYS.REQ.ACCOUNT.PING.STATZ", b"", 1)
        account = msgspec.json.decode(reply.payload)["data"]["account_statz"][0]
    except (Unavailable, Forbidden, ValueError, LookupError, TypeError):
        return False
    return account["acc"] == "$G" and not account["leafnodes"] and "cluster" not in connection.info


def is_stream_name(name: str) -> bool:
    return bool(re.fullmatch(r"[^\s.*>/\\]{1,255}", name)) and name.isprintable()


def check_stream_name(name: str | None, field: str) -> None:
    if name is not None and not is_stream_name(name):
        raise JobError(f"{name!r} is no stream name: leave out spaces and . * > / \\", field)


def nanoseconds(stamp: str) -> int:
    """Read a time as the server writes it: RFC 3339 in UTC."""
    seconds, _, fraction = stamp.removesuffix("Z").partition(".")
    return int(datetime.fromisoformat(f"{seconds}Z").timestamp()) * SECOND + int(fraction.ljust(9, "0"))
