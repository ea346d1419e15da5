"""What the window remembers between runs. No secret is in it."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
from platformdirs import user_config_path

from replay_console.core.storing import write_atomically

MOST_RECENT_JOBS = 8


class Habits(msgspec.Struct):
    recent_jobs: list[str] = []
    connections: dict[str, dict[str, Any]] = {}  # the connection options, by name
    keyring_accounts: list[str] = []  # asking the keyring for any other could prompt for nothing
    appearance: str = "system"
    layout: dict[str, bytes] = {}

    @classmethod
    def load(cls) -> "Habits":
        try:
            return msgspec.json.decode(_path().read_bytes(), type=cls)
        except (OSError, msgspec.DecodeError):
            return cls()

    def save(self) -> None:
        """Raises OSError."""
        _path().parent.mkdir(parents=True, exist_ok=True)
        write_atomically(_path(), msgspec.json.format(msgspec.json.encode(self)))

    def save_if_possible(self) -> None:
        with suppress(OSError):
            self.save()

    def note_job(self, file: Path) -> None:
        self.recent_jobs = list(dict.fromkeys([str(file.absolute()), *self.recent_jobs]))[:MOST_RECENT_JOBS]
        self.save_if_possible()


def _path() -> Path:
    return user_config_path("replay-console") / "window.json"
