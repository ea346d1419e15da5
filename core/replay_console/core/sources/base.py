"""The interface of a source: where a job's records come from."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Sequence
from typing import NamedTuple, Self

from msgspec import Struct

from replay_console.core.archive.stream import BLOCK_SIZE
from replay_console.core.batch import Batch
from replay_console.core.batch.views import UnparsedLines
from replay_console.core.cursor import NO_TIME, Cursor, Position
from replay_console.core.errors import JobError
from replay_console.core.job.model import Job
from replay_console.core.job.secrets import Secrets
from replay_console.core.sources.batching.batcher import Batcher, Block, Part
from replay_console.core.sources.fingerprint import Fingerprint
from replay_console.core.system.workers import Workers

NEVER = 2**80  # later than any time, and more than any count


class SourceTraits(Struct, frozen=True, kw_only=True):
    """What the rest of the product may know about a source."""

    is_endless: bool = False  # it is read with `follow`, until the user stops it
    is_read_once: bool = False  # reading uses the records up, as in a pipe
    order_may_change: bool = False  # its parts take turns as records arrive, and a resumed run may differ
    uses_standard_input: bool = False
    uses_job_connection: bool = False  # it reads from the job's own server, so it needs the job's secrets
    is_timed: bool = False  # its records are known to have times before any is read
    has_own_subjects: bool = False  # the same for subjects
    skips_by_time: bool = False  # it leaves out the records outside `ReadOptions.times` without reading them

    @property
    def is_live(self) -> bool:
        """Records arrive at their own pace, so there is no progress, estimate, index or seek."""
        return self.is_endless or self.is_read_once


class ReadOptions(NamedTuple):
    """How a caller would like a part to be read. A source may ignore any of it."""

    block_size: int = BLOCK_SIZE
    uses_workers: bool = False
    times: tuple[int, int] = (NO_TIME, NEVER)  # only records from the first up to the second are wanted
    is_sample: bool = False  # the records are only looked at, and an unfit option is an error of the job
    # For a search: it marks the lines that match, and tells whether the block may stay unparsed.
    skips_parsing: Callable[[UnparsedLines], bool] | None = None
    awaits_checksum: bool = True  # False for records that will not be sent
    next_part: Part | None = None  # what will be read next, so that the source can prepare it


PLAIN_READING = ReadOptions()


class Source(ABC):
    """The records of one job, in one or more parts. Several threads may read it at once.

    A new source is a subclass, its options in the job, and a line in `sources/choice.py`.
    """

    def __init__(self, job: Job, secrets: Secrets, workers: Workers) -> None:
        """Raises JobError, or DestinationError for a server that is out of reach."""
        self.job = job
        self.traits = self.traits_of(job)
        self.batcher = Batcher(job, secrets)

    @classmethod
    @abstractmethod
    def traits_of(cls, job: Job) -> SourceTraits:
        """Reads no record and connects nowhere, so the window may call it at any time."""

    @abstractmethod
    def parts(self) -> Sequence[Part]:
        """In playing order, with ids from 0. Only `resume_with` may change them."""

    @abstractmethod
    def blocks(self, part: Part, position: Position, reading: ReadOptions) -> Generator[Block]:
        """The records from `position.mark` on. Yield an empty block at least every 0.1 s while waiting.

        An ArchiveError fails the part, and the other parts still play. Any other error ends the run.
        """

    def read(self, part: Part, position: Position, reading: ReadOptions = PLAIN_READING) -> Generator[Batch]:
        """The part's records from `position` on, then an empty batch with the part's report."""
        blocks = self.blocks(part, position, reading)
        return self.batcher.batches(part, position, blocks, is_sample=reading.is_sample)

    def follow(self, cursor: Cursor, reading: ReadOptions = PLAIN_READING) -> Generator[Batch]:
        """For an endless source: the batches from `cursor` on, numbered by a `Numbering`.

        What it needs to recognise its parts again goes in `Cursor.followed`.
        """
        raise JobError(f"{self.job.paths[0]} cannot be followed", "follow")

    @abstractmethod
    def fingerprint(self, part: Part) -> Fingerprint:
        """What the part holds now. Checkpoints store it."""

    def version(self, part: Part) -> object:
        """Changes whenever the part does. A cached index is found by it, so it must be quick to get."""
        return self.fingerprint(part)

    def fingerprints(self) -> list[Fingerprint]:
        """For a checkpoint, by part. A source may go on replacing items of the list with better ones."""
        return list(map(self.fingerprint, self.parts()))

    def resume_with(self, known: Sequence[Fingerprint]) -> None:  # noqa: B027 - optional
        """Before a resume: take over the order or the end that the parts had in the earlier run."""

    def change_since(self, part: Part, known: Fingerprint, *, is_finished: bool) -> str | None:
        """Why a run that knew the part as `known` cannot resume; None if it can."""
        is_same = self.fingerprint(part).digest == known.digest
        return None if is_same else f"{part.name} has changed since it was made"

    def expect_jumps(self) -> None:  # noqa: B027 - optional
        """The parts will be read from many positions, and nothing will be sent."""

    def subject_patterns(self) -> list[str] | None:
        """Patterns that cover the records' own subjects, if they are known without reading the records."""
        return None

    def is_fed_by(self, subjects: Sequence[str]) -> bool:
        """Whether a message to one of these patterns, on the job's server, comes back as a record."""
        return False

    def head(self, part: Part) -> bytes:
        """The first bytes of a part that is a document, for suggesting how to read it."""
        return b""

    def close(self) -> None:  # noqa: B027 - optional
        """Release whatever the source holds."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
