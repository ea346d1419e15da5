"""The keys of sent messages that nothing has answered yet, each with the time at which it was due."""

from collections import deque
from collections.abc import Iterable
from itertools import islice
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import sqlite3

MOST_IN_MEMORY = 250_000
_MOVED_AT_ONCE = 500  # few enough that the run does not stall


class WaitingKeys:
    """A key is a hash. The oldest wait in a temporary file, so even a very late answer finds its message."""

    def __init__(self, most_in_memory: int = MOST_IN_MEMORY) -> None:
        self._most_in_memory = most_in_memory
        self._dues: dict[int, int | deque[int]] = {}  # a deque only for a key that is waiting several times
        self._in_memory = self._in_file = 0
        self._file: sqlite3.Connection | None = None

    def __len__(self) -> int:
        return self._in_memory + self._in_file

    def add(self, messages: Iterable[tuple[int, int]]) -> None:
        """Each is a key and a time. Raises sqlite3.Error."""
        dues, count = self._dues, 0
        for key, due in messages:
            count += 1
            if (earlier := dues.get(key)) is None:
                dues[key] = due
            elif isinstance(earlier, int):
                dues[key] = deque((earlier, due))
            else:
                earlier.append(due)
        self._in_memory += count
        while self._in_memory > self._most_in_memory:
            self._move_oldest_to_file()

    def take(self, keys: Iterable[int]) -> list[int]:
        """The due times of the messages that these answer. Of several with one key, the oldest is taken."""
        dues, found, from_file = self._dues, [], 0
        for key in keys:
            if self._in_file and (old := self._take_from_file(key)) is not None:
                found.append(old)
                from_file += 1
            elif isinstance(due := dues.pop(key, None), int):
                found.append(due)
            elif due is not None:
                found.append(due.popleft())
                dues[key] = due if len(due) > 1 else due[0]
        self._in_memory -= len(found) - from_file
        return found

    def close(self) -> None:
        if self._file is not None:
            self._file.close()

    def _move_oldest_to_file(self) -> None:
        if self._file is None:
            import sqlite3

            self._file = sqlite3.connect("")  # an empty name gives a file that is deleted when it is closed
            self._file.executescript(
                "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -16000;"
                "CREATE TABLE waiting (key, due); CREATE INDEX by_key ON waiting (key)"
            )
        rows: list[tuple[int, int]] = []
        for key in list(islice(self._dues, _MOVED_AT_ONCE)):
            due = self._dues.pop(key)
            rows += [(key, due)] if isinstance(due, int) else [(key, one) for one in due]
            if len(rows) >= _MOVED_AT_ONCE:
                break
        self._file.executemany("INSERT INTO waiting VALUES (?, ?)", rows)
        self._in_memory -= len(rows)
        self._in_file += len(rows)

    def _take_from_file(self, key: int) -> int | None:
        assert self._file is not None
        oldest = "SELECT rowid, due FROM waiting WHERE key = ? ORDER BY rowid LIMIT 1"
        if (row := self._file.execute(oldest, (key,)).fetchone()) is None:
            return None
        self._file.execute("DELETE FROM waiting WHERE rowid = ?", row[:1])
        self._in_file -= 1
        return int(row[1])
