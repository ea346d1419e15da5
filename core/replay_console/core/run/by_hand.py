"""Plans that send a few chosen records, or one edited message, once and apart from any run of the job."""

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace

from msgspec import structs

from replay_console.core.archive.encoding import not_utf8
from replay_console.core.batch import Batch, Origin
from replay_console.core.cursor import Cursor, Position
from replay_console.core.errors import JobError
from replay_console.core.job.model import Job, OutputSpec, options_affecting, options_in
from replay_console.core.job.secrets import Secrets
from replay_console.core.readers.json.syntax import fault_in
from replay_console.core.run.plan import Plan
from replay_console.core.timeline.slicing import Target

# Records are numbered over the whole archive, so the options that choose a part of it are left out too.
_WHOLE_ARCHIVE = ("skip", "limit", "shard", "from_", "to", "follow", "from_end", "checkpoint", "workers")


class ChosenRecords(Plan):
    """Shaped and routed as the job would. Files are left alone, since opening one would empty it."""

    def __init__(
        self, job: Job, function: Callable[..., object] | None, secrets: Secrets, numbers: Iterable[int]
    ) -> None:
        """`numbers` count from 0."""
        self._numbers = set(numbers)
        if min(self._numbers, default=0) < 0:
            raise JobError("records are numbered from 1")
        super().__init__(_for_one_send(job), function, secrets)
        if self._numbers and self.timeline.traits.is_read_once:
            raise JobError("a pipe can be read only once, so its records cannot be sent again")

    def batches(
        self, cursor: Cursor | None = None, target: Target | None = None, until: Callable[[], bool] = bool
    ) -> Generator[Batch]:
        yield from self.pipeline.apply(self._records())

    def _records(self) -> Iterator[Batch]:
        missing = set(self._numbers)
        with closing(self.timeline.batches(None, Target(number=min(missing, default=0)))) as batches:
            while missing and (batch := next(batches, None)) is not None:
                rows = [row for row, number in enumerate(batch.numbers or ()) if number in missing]
                failures = [failure for failure in batch.failures if failure.number in missing]
                missing -= {*map(batch.number, rows), *(failure.number for failure in failures)}
                yield replace(batch.pick(rows), failures=failures, reports=[])
        if missing:
            raise JobError(f"the archive has no record {min(missing) + 1:,}")

    def _output_specs(self) -> list[OutputSpec]:
        specs = [spec for spec in super()._output_specs() if spec.traits.is_paced or spec.traits.prints]
        if not specs:
            raise JobError("the job writes only to files, and single messages cannot be added to them", "out")
        return specs


class EditedMessage(ChosenRecords):
    """In place of a record it is shaped like that record, but never filtered out by the job's --where."""

    def __init__(
        self,
        job: Job,
        function: Callable[..., object] | None,
        secrets: Secrets,
        data: bytes,
        number: int | None,
        subject: str | None,
        headers: Sequence[tuple[str, str]],
    ) -> None:
        self._data, self._subject, self._headers = data, subject, headers
        super().__init__(
            structs.replace(job, where=None), function, secrets, [] if number is None else [number]
        )

    def batches(
        self, cursor: Cursor | None = None, target: Target | None = None, until: Callable[[], bool] = bool
    ) -> Generator[Batch]:
        origin = Origin(file=0, name="edited message", key="", format="jsonl", position=Position())
        message = Batch(origins=[origin], lines=[1], ordinals=[0], numbers=[min(self._numbers, default=0)])
        if self._numbers:  # an unreadable record has no row to take the subject and headers from
            message = next(filter(None, self._records()), message)
        message.payloads = [self._data]
        message.plain = (
            [True] if any(message.plain or ()) or not_utf8(self._data) or fault_in(self._data) else None
        )
        if (decoder := message.origins[0].decoder) is not None:
            message.fields, errors = decoder.decode(message.payloads)
            message = message.without(errors)
        yield from self.pipeline.apply(iter([message])) if self._numbers else [message]

    def _output_specs(self) -> list[OutputSpec]:
        headers = [f"{name}={_literal(value)}" for name, value in self._headers]
        return [
            structs.replace(
                spec,
                subject=spec.subject if self._subject is None else _literal(self._subject),
                header=spec.header + headers,
            )
            for spec in super()._output_specs()
        ]


def _for_one_send(job: Job) -> Job:
    """Flat out, one pass, with no faults and none of the files that a run keeps."""
    timing = {*options_in("pace")} & {*options_affecting("sending")}
    cleared = {*_WHOLE_ARCHIVE, *timing, *options_in("faults", "check", "outcome")}
    kept = {"retime", "request", "reply_timeout", "dry_run"}
    return structs.replace(job.without(cleared - kept), interval="0")


def _literal(text: str) -> str:
    """A template that gives exactly this text."""
    return text.replace("{", "{{").replace("}", "}}")
