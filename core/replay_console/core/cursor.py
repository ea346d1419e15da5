"""Places in a file and in a run. Checkpoints store these, so their fields are a file format."""

from typing import Any

from msgspec import Struct, field

NO_TIME = -(2**62)  # the time of records that come before any stamp


class Mark(Struct, frozen=True, omit_defaults=True):
    """A place between two records at which a reader can start."""

    offset: int = 0  # in the stream: past decompression, decoding and the byte-order mark
    line: int = 1
    state: Any = None  # whatever else the reader needs to start here, as plain JSON values


class Position(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """How far one file is played: start reading at `mark`, and drop what comes before `record`."""

    mark: Mark = Mark()
    before_mark: int = 0  # records
    record: int = 0
    time: int = NO_TIME  # of the last record before the mark
    latest: int = NO_TIME  # of all records before the mark
    rules: int = 0  # the version of the rules that counted the records; 0.1.0 wrote none

    @property
    def is_from_first_release(self) -> bool:
        """That release also counted comments and the like, so the rest of the file is read as it would."""
        return self.record > 0 and not self.rules


class Turn(Struct, frozen=True, array_like=True):
    """The records of a follow that are numbered `start` up to `end` come from this file."""

    file: int
    start: int
    end: int
    log: Any = None  # how to recognise the file, in its first turn: an earlier cursor may not know it


class Cursor(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """How far a run is played."""

    run_id: str = field(default="", name="take")  # makes message ids unique; new for each run and each seek
    pass_index: int = field(default=0, name="lap")  # from 0
    earlier_records: int = 0  # in the passes before this one
    number: int = 0  # records of the timeline behind us
    in_slice: int = 0  # those of them inside the time slice
    opened: int = 0  # files begun, in playing order; those with no position are finished
    positions: dict[int, Position] = {}  # by file id
    followed: Any = None  # how a follow recognises its files again
    results_sent: dict[int, tuple[int, int]] = {}  # by followed file: a record, and how many of its results
    turns: list[Turn] = []  # those that a follow took from here on, and must take again
