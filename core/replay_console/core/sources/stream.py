"""The source for `stream:NAME`: a JetStream stream's messages, with their subjects, headers and times."""

from collections.abc import Generator, Sequence
from contextlib import aclosing, closing, nullcontext
from functools import partial

from msgspec.structs import replace

from replay_console.core.batch import Batch
from replay_console.core.cursor import Cursor, Mark, Position
from replay_console.core.errors import JobError
from replay_console.core.job.model import STREAM_PREFIX, Job, options
from replay_console.core.job.secrets import Secrets
from replay_console.core.nats.client import Client
from replay_console.core.nats.connection import Connection
from replay_console.core.nats.errors import Unavailable
from replay_console.core.nats.settings import ConnectionSettings
from replay_console.core.nats.stream_reader import StreamReader
from replay_console.core.nats.streams import StreamApi, StreamInfo, ask, check_stream_name
from replay_console.core.nats.subjects import intersections
from replay_console.core.readers.base import TEXT_OPTIONS, Records, UnfitOption
from replay_console.core.sources.base import PLAIN_READING, ReadOptions, Source, SourceTraits
from replay_console.core.sources.batching.batcher import Block, Part
from replay_console.core.sources.batching.numbering import Numbering
from replay_console.core.sources.feedback import feeds
from replay_console.core.sources.fingerprint import Fingerprint
from replay_console.core.sources.redrive import Redrive
from replay_console.core.sources.stored_records import records_of
from replay_console.core.system.loop_thread import Emit, produce_on_thread
from replay_console.core.system.units import parse_size
from replay_console.core.system.workers import Workers

_FOR_FILES = ("format", "select", *TEXT_OPTIONS)


class StreamSource(Source):
    """Each stream is a part. A mark's offset is the next sequence to read, or 0 for the oldest message."""

    def __init__(self, job: Job, secrets: Secrets, workers: Workers) -> None:
        super().__init__(job, secrets, workers)
        for name in job.given(_FOR_FILES):
            raise UnfitOption(f"{options()[name].flag} does not apply to a stream", name)
        if job.follow and len(job.paths) > 1:
            raise JobError("--follow takes one stream; start a job for each", "follow")
        self._secrets = secrets
        self._size_limit = parse_size(job.max_record_size, "max_record_size")
        self._settings, self._streams = self._open()
        self._ends = [stream.state.last_seq for stream in self._streams]
        if self.subject_patterns() == []:
            subjects = ", ".join(subject for stream in self._streams for subject in stream.config.subjects)
            raise JobError(f"--only {job.only[0]} matches no subject of the stream: {subjects}", "only")

    def _open(self) -> tuple[list[ConnectionSettings], list[StreamInfo]]:
        """Where each stream is, and what it holds now."""
        names = [path.removeprefix(STREAM_PREFIX) for path in dict.fromkeys(self.job.paths)]
        for name in names:
            check_stream_name(name, "path")
        settings = ConnectionSettings.of_source(self.job, self._secrets)

        async def inspect(api: StreamApi) -> list[StreamInfo]:
            return [await api.open(name) for name in names]

        return [settings] * len(names), ask(settings, inspect)

    @classmethod
    def traits_of(cls, job: Job) -> SourceTraits:
        return SourceTraits(
            is_endless=job.follow,
            is_timed=True,
            has_own_subjects=True,
            skips_by_time=not job.has_timestamp,
            uses_job_connection=job.reads_streams and not (job.source_server or job.source_context),
        )

    def parts(self) -> Sequence[Part]:
        names = (STREAM_PREFIX + stream.config.name for stream in self._streams)
        return [Part(at, name, name, self._streams[at].state.bytes) for at, name in enumerate(names)]

    def blocks(self, part: Part, position: Position, reading: ReadOptions) -> Generator[Block]:
        return self._blocks(part, position, reading, self._ends[part.id], self._streams[part.id].created)

    def read(self, part: Part, position: Position, reading: ReadOptions = PLAIN_READING) -> Generator[Batch]:
        return _with_sequences(super().read(part, position, reading))

    def follow(self, cursor: Cursor, reading: ReadOptions = PLAIN_READING) -> Generator[Batch]:
        """`Cursor.followed` is the stream's creation time."""
        part, created = self.parts()[0], cursor.followed or self._streams[0].created
        numbering = Numbering(replace(cursor, followed=created))
        if (position := cursor.positions.get(0)) is None:
            if cursor.opened:  # it had reached --to
                return
            position = Position(mark=Mark(self._ends[0] + 1 if self.job.from_end else 0))
            numbering.begin(0, position)
            yield numbering.numbered(Batch(checkpoint_first=True))
        blocks = self._blocks(part, position, reading, None, created)
        with closing(_with_sequences(self.batcher.batches(part, position, blocks))) as batches:
            yield from map(numbering.numbered, batches)

    def fingerprint(self, part: Part) -> Fingerprint:
        stream, end = self._streams[part.id], self._ends[part.id]
        count = stream.state.messages - (stream.state.last_seq - end)
        return Fingerprint(part.name, None, end, f"{stream.created} {stream.state.first_seq} {count}")

    def resume_with(self, known: Sequence[Fingerprint]) -> None:
        ends = {one.name: one.size for one in known}
        self._ends = [ends.get(part.name, self._ends[part.id]) for part in self.parts()]

    def change_since(self, part: Part, known: Fingerprint, *, is_finished: bool) -> str | None:
        stream, (created, *held) = self._streams[part.id], known.digest.split()
        if known.name != part.name:
            return f"it was made for {known.name}"
        if stream.replaces(created) or stream.state.last_seq < known.size:
            return f"{part.name} was deleted and created again"
        if self.job.sort and not is_finished and held != self.fingerprint(part).digest.split()[1:]:
            return f"{part.name} has lost messages, so --sort would number the rest differently"
        return None

    def subject_patterns(self) -> list[str] | None:
        configs = [stream.config for stream in self._streams]
        if self.job.redrive or any(
            not one.subjects or one.origins or one.subject_transform for one in configs
        ):
            return None
        return intersections([subject for one in configs for subject in one.subjects], self.job.only or [">"])

    def is_fed_by(self, subjects: Sequence[str]) -> bool:
        destination = ConnectionSettings.of(self.job, self._secrets)
        sources = zip(self._streams, self._settings, strict=True)
        return any(feeds(self.job, subjects, destination, *source) for source in sources)

    def _blocks(
        self, part: Part, position: Position, reading: ReadOptions, last: int | None, created: str
    ) -> Generator[Block]:
        job, stream, first = self.job, self._streams[part.id], position.mark.offset
        reader = StreamReader(
            stream.config.name,
            () if job.redrive else job.only,
            first=0 if job.redrive else first,
            last=last,
            follow=last is None,
            created=created,
            times=reading.times if self.traits.skips_by_time else PLAIN_READING.times,
        )
        oldest, span = stream.state.first_seq, stream.state.last_seq + 1 - stream.state.first_seq
        with closing(produce_on_thread(partial(self._produce, part, reader, first))) as produced:
            for records in produced:
                passed = records.end.offset - oldest if records and records.end else 0
                yield Block(records or Records(), "capture", part.size * passed // (span or 1))

    async def _produce(self, part: Part, reader: StreamReader, first: int, emit: Emit[Records]) -> None:
        def report(cause: Unavailable | None) -> None:
            note = f"{cause}; retrying for {self.job.retry_for}" if cause else "connected again"
            emit.now(Records(notes=[note]))

        async def read(connection: Connection) -> None:
            async with aclosing(reader.read(connection)) as pages:
                async for stored in pages:
                    client.mark_working()
                    errors: dict[int, str] = {}
                    if redrive is not None:
                        try:
                            stored, errors = await redrive.resolve(StreamApi(connection), stored)
                        except Unavailable:
                            reader.go_back(stored)
                            raise
                    if stored.sequences or stored.gap:
                        await emit(records_of(stored, errors, self._size_limit, reader.start))

        client = Client(self._settings[part.id], self.job.retry_for, report)
        client.mark_working()  # the stream was there a moment ago, so an outage is waited out
        with closing(Redrive(self.job.only, first)) if self.job.redrive else nullcontext() as redrive:
            await client.run(read)


def _with_sequences(batches: Generator[Batch]) -> Generator[Batch]:
    with closing(batches):
        for batch in batches:
            if batch:
                batch.origins = [replace(batch.origins[0], sequences=batch.lines)] * len(batch)
            yield batch
