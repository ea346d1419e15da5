"""Turns a source's records into batches that know where they came from and when they happened."""

from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from itertools import accumulate
from typing import TYPE_CHECKING, NamedTuple, cast

from msgspec.structs import replace

from replay_console.core.batch import OUT_OF_ORDER, UNSTAMPED, Batch, Origin
from replay_console.core.batch.decoder import Decoder
from replay_console.core.batch.times import Ascending
from replay_console.core.batch.views import UnparsedLines
from replay_console.core.cursor import NO_TIME, Position
from replay_console.core.errors import ArchiveError, JobError
from replay_console.core.events import FileReport, Note
from replay_console.core.job.model import Job
from replay_console.core.job.secrets import Secrets
from replay_console.core.readers.base import Records
from replay_console.core.readers.decoders.choice import decoder_for
from replay_console.core.sources.batching.subject_filter import SubjectFilter

if TYPE_CHECKING:
    from replay_console.core.stamps.finder import Stamps

_AROUND_2000 = range(915_148_800 * 10**9, 1_009_843_200 * 10**9)  # from 1999 to 2001
_MOST_NOTES = 100


class Part(NamedTuple):
    """A sequence of records with a position of its own: a file, a member of a zip file, or a stream."""

    id: int  # used in positions and message ids
    name: str  # as shown to the user
    key: str  # the same on every host, so that shards agree
    size: int = 0  # bytes; progress is measured against it
    modified: int | None = None  # nanoseconds since 1970


class Block(NamedTuple):
    """Some records of a part. With none, it means "nothing yet"."""

    records: Records = Records()
    format: str = ""  # the reader that could read a bad record again; "message" for none
    bytes_read: int = 0  # so far, of the part's size


class Batcher:
    """Serves all the parts of one job."""

    def __init__(self, job: Job, secrets: Secrets | None = None) -> None:
        """Raises JobError."""
        self._job = job
        self._only = SubjectFilter(job.only) if job.only else None
        self._decoder = decoder_for(job)
        self._stamps = None
        if job.has_timestamp:
            from replay_console.core.stamps.finder import Stamps

            self._stamps = Stamps(job)
        self.mask = None
        if job.mask:
            from replay_console.core.stages.masking.mask import Mask

            self.mask = Mask(job, secrets)

    @property
    def unreadable_stamp(self) -> str | None:
        return None if self._stamps is None else self._stamps.unreadable

    def batches(
        self, part: Part, position: Position, blocks: Generator[Block], *, is_sample: bool = False
    ) -> Generator[Batch]:
        """The records from `position` on, then an empty batch with the part's report.

        `blocks` starts at the position's mark. A JobError fails only this part, except in a sample.
        """
        progress = _Pass(self._job, self._decoder, self._stamps, part, position)
        error: Exception | None = None
        shown: Callable[[str], str] = str if self.mask is None else self.mask.hide
        try:
            with closing(blocks):
                for block in blocks:
                    if self._only is not None:
                        block = block._replace(records=self._only.apply(block.records))
                    batch = progress.batch(block)
                    if block.records.notes and (
                        notes := progress.new_notes(list(map(shown, block.records.notes)))
                    ):
                        yield Batch(reports=notes)
                    yield batch if self.mask is None else self.mask.masked(batch)
        except (ArchiveError, JobError) as caught:
            if is_sample and isinstance(caught, JobError):
                raise type(caught)(f"{part.name}: {shown(str(caught))}", caught.field) from None
            error = ArchiveError(shown(str(caught)), getattr(caught, "line", None))
        yield progress.ending(error)


class _Pass:
    """One pass through one part."""

    def __init__(
        self, job: Job, decoder: Decoder | None, stamps: "Stamps | None", part: Part, position: Position
    ) -> None:
        self._job = job
        self._decoder = decoder
        self._stamps = stamps
        self._part = part
        self._first_wanted, is_old = position.record, position.is_from_first_release
        self._position = replace(position, record=position.before_mark, rules=int(not is_old))
        self._time, self._latest = position.time, position.latest
        if is_old and stamps is not None and self._time in _AROUND_2000:
            self._time = NO_TIME  # 0.1.0 put stamps without a year there, so the year is found anew
        self._notes: set[str] = set()
        self._has_quoted_stamp = False
        self._failed = 0
        self._bytes_read = 0

    def batch(self, block: Block) -> Batch:
        records, before, count = block.records, self._position, len(block.records.payloads)
        fields = None
        if self._decoder is not None and count:
            fields, errors = self._decoder.decode(records.payloads)
            records.errors, records.plain = errors | records.errors, [True] * count
        batch = Batch(
            payloads=records.payloads,
            fields=fields,
            lines=records.lines,
            ordinals=range(before.record, before.record + count),
            errors=self._errors(records),
            plain=records.plain,
            subjects=records.subjects,
            headers=records.headers,
            disk_bytes=max(min(block.bytes_read, self._part.size) - self._bytes_read, 0),
        )
        self._bytes_read += batch.disk_bytes
        if count:
            self._stamp(batch, records)
        self._position = replace(before, record=before.record + count)
        if records.end is not None:
            self._position = replace(
                self._position,
                mark=records.end,
                before_mark=self._position.record,
                time=self._time,
                latest=self._latest,
            )
        origin = Origin(
            file=self._part.id,
            name=self._part.name,
            key=self._part.key,
            format=block.format,
            position=before,
            end=self._position,
            prologue=records.prologue,
            decoder=self._decoder,
        )
        batch.origins = [origin] * count
        played = self._first_wanted - before.record
        return batch[played:] if played > 0 else batch

    def new_notes(self, texts: list[str]) -> list[FileReport | Note]:
        """Readers repeat a note for each block that it applies to."""
        new = [text for text in texts if text not in self._notes]
        self._notes.update(new[: _MOST_NOTES - len(self._notes)])
        return [Note(f"{self._part.name}: {text}") for text in new]

    def ending(self, error: Exception | None) -> Batch:
        report = FileReport(
            file=self._part.name,
            file_id=self._part.id,
            state="done" if error is None else "failed",
            records=self._position.record,
            failed=self._failed,
            error=None if error is None else str(error),
            line=getattr(error, "line", None),
        )
        return Batch(reports=[report], disk_bytes=self._part.size - self._bytes_read)

    def _errors(self, records: Records) -> list[str | None] | None:
        if not records.errors:
            return None
        self._failed += len(records.errors)
        column: list[str | None] = [None] * len(records.payloads)
        for index, error in records.errors.items():
            column[index] = error
        return column

    def _quote_unreadable(
        self, finder: "Stamps", batch: Batch, stamps: list[int | None], records: Records
    ) -> None:
        rows = [index for index, stamp in enumerate(stamps) if stamp is None]
        for index, text in zip(
            rows, finder.texts([finder.records_of(batch)[index] for index in rows]), strict=True
        ):
            if text not in (b"", b"null", b'""') and not self._has_quoted_stamp:
                self._has_quoted_stamp = True
                finder.unreadable = shown = text[:60].decode(errors="replace").strip('"')
                cause = "cannot be read, so it takes the time before it; see --timestamp-format"
                records.notes.append(f"the stamp {shown!r} in line {batch.lines[index]} {cause}")

    def _stamp(self, batch: Batch, records: Records) -> None:
        stamps: Sequence[int | None]
        if self._stamps is not None:
            near = None if self._time == NO_TIME else self._time
            if isinstance(lines := batch.documents, UnparsedLines):
                wanted = [*lines.matching, len(lines) - 1]
                some = self._stamps.read(lines.pick(wanted), near, self._part.modified)
                if None not in some:  # the other lines take the time of the last
                    exact = cast("list[int]", some)
                    batch.times = rough = [exact[-1]] * len(lines)
                    for row, time in zip(wanted, exact, strict=True):
                        rough[row] = time
                    self._time = exact[-1]
                    return
            stamps = self._stamps.read(self._stamps.records_of(batch), near, self._part.modified)
        elif records.times is not None:
            stamps = list(records.times)
        else:
            return
        if isinstance(stamps, Ascending) and stamps[0] >= self._latest:
            batch.times, self._time, self._latest = stamps, stamps[-1], stamps[-1]
        else:
            self._set_times(batch, list(stamps), records)

    def _set_times(self, batch: Batch, stamps: list[int | None], records: Records) -> None:
        """Some stamps may be missing or out of order."""
        times: list[int] = stamps  # type: ignore[assignment]
        if not all(stamps) and None in stamps:  # the first test is the quicker
            if self._stamps is not None and not self._has_quoted_stamp:
                self._quote_unreadable(self._stamps, batch, stamps, records)
            last = self._time
            times = [last := last if stamp is None else stamp for stamp in stamps]
            batch.stamp_flags = [UNSTAMPED if stamp is None else 0 for stamp in stamps]
        ascending = sorted(times)
        if not self._job.sort and (times[0] < self._latest or times != ascending):
            rows = zip(stamps, accumulate(times, max, initial=self._latest), strict=False)
            batch.stamp_flags = [
                UNSTAMPED if at is None else OUT_OF_ORDER * (at < latest) for at, latest in rows
            ]
        batch.times = times
        self._time, self._latest = times[-1], max(self._latest, ascending[-1])
