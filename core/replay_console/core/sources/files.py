"""The source for files, folders, globs, pipes, buckets and URLs."""

from collections.abc import Callable, Generator, Sequence
from concurrent.futures import wait
from contextlib import closing, suppress

from replay_console.core.archive.checksums import CheckedPipe, ChecksumChecks
from replay_console.core.archive.files import ArchiveFile
from replay_console.core.archive.paths import find_files, names_a_pipe
from replay_console.core.archive.rotation import is_compressed_name
from replay_console.core.archive.storage.names import is_url
from replay_console.core.archive.stream import Stream
from replay_console.core.archive.unpacking import is_zip
from replay_console.core.batch import Batch
from replay_console.core.cursor import Cursor, Position
from replay_console.core.errors import ArchiveError, JobError
from replay_console.core.job.model import Job, options
from replay_console.core.job.secrets import Secrets
from replay_console.core.readers.formats import Formats
from replay_console.core.sources.base import PLAIN_READING, ReadOptions, Source, SourceTraits
from replay_console.core.sources.batching.batcher import Block, Part
from replay_console.core.sources.batching.file_blocks import read_blocks
from replay_console.core.sources.file_fingerprints import FullComparison, fingerprint_of, samples_match
from replay_console.core.sources.fingerprint import Fingerprint
from replay_console.core.system.plugins import load_plugin, plugin_names
from replay_console.core.system.workers import Workers

_WAIT_SECONDS = 0.05


class FileSource(Source):
    def __init__(self, job: Job, secrets: Secrets, workers: Workers) -> None:
        super().__init__(job, secrets, workers)
        self._workers = workers
        self._stop_jumps: Callable[[], None] = lambda: None
        self._formats = Formats(job, is_endless=self.traits.is_endless)
        self._awaits_checksums = not job.salvage
        self._checks = ChecksumChecks()
        self._comparison = FullComparison()
        if job.follow and any(map(is_url, job.paths)):
            raise JobError("a bucket or URL cannot be followed; play it without --follow", "follow")
        self._use(find_files(job, required=not self.traits.is_endless))  # its files may appear later

    def _use(self, files: list[ArchiveFile]) -> None:
        self._files = files
        self._parts = [
            Part(id, file.name, file.key, file.size, file.stored.modified) for id, file in enumerate(files)
        ]

    @classmethod
    def traits_of(cls, job: Job) -> SourceTraits:
        format = (job.format or "").lower()
        has_pipe = any(map(names_a_pipe, job.paths))
        is_unseen = job.follow or has_pipe  # otherwise the first records tell whether they have times
        is_timed = is_unseen and format in plugin_names("readers") and load_plugin("readers", format).timed
        return SourceTraits(
            is_endless=job.follow,
            is_read_once=has_pipe,
            order_may_change=job.follow,
            uses_standard_input="-" in job.paths,
            is_timed=is_timed or bool(has_pipe and not format and _option_needing_times(job)),
        )

    def parts(self) -> Sequence[Part]:
        return self._parts

    def blocks(self, part: Part, position: Position, reading: ReadOptions) -> Generator[Block]:
        file = self._files[part.id]
        if reading.is_sample and file.is_pipe:
            return
        if not (self._awaits_checksums and reading.awaits_checksum):
            stream = file.open(self.job)
        else:
            stream = yield from self._open_checked(file, reading)
        stream.block_size, stream.skips_parsing = reading.block_size, reading.skips_parsing
        workers = self._workers if reading.uses_workers else Workers(1)
        yield from read_blocks(stream, part, position, self._formats, workers)

    def read(self, part: Part, position: Position, reading: ReadOptions = PLAIN_READING) -> Generator[Batch]:
        needs_times = _option_needing_times(self.job) if self._files[part.id].is_pipe else None
        batches = super().read(part, position, reading)
        return batches if needs_times is None else _with_times(batches, needs_times)

    def follow(self, cursor: Cursor, reading: ReadOptions = PLAIN_READING) -> Generator[Batch]:
        from replay_console.core.sources.follow.follower import follow

        return follow(self.job, cursor, self._workers, self._files, self.batcher)

    def _open_checked(self, file: ArchiveFile, reading: ReadOptions) -> Generator[Block, None, Stream]:
        """Waits until the file's checksums are checked, and starts checking the next file."""
        if file.is_pipe:
            checked = file._replace(open_raw=lambda: CheckedPipe(file.open_raw()))
            return checked.open(self.job)
        if not self._has_checksum(file):
            stream = file.open(self.job)
            stream.block_size = reading.block_size
            if not stream.starts_compressed():
                return stream
            stream.close()
        check = self._checks.start(file)
        while not (check.done() or wait([check], _WAIT_SECONDS).done):
            yield Block()
        if reading.next_part is not None and self._has_checksum(
            following := self._files[reading.next_part.id]
        ):
            self._checks.start(following)
        return file.open(self.job, check.result())

    def _has_checksum(self, file: ArchiveFile) -> bool:
        """As far as its name tells. A compressed tar file was checked when it was listed."""
        return not file.is_pipe and (is_compressed_name(file.name) or is_zip(file.stored.name, self.job))

    def fingerprint(self, part: Part) -> Fingerprint:
        return fingerprint_of(self._files[part.id])

    def version(self, part: Part) -> object:
        file = self._files[part.id]
        return file.stored.version(), file.member

    def fingerprints(self) -> list[Fingerprint]:
        return self._comparison.fingerprints(self._files)

    def resume_with(self, known: Sequence[Fingerprint]) -> None:
        """A run that release 0.1 began keeps that release's list and order of files."""
        if not samples_match(self._files, known):
            as_released = find_files(self.job, as_in_0_1=True)
            self._use(as_released if samples_match(as_released, known) else self._files)

    def change_since(self, part: Part, known: Fingerprint, *, is_finished: bool) -> str | None:
        """A file may be renamed or moved, and one that is not finished may grow."""
        file = self._files[part.id]
        if not (samples_match([file], [known]) and self._comparison.matches(file.stored, known)):
            return f"{file.name} has changed since it was made"
        if file.stored.size > known.size and is_finished:
            return f"{file.name} has grown since it was played; --follow reads files that grow"
        return None

    def expect_jumps(self) -> None:
        from replay_console.core.archive.gzip_jumps import GzipJumps

        jumps = GzipJumps(self._files)
        self._files, self._stop_jumps = jumps.files, jumps.close
        self._awaits_checksums = False

    def head(self, part: Part) -> bytes:
        if part.size:
            with suppress(ArchiveError, JobError), closing(self._files[part.id].open(self.job)) as stream:
                return stream.peek()
        return b""

    def close(self) -> None:
        self._comparison.close()
        self._checks.close()
        self._stop_jumps()


def _with_times(batches: Generator[Batch], option: str) -> Generator[Batch]:
    with closing(batches):
        for batch in batches:
            if batch and batch.times is None:
                raise JobError(f"{options()[option].flag} needs --timestamp or --timestamp-pattern", option)
            yield batch


def _option_needing_times(job: Job) -> str | None:
    """One that only a capture can serve. Whether a pipe holds a capture shows at its first record."""
    given = [name for name in job.given(options()) if options()[name].about.needs_times or name == "speed"]
    given += ["window"] * (job.window is not None and not str(job.window).strip().isdigit())
    return given[0] if given and not job.has_timestamp else None
