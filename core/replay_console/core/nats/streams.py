"""Asks JetStream about its streams, and creates them."""

import re
from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec import Struct
from nats import errors
from nats.aio.client import Client

from replay_console.core.errors import DestinationError, JobError
from replay_console.core.nats.connection import Unavailable
from replay_console.core.nats.settings import ConnectionSettings

_TIMEOUT = 3
_FAST_INGEST = (2, 14)
_NOT_FOUND = 10059
_PASSING = (10004, 10008, 10009, 10118)  # the cluster is incomplete or leaderless, or the stream offline


class ApiError(DestinationError):
    """JetStream understood the request, and said no."""

    def __init__(self, description: str, code: int) -> None:
        super().__init__(description)
        self.code = code


class Forbidden(DestinationError):
    """This user may not make the request."""


class StreamConfig(Struct, frozen=True):
    name: str
    subjects: list[str] = []
    retention: str = "limits"
    discard: str = "old"
    max_msgs: int = -1
    max_bytes: int = -1
    max_msgs_per_subject: int = -1
    max_age: int = 0
    max_msg_size: int = -1
    duplicate_window: int = 0
    no_ack: bool = False
    allow_batched: bool = False

    @property
    def can_fill_up(self) -> bool:
        return self.discard == "new" and max(self.max_msgs, self.max_bytes, self.max_msgs_per_subject) > 0


class StreamState(Struct, frozen=True):
    last_seq: int = 0


class Placement(Struct, frozen=True):
    name: str = ""  # of the cluster


class Stream(Struct, frozen=True):
    config: StreamConfig
    state: StreamState
    cluster: Placement = Placement()

    @property
    def is_clustered(self) -> bool:
        return bool(self.cluster.name)


class StreamApi:
    """Raises Unavailable when there is no answer, and ApiError or Forbidden when the answer is no."""

    def __init__(self, client: Client, settings: ConnectionSettings) -> None:
        self._client = client
        self._settings = settings

    @property
    def version(self) -> tuple[int, int]:
        version = self._client.connected_server_version
        return version.major, version.minor

    async def request(self, action: str, **body: Any) -> Any:
        subject = f"{self._settings.jetstream_api}.{action}"
        server = self._settings.describe()
        try:
            reply = await self._client.request(subject, msgspec.json.encode(body), timeout=_TIMEOUT)
            answer = msgspec.json.decode(reply.data, type=dict[str, Any])
        except errors.NoRespondersError:
            raise Unavailable(f"JetStream is not enabled on {server} for this account") from None
        except (errors.Error, OSError, msgspec.DecodeError):
            if "permissions violation" in str(self._client.last_error):
                raise Forbidden(f"{server} refused us: no permission to ask JetStream for {action}") from None
            raise Unavailable(f"JetStream on {server} does not answer") from None
        if error := answer.get("error"):
            if error.get("err_code") in _PASSING:
                raise Unavailable(f"{server}: {error['description']}")
            raise ApiError(f"{server}: {error['description']}", error.get("err_code", 0))
        return answer

    async def find(self, name: str) -> Stream | None:
        try:
            return msgspec.convert(await self.request(f"STREAM.INFO.{name}"), Stream)
        except ApiError as error:
            if error.code == _NOT_FOUND:
                return None
            raise

    async def require(self, name: str) -> Stream:
        if (stream := await self.find(name)) is None:  # a node that has just started may not know it yet
            raise Unavailable(f"stream {name} no longer exists")
        return stream

    async def names(self, subject: str = ">") -> list[str]:
        """The streams that take any subject that matches."""
        names: list[str] = []
        selection = {} if subject == ">" else {"subject": subject}
        while True:
            page = await self.request("STREAM.NAMES", offset=len(names), **selection)
            names += page["streams"] or []
            if not page["streams"] or len(names) >= page["total"]:
                return names

    async def create(self, name: str, subjects: list[str]) -> None:
        config: dict[str, Any] = {"name": name, "subjects": subjects, "storage": "file", "discard": "new"}
        if self.version >= _FAST_INGEST:
            config["allow_batched"] = True
        try:
            await self.request(f"STREAM.CREATE.{name}", **config)
        except ApiError as error:
            raise ApiError(f"cannot create the stream {name} on {error}", error.code) from None


async def list_streams(client: Client, settings: ConnectionSettings) -> dict[str, list[str]]:
    """The subjects of each stream, by its name. Raises DestinationError."""
    api = StreamApi(client, settings)
    streams = [await api.find(name) for name in await api.names()]
    return {stream.config.name: stream.config.subjects for stream in streams if stream}


def check_stream_name(name: str | None, field: str) -> None:
    if name is not None and not (re.fullmatch(r"[^\s.*>/\\]{1,255}", name) and name.isprintable()):
        raise JobError(f"{name!r} is no stream name: leave out spaces and . * > / \\", field)


def sequence_place(tokens: Sequence[bytes]) -> int:
    """In $JS.ACK.[domain.account.]stream.consumer.deliveries.SEQUENCE.count.time.pending, cut at its dots."""
    return 5 if len(tokens) == 9 else 7
