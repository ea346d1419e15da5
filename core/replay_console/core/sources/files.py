"""The source for files, folders, globs and pipes."""

from collections.abc import Callable, Generator, Sequence
from contextlib import closing, suppress
from functools import cache

from replay_console.core.archive.files import ArchiveFile
from replay_console.core.archive.paths import find_files, names_a_pipe
from replay_console.core.batch import Batch
from replay_console.core.cursor import Cursor, Position
from replay_console.core.errors import ArchiveError, JobError
from replay_console.core.job.model import Job
from replay_console.core.job.secrets import Secrets
from replay_console.core.readers.formats import Formats
from replay_console.core.sources.base import PLAIN_READING, Reading, Source, Traits
from replay_console.core.sources.batching import Block, Part
from replay_console.core.sources.fingerprint import Fingerprint, sampled_digest
from replay_console.core.sources.reading import read_blocks
from replay_console.core.system.plugins import load_plugin, plugin_names
from replay_console.core.system.storing import encodable
from replay_console.core.system.workers import Workers


class FileSource(Source):
    def __init__(self, job: Job, secrets: Secrets, workers: Workers) -> None:
        super().__init__(job, secrets, workers)
        self._workers = workers
        self._stop_jumps: Callable[[], None] = lambda: None
        self._formats = Formats(job)
        self._digest = cache(sampled_digest)  # members share a file, and a resume asks twice
        self._use(find_files(job))

    def _use(self, files: list[ArchiveFile]) -> None:
        self._files = files
        self._parts = [
            Part(id, file.name, file.key, file.size, file.modified) for id, file in enumerate(files)
        ]

    @classmethod
    def traits_of(cls, job: Job) -> Traits:
        format = (job.format or "").lower()
        has_pipe = any(map(names_a_pipe, job.paths))
        is_unseen = job.follow or has_pipe  # otherwise the first records tell whether they have times
        return Traits(
            is_endless=job.follow,
            is_read_once=has_pipe,
            uses_standard_input="-" in job.paths,
            is_timed=is_unseen and format in plugin_names("readers") and load_plugin("readers", format).timed,
        )

    def parts(self) -> Sequence[Part]:
        return self._parts

    def blocks(self, part: Part, position: Position, reading: Reading) -> Generator[Block]:
        file = self._files[part.id]
        if reading.is_sample and file.is_pipe:
            return
        stream = file.open(self.job)
        stream.block_size, stream.skips_parsing = reading.block_size, reading.skips_parsing
        workers = self._workers if reading.uses_workers else Workers(1)
        yield from read_blocks(stream, part, position, self._formats, workers)

    def follow(self, cursor: Cursor, reading: Reading = PLAIN_READING) -> Generator[Batch]:
        from replay_console.core.sources.follow.follower import follow

        return follow(self.job, cursor, self._workers, self._files)

    def fingerprint(self, part: Part) -> Fingerprint:
        file = self._files[part.id]
        digest = self._digest(file.path, file.disk_size)
        return Fingerprint(encodable(file.name), file.member, file.disk_size, digest, file.modified)

    def change_since(self, part: Part, known: Fingerprint, *, is_finished: bool) -> str | None:
        """A file may be renamed or moved, and one that is not finished may grow."""
        file = self._files[part.id]
        if (self._digest(file.path, known.size), file.member) != (known.digest, known.member):
            return f"{file.name} has changed since it was made"
        if file.disk_size > known.size and is_finished:
            return f"{file.name} has grown since it was played; --follow reads files that grow"
        return None

    def expect_jumps(self) -> None:
        from replay_console.core.archive.gzip_jumps import GzipJumps

        jumps = GzipJumps(self._files)
        self._files, self._stop_jumps = jumps.files, jumps.close

    def close(self) -> None:
        self._stop_jumps()

    def head(self, part: Part) -> bytes:
        if part.size:
            with suppress(ArchiveError, JobError), closing(self._files[part.id].open(self.job)) as stream:
                return stream.peek()
        return b""
