"""What the window remembers between runs. No secret is in it."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import asdict
from platformdirs import user_config_path

from replay_console.core import ReplayError, write_atomically

MOST_RECENT_JOBS = 8


class Settings(msgspec.Struct):
    recent_jobs: list[str] = []
    connections: dict[str, dict[str, Any]] = {}  # the connection options, by name
    keyring_accounts: list[str] = []  # asking the keyring for any other could prompt for nothing
    appearance: str = "system"
    layout: dict[str, bytes] = {}

    def read(self) -> None:
        """Raises OSError, or ReplayError for a damaged file, which is moved so that no save replaces it."""
        try:
            stored = msgspec.json.decode(_path().read_bytes(), type=Settings)
        except FileNotFoundError:
            return
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            kept = _path().replace(_path().with_suffix(".damaged.json"))
            raise ReplayError(f"{error}; the file is kept as {kept}") from None
        for name, value in asdict(stored).items():
            setattr(self, name, value)

    @contextmanager
    def changing(self, *, must_last: bool = False) -> Iterator[None]:
        """Saves the change on top of what other windows have saved. With `must_last`, raises OSError."""
        with suppress(OSError, ReplayError):
            self.read()
        yield
        with nullcontext() if must_last else suppress(OSError):
            _path().parent.mkdir(parents=True, exist_ok=True)
            write_atomically(_path(), msgspec.json.format(msgspec.json.encode(self)))

    def note_job(self, file: Path) -> None:
        with self.changing():
            names = dict.fromkeys([str(file.absolute()), *self.recent_jobs])
            self.recent_jobs = list(names)[:MOST_RECENT_JOBS]


def _path() -> Path:
    return user_config_path("replay-console") / "window.json"
