"""An archive's records as a table shows them. Numbers count from 1, over the whole archive.

The archive stays open from one call to the next, so a view should make all its calls in one process.
"""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import islice

from msgspec import Struct, json

from replay_console.core.batch import Batch
from replay_console.core.batch.fields import Field
from replay_console.core.errors import JobError
from replay_console.core.inspection.browser import Browser, whole_archive
from replay_console.core.inspection.finding import own_subject
from replay_console.core.inspection.preview import PreviewMessage, messages_of
from replay_console.core.job.destinations import output_specs
from replay_console.core.job.model import READING_OPTIONS, STAMP_OPTIONS, Job, options_in
from replay_console.core.job.secrets import Secrets
from replay_console.core.routing.route import Route
from replay_console.core.run.checks import check
from replay_console.core.serializers.converting import with_fields_for_binary
from replay_console.core.stages.pipeline import Pipeline

_SHOWN_CHARACTERS = 300
_MOST_MESSAGES = 100  # shown of one record
_MOST_SHAPED_BATCHES = 8  # a --map may have no end of results


class Row(Struct, frozen=True, kw_only=True):
    n: int
    time: int | None
    subject: str | None  # where it would be sent; else its own
    file: str
    line: int
    text: str  # how it begins
    cells: list[str]  # the fields that were asked for; empty where one is missing
    error: str | None  # why it cannot be read or shaped
    kept: bool  # False if the job's --where or --map leaves it out


class Detail(Struct, frozen=True, kw_only=True):
    row: Row
    payload: bytes  # before shaping
    fields: bytes | None  # its JSON, if it has any
    subject: str | None  # its own
    headers: list[tuple[str, str]]
    messages: list[PreviewMessage]  # after shaping, for each output
    errors: list[str]


def rows(
    job: Job, numbers: Sequence[int], fields: Sequence[str] = (), secrets: Secrets | None = None
) -> list[Row]:
    """`numbers` ascend. Those that the archive lacks are left out. Raises JobError."""
    return _as_rows(job, _records(job, numbers, secrets), fields)


def number_at(job: Job, time: int, secrets: Secrets | None = None) -> int | None:
    """The first record whose time is at least `time`, which is where a seek to that time would play from."""
    with _opened.browser(job, secrets) as browser:
        number = browser.number_at(time)
    return None if number is None else number + 1


def detail(job: Job, n: int, secrets: Secrets | None = None) -> Detail:
    """Raises JobError."""
    record = _records(job, [n], secrets)
    if not record:
        raise JobError(f"the archive has no record {n:,}")
    pipeline = Pipeline(Job(**job.given((*options_in("shape"), "retime", *STAMP_OPTIONS))))
    shaped = pipeline.at_send(_shaped(pipeline, record).cut(0, _MOST_MESSAGES), time.time_ns())
    specs = output_specs(job)
    messages, failures = messages_of(shaped, specs, [Route(spec, job) for spec in specs], [0] * len(shaped))
    is_readable = not (record.errors and record.errors[0])
    return Detail(
        row=_as_rows(job, record, ())[0],
        payload=record.payloads[0],
        fields=record.documents[0] if is_readable and record.is_json(0) else None,
        subject=own_subject(record, 0),
        headers=record.header_fields(0),
        messages=messages,
        errors=[failure.error for failure in (*shaped.failures, *failures)],
    )


def close_archive() -> None:
    """The next call opens the archive afresh, and so sees files that have changed."""
    _opened.close()


class _Opened:
    """Keeps the browser for as long as jobs differ only in what they do with the records."""

    def __init__(self) -> None:
        self._browser: Browser | None = None
        self._key: object = None

    @contextmanager
    def browser(self, job: Job, secrets: Secrets | None) -> Iterator[Browser]:
        job = whole_archive(job)
        given = job.given((*options_in("source", "connection"), "sort", *READING_OPTIONS, *STAMP_OPTIONS))
        keeps_real_values = bool(job.mask) and job.where is not None  # --where sees them
        key = job.paths, given, secrets, keeps_real_values
        if self._browser is None or key != self._key:
            self.close()
            self._browser, self._key = Browser(check(job), secrets), key
        try:
            yield self._browser
        except BaseException:  # it may have stopped anywhere
            self.close()
            raise

    def close(self) -> None:
        browser, self._browser = self._browser, None
        if browser is not None:
            browser.close()


_opened = _Opened()


def _records(job: Job, numbers: Sequence[int], secrets: Secrets | None) -> Batch:
    with _opened.browser(job, secrets) as browser:
        return Batch.join(list(browser.records([n - 1 for n in numbers if n > 0])))


def _shaped(pipeline: Pipeline, records: Batch) -> Batch:
    batches = list(islice(pipeline.apply(iter([records.readable()])), _MOST_SHAPED_BATCHES))
    return replace(
        Batch.join(batches),
        failures=[failure for batch in batches for failure in batch.failures],
        filtered=[number for batch in batches for number in batch.filtered],
    )


def _as_rows(job: Job, records: Batch, fields: Sequence[str]) -> list[Row]:
    if not records:
        return []
    shaped = _shaped(Pipeline(Job(**job.given({*options_in("shape")} - {"window"}))), records)
    errors, filtered = {failure.number: failure.error for failure in shaped.failures}, set(shaped.filtered)
    specs = [spec for spec in output_specs(job) if spec.is_nats][:1]
    messages, _ = messages_of(shaped, specs, [Route(spec, job) for spec in specs], range(len(shaped)))
    subjects = {shaped.number(message.due): message.subject for message in reversed(messages)}
    shown = with_fields_for_binary(records).payloads
    columns = [list(map(_cell, Field(name).raw(records.documents))) for name in fields]
    return [
        Row(
            n=number + 1,
            time=records.time(at),
            subject=subjects.get(number) or own_subject(records, at),
            file=records.origins[at].name,
            line=records.lines[at],
            text=_beginning(shown[at]),
            cells=[column[at] for column in columns],
            error=errors.get(number),
            kept=number not in filtered,
        )
        for at, number in enumerate(records.numbers or ())
    ]


def _beginning(data: bytes) -> str:
    return data[: 4 * _SHOWN_CHARACTERS].decode(errors="replace")[:_SHOWN_CHARACTERS]


def _cell(value: bytes) -> str:
    """A string without its quotes, and any other value as the record spells it."""
    if value.startswith(b'"'):
        with suppress(ValueError):  # half a surrogate pair
            return json.decode(value, type=str)[:_SHOWN_CHARACTERS]
    return _beginning(value)
