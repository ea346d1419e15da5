"""What a run tells its user, besides its counts."""

from typing import Literal

from msgspec import Struct


class Failure(Struct, frozen=True, kw_only=True):
    """A record that was not delivered, and never will be."""

    file: str
    line: int
    error: str
    data: bytes  # empty for a record too large to hold
    format: str  # the reader that would read `prologue + data` again; "message" for none
    prologue: bytes = b""
    subject: bytes | None = None  # its own, as a captured message has
    headers: bytes = b""
    number: int = 0  # its place in the timeline, from 0
    slot: int = 0  # see Batch.slots
    time: int | None = None

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.error}"


class FileReport(Struct, frozen=True, kw_only=True):
    """A change in the state of one file."""

    file: str
    file_id: int = 0
    state: Literal["playing", "done", "failed"]
    records: int = 0  # read from it, the failed ones included
    failed: int = 0
    error: str | None = None
    line: int | None = None

    def __str__(self) -> str:
        place = self.file if self.line is None else f"{self.file}:{self.line}"
        return f"{place}: {self.error or self.state}"


class Note(Struct, frozen=True):
    """A line for the log."""

    text: str
    warning: bool = False
    is_gap: bool = False  # records may have been lost, so the run does not exit 0

    def __str__(self) -> str:
        return self.text


Event = Failure | FileReport | Note
