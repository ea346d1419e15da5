"""Reads an archive as a replay would, and sums it up."""

import re
from collections import Counter
from contextlib import closing, suppress

from msgspec.structs import replace

from replay_console.core.batch import Batch
from replay_console.core.cursor import NO_TIME, Position
from replay_console.core.errors import JobError
from replay_console.core.events import FileReport
from replay_console.core.inspection.field_counts import FieldCounts, selectors_in_head
from replay_console.core.inspection.likely_stamps import log_format, log_patterns, timestamp_fields
from replay_console.core.inspection.report import FileSummary, Inspection
from replay_console.core.job.model import Job
from replay_console.core.job.secrets import Secrets
from replay_console.core.run.checks import check
from replay_console.core.serializers.converting import with_fields_for_binary
from replay_console.core.sources.base import ReadOptions, Source
from replay_console.core.sources.batching.batcher import Part
from replay_console.core.sources.choice import open_source
from replay_console.core.stamps.finder import Stamps
from replay_console.core.system.units import counted, format_time
from replay_console.core.system.workers import Workers

_DESCRIBED = 2000  # fields are counted in this many records, then in one record of each block
_SAMPLED_FILES = 20
_SAMPLED_BLOCKS = 64  # of one file, in case it goes on for long without a record
_MOST_MESSAGES = 20
_SHOWN_RECORDS = 3
_SHOWN_BYTES = 400


def inspect_archive(job: Job, sample: int | None = None, secrets: Secrets | None = None) -> Inspection:
    """With `sample`, stops after about so many records. Raises JobError."""
    job = check(replace(job, follow=False, from_end=False))
    with closing(Workers(job.workers)) as workers, open_source(job, secrets, workers) as source:
        inspector = _Inspector(source, sample)
        for part in source.parts()[: None if sample is None else _SAMPLED_FILES]:
            if not inspector.has_enough:
                inspector.read(part)
        report = inspector.finished()
    if _holds_wrappers(report):
        with suppress(JobError):
            _take_times(report, inspect_archive(replace(job, select=report.selectors[0]), sample, secrets))
    return report


def _holds_wrappers(report: Inspection) -> bool:
    """Whether the real records seem to lie deeper: each file is one, or most of them have no time."""
    if not report.selectors or report.format not in ("json", "xml"):
        return False
    timed = max((sum(report.fields.get(path, {}).values()) for path in report.timestamp_fields), default=0)
    return report.records <= len(report.files) or 2 * timed < report.described


def _take_times(report: Inspection, inner: Inspection) -> None:
    """Report the stamps of the selected records, so that the suggested options work together."""
    if inner.timestamp_fields:
        report.timestamp_fields, report.start, report.end = inner.timestamp_fields, inner.start, inner.end
        found = counted(inner.records, "record")
        report.notes.append(f"the times are those of {found} found by --select {report.selectors[0]!r}")


class _Inspector:
    def __init__(self, source: Source, sample: int | None) -> None:
        self._job = source.job
        self._source = source
        self._sample = sample
        self._report = Inspection()
        self._counts = FieldCounts()
        self._lines: list[str] = []
        self._stamps: Stamps | None = None  # guessed, if the job names no stamp
        self._last: int | None = None  # the latest stamp that it read
        self._span: list[int] = []

    @property
    def has_enough(self) -> bool:
        return self._sample is not None and self._report.records + self._report.bad_records >= self._sample

    def read(self, part: Part) -> None:
        summary = FileSummary(name=part.name, size=part.size)
        self._report.files.append(summary)
        with closing(
            self._source.read(
                part, Position(), ReadOptions(uses_workers=True, awaits_checksum=self._sample is None)
            )
        ) as batches:
            for blocks, batch in enumerate(batches):
                if self._sample is not None and ((batch and self.has_enough) or blocks > _SAMPLED_BLOCKS):
                    self._report.is_complete = False
                    break
                for report in batch.reports:
                    if not isinstance(report, FileReport):
                        _keep(self._report.notes, str(report))
                    elif report.error:
                        summary.error = report.error
                        _keep(self._report.problems, str(report))
                if batch:
                    self._count(batch, summary, part)

    def _count(self, batch: Batch, summary: FileSummary, part: Part) -> None:
        report = self._report
        summary.format = batch.origins[0].format
        batch = batch.without({at: error for at, error in enumerate(batch.errors or ()) if error})
        for failure in batch.failures[:_MOST_MESSAGES]:
            _keep(report.problems, str(failure))
        self._describe(batch[: max(_DESCRIBED - report.records, 1)])
        if batch and not report.records:
            self._guess_stamps()
        self._extend_span(batch, part, is_first=not summary.records)
        for totals in (summary, report):
            totals.records += len(batch)
            totals.bad_records += len(batch.failures)

    def _describe(self, batch: Batch) -> None:
        for index, payload in enumerate(with_fields_for_binary(batch).payloads):
            shown = payload[:_SHOWN_BYTES].decode(errors="replace") + "…" * (len(payload) > _SHOWN_BYTES)
            if len(self._report.first_records) < _SHOWN_RECORDS:
                self._report.first_records.append(re.sub(r"\s*\n\s*", " ", shown))
            if batch.is_json(index):
                self._counts.add(batch.documents[index])
            elif len(self._lines) < _DESCRIBED:
                self._lines.append(shown)

    def _guess_stamps(self) -> None:
        if fields := timestamp_fields(self._counts.examples, self._job):
            self._stamps = Stamps(replace(self._job, timestamp=fields[0], timestamp_pattern=None))
        elif pattern := log_patterns(self._lines)[0]:
            self._stamps = Stamps(replace(self._job, timestamp=None, timestamp_pattern=pattern))

    def _extend_span(self, batch: Batch, part: Part, *, is_first: bool) -> None:
        times = batch.times
        if times is None and self._stamps is not None and batch:
            try:
                stamps = self._stamps.read(batch.documents, None if is_first else self._last, part.modified)
                times = [time for time in stamps if time is not None]
                self._last = times[-1] if times else None
            except JobError as error:
                self._stamps, self._span = None, []
                _keep(self._report.notes, str(error))
        with suppress(ValueError):  # no time yet
            known = [*self._span, *(time for time in times or () if time != NO_TIME)]
            self._span = [min(known), max(known)]

    def finished(self) -> Inspection:
        files = self._source.parts()
        report, counts = self._report, self._counts
        report.file_count, report.size = len(files), sum(file.size for file in files)
        report.is_complete &= len(report.files) == len(files)
        formats = Counter(file.format for file in report.files if file.format)
        report.format = max(formats, key=formats.__getitem__, default=None)
        report.described = counts.records
        report.fields = {path: dict(types.most_common()) for path, types in counts.types.items()}
        report.timestamp_fields = timestamp_fields(counts.examples, self._job)
        report.timestamp_pattern, report.record_start = log_patterns(self._lines)
        report.parse = log_format(self._lines)
        if self._job.select is None:
            selectors = [selector for selector, _ in counts.selectors.most_common(5)]
            if report.format == "xml":  # the innermost name finds the repeated element
                report.selectors = [selector.removesuffix("[*]").rpartition(".")[2] for selector in selectors]
            elif report.format in ("json", "jsonl"):
                report.selectors = selectors
            if not report.records and files and (head := self._source.head(files[0])):
                report.selectors = selectors_in_head(head)[:5]
        if (mask := self._source.batcher.mask) and mask.unseen and report.first_records:
            report.first_records = []  # the name may be misspelled, and they would hold the real values
            report.notes.append(f"no record is shown, since none has the field {mask.unseen[0]} to mask")
        if self._span:
            report.start, report.end = map(format_time, self._span)
        return report


def _keep(messages: list[str], message: str) -> None:
    if len(messages) < _MOST_MESSAGES:
        messages.append(message)
