"""The source for a folder that `nats stream backup` wrote.

Its data is a compressed copy of the server's own files, which still hold deleted messages. So a private
server restores it, and it is then read as a stream.
"""

import glob
import hashlib
import os
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from replay_console.core.errors import DestinationError, JobError
from replay_console.core.nats.local_server import LocalServer
from replay_console.core.nats.settings import ConnectionSettings
from replay_console.core.nats.streams import Stream, StreamApi, StreamState, is_stream_name
from replay_console.core.sources.batching import Part
from replay_console.core.sources.choice import backup_data
from replay_console.core.sources.fingerprint import Fingerprint
from replay_console.core.sources.stream import StreamSource, ask
from replay_console.core.system.units import counted

_CHUNK = 512 * 1024
_TIMEOUT = 3600  # seconds; the server unpacks the whole backup before its last answer

# All other settings go: limits would remove old messages, and a mirror or a cluster needs other servers.
_KEPT_SETTINGS = ("name", "compression", "allow_msg_ttl", "allow_msg_counter")


class _Description(Struct):
    config: dict[str, Any]
    state: dict[str, Any]


class BackupSource(StreamSource):
    def _open(self) -> tuple[list[ConnectionSettings], list[Stream]]:
        if self.job.follow:
            raise JobError("a backup does not grow, so it cannot be followed", "follow")
        self._folders = list(dict.fromkeys(folder for path in self.job.paths for folder in _backups_in(path)))
        self._servers = ExitStack()
        with self._servers as starting:
            restored = [_restore(Path(folder).expanduser(), starting) for folder in self._folders]
            self._servers = starting.pop_all()
        return [settings for settings, _ in restored], [stream for _, stream in restored]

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


def _restore(folder: Path, servers: ExitStack) -> tuple[ConnectionSettings, Stream]:
    """Each backup gets a server of its own, since two may be of the same stream."""
    try:
        described = msgspec.json.decode((folder / "backup.json").read_bytes(), type=_Description)
        expected, name = msgspec.convert(described.state, StreamState), described.config.get("name")
        if not (isinstance(name, str) and is_stream_name(name)):
            raise ValueError("it names no stream")
    except (OSError, ValueError) as error:
        raise JobError(f"cannot read {folder / 'backup.json'}: {error}", "path") from None
    settings = ConnectionSettings(servers=(servers.enter_context(LocalServer()).url,), local=True)
    config = {key: value for key, value in described.config.items() if key in _KEPT_SETTINGS}

    async def restore(api: StreamApi) -> Stream:
        data = backup_data(str(folder))
        if data is None:
            raise JobError(f"{folder} has a backup.json, but no data", "path")
        if data.name == "stream.arc.s2" and api.version < (2, 15):
            version = api.connection.info["version"]
            raise JobError(
                f"{folder} needs nats-server 2.15 or later on the PATH, which has {version}", "path"
            )
        try:
            begun = await api.request(
                f"STREAM.RESTORE.{name}", config=config | {"storage": "file"}, state=described.state
            )
            with data.open("rb") as file:
                while True:  # an empty chunk ends the transfer
                    chunk = file.read(_CHUNK)
                    answer = (await api.connection.request(begun["deliver_subject"], chunk, _TIMEOUT)).payload
                    if answer.startswith(b"-ERR") or b'"error":' in answer:
                        raise DestinationError(_description(answer))
                    if not chunk:
                        return await api.open(name)
        except (DestinationError, OSError) as error:
            version = api.connection.info["version"]
            raise JobError(
                f"{data} is damaged, or too new for nats-server {version}: {error}", "path"
            ) from None

    stream = ask(settings, restore)
    held = stream.state
    late = held.last_seq - expected.last_seq  # these arrived while the backup was made, and are not described
    if late < 0 or held.messages - late != expected.messages:
        count = counted(expected.messages, "message")
        raise JobError(f"{folder} should hold {count}, but {held.messages:,} could be restored", "path")
    return settings, stream


def _description(answer: bytes) -> str:
    if answer.startswith(b"-ERR"):
        return answer[4:].decode(errors="replace").strip(" '")
    return str(msgspec.json.decode(answer)["error"]["description"])
