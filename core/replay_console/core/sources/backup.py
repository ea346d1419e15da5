"""The source for a folder that `nats stream backup` wrote.

Its data is in the server's own formats, and may still hold deleted messages. So a private server restores
it, and it is then read as a stream.
"""

import glob
import hashlib
import os
from collections.abc import Generator
from contextlib import ExitStack
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct

from replay_console.core.cursor import Position
from replay_console.core.errors import ArchiveError, DestinationError, JobError
from replay_console.core.nats.local_server import LocalServer
from replay_console.core.nats.settings import ConnectionSettings
from replay_console.core.nats.streams import (
    StreamApi,
    StreamConfig,
    StreamInfo,
    StreamState,
    ask,
    is_stream_name,
)
from replay_console.core.sources.backup_folders import backup_data
from replay_console.core.sources.base import ReadOptions
from replay_console.core.sources.batching.batcher import Block, Part
from replay_console.core.sources.fingerprint import Fingerprint
from replay_console.core.sources.stream import StreamSource
from replay_console.core.system.units import counted

_ANY_SIZE = "max_payload: 64MB"  # the most that a server allows; it restores no larger message
_CHUNK = 512 * 1024
_TIMEOUT = 3600  # seconds; the server unpacks the whole backup before its last answer

# All other settings go: limits would remove old messages, and a mirror or a cluster needs other servers.
_KEPT_SETTINGS = ("name", "compression", "allow_msg_ttl", "allow_msg_counter")


class BackupSource(StreamSource):
    def _open(self) -> tuple[list[ConnectionSettings], list[StreamInfo]]:
        if self.job.follow:
            raise JobError("a backup does not grow, so it cannot be followed", "follow")
        self._folders = list(dict.fromkeys(folder for path in self.job.paths for folder in _backups_in(path)))
        backups = [_describe(Path(folder).expanduser()) for folder in self._folders]
        is_masked = bool(self.job.mask)
        if is_masked and (old := next((backup for backup in backups if not backup.holds_messages), None)):
            raise JobError(
                f"{old.data.parent} comes from a server before 2.15, and nats-server unpacks such a backup "
                "unencrypted, which --mask does not allow. Restore it with `nats stream restore` to a server "
                "that may hold it, and play stream:NAME from there with --source-server",
                "mask",
            )
        names = [backup.config["name"] for backup in backups]
        # One server cannot hold a name twice.
        turns = [names[:at].count(name) for at, name in enumerate(names)]
        with ExitStack() as starting:
            servers = (LocalServer(config=_ANY_SIZE, is_encrypted=is_masked) for _ in range(max(turns) + 1))
            urls = [starting.enter_context(server).url for server in servers]
            settings = [ConnectionSettings(servers=(urls[turn],)) for turn in turns]
            streams = [ask(server, backup.restore) for server, backup in zip(settings, backups, strict=True)]
            self._servers = starting.pop_all()
        self._expired = list(map(_Backup.missing_from, backups, streams))
        return settings, streams

    def blocks(self, part: Part, position: Position, reading: ReadOptions) -> Generator[Block]:
        yield from super().blocks(part, position, reading)
        if count := self._expired[part.id]:
            raise ArchiveError(
                f"nats-server did not restore {counted(count, 'message')} with an expired Nats-TTL"
            )

    def parts(self) -> list[Part]:
        return [part._replace(name=self._folders[part.id]) for part in super().parts()]

    def fingerprint(self, part: Part) -> Fingerprint:
        """The restored stream is new each time, but its messages are the same."""
        state = msgspec.json.encode(self._streams[part.id].state)
        return Fingerprint(part.key, None, self._ends[part.id], hashlib.sha256(state).hexdigest()[:32])

    def resume_with(self, known: object) -> None:
        pass

    def change_since(self, part: Part, known: Fingerprint, *, is_finished: bool) -> str | None:
        return (
            None if self.fingerprint(part) == known else f"{part.name} is another backup than it was made for"
        )

    def subject_patterns(self) -> None:
        return None

    def is_fed_by(self, subjects: object) -> bool:
        return False

    def close(self) -> None:
        self._servers.close()


def _backups_in(path: str) -> list[str]:
    return (
        [path]
        if backup_data(path)
        else sorted(glob.glob(os.path.join(glob.escape(os.path.expanduser(path)), "*")))
    )


class _Description(Struct):
    config: dict[str, Any]
    state: dict[str, Any]


class _Backup(NamedTuple):
    data: Path
    config: dict[str, Any]
    state: dict[str, Any]
    holds_messages: bool  # as since server 2.15, and not the server's own files

    async def restore(self, api: StreamApi) -> StreamInfo:
        """Raises JobError."""
        folder, version = self.data.parent, api.connection.info["version"]
        if self.holds_messages and api.connection.version < (2, 15):
            raise JobError(
                f"{folder} needs nats-server 2.15 or later on the PATH, which has {version}", "path"
            )
        try:
            await self._send(api)
        except (DestinationError, OSError) as error:
            raise JobError(
                f"{self.data} is damaged, or too new for nats-server {version}: {error}", "path"
            ) from None
        stream, described = await api.open(self.config["name"]), msgspec.convert(self.state, StreamState)
        missing = self.missing_from(stream)
        has_expired = missing > 0 and self.holds_messages and self.config.get("allow_msg_ttl")
        if stream.state.last_seq < described.last_seq or (missing and not has_expired):
            count, held = counted(described.messages, "message"), stream.state.messages
            raise JobError(f"{folder} should hold {count}, but {held:,} could be restored", "path")
        return stream

    def missing_from(self, stream: StreamInfo) -> int:
        described = msgspec.convert(self.state, StreamState)
        late = stream.state.last_seq - described.last_seq  # these arrived while the backup was made
        return described.messages + late - stream.state.messages

    async def _send(self, api: StreamApi) -> None:
        config = {key: self.config[key] for key in _KEPT_SETTINGS if key in self.config} | {"storage": "file"}
        begun = await api.request(f"STREAM.RESTORE.{config['name']}", config=config, state=self.state)
        with self.data.open("rb") as file:
            for chunk in chain(iter(partial(file.read, _CHUNK), b""), [b""]):  # an empty one ends it
                answer = (await api.connection.request(begun["deliver_subject"], chunk, _TIMEOUT)).payload
                if answer.startswith(b"-ERR"):
                    raise DestinationError(answer[4:].decode(errors="replace").strip(" '"))
                if error := answer and msgspec.json.decode(answer).get("error"):
                    raise DestinationError(error["description"])


def _describe(folder: Path) -> _Backup:
    description, data = folder / "backup.json", backup_data(str(folder))
    try:
        described = msgspec.json.decode(description.read_bytes(), type=_Description)
        msgspec.convert(described.state, StreamState)
        if not is_stream_name(msgspec.convert(described.config, StreamConfig).name):
            raise ValueError("it names no stream")
    except (OSError, ValueError) as error:
        raise JobError(f"cannot read {description}: {error}", "path") from None
    if data is None:
        raise JobError(f"{folder} has a backup.json, but no data", "path")
    try:
        with data.open("rb") as file:  # compression leaves the first bytes as they are
            return _Backup(data, described.config, described.state, b"NATSARC1" in file.read(40))
    except OSError as error:
        raise JobError(f"cannot read {data}: {error.strerror}", "path") from None
