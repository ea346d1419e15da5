"""What a recorder may be asked for."""

import os
from typing import Any, Self

import msgspec
from msgspec import Struct

from replay_console.core.cursor import NO_TIME
from replay_console.core.errors import JobError
from replay_console.core.job.model import Job, Moment
from replay_console.core.nats.streams import check_stream_name
from replay_console.core.nats.subjects import check_pattern
from replay_console.core.sources.base import NEVER
from replay_console.core.system.units import parse_duration
from replay_console.core.timeline.slicing import Slice


class RecordOptions(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """docs/recording.md describes each."""

    out: str
    subject: str | list[str] | None = None
    stream: str | None = None
    limit: int | None = None
    duration: str | None = None
    until_idle: str | None = None
    to_end: bool = False
    from_: Moment = None
    to: Moment = None
    timezone: str = "UTC"
    mask: str | list[str] = []
    drop_header: list[str] = []
    expect: int | None = None
    summary: str | None = None
    overwrite: bool = False

    @classmethod
    def checked(cls, **values: Any) -> Self:
        """Raises JobError."""
        try:
            options = msgspec.convert(msgspec.to_builtins(values, enc_hook=os.fspath), cls)
        except (msgspec.ValidationError, TypeError) as error:
            problem, _, name = str(error).removesuffix("`").partition(" - at `$.")
            raise JobError(f"{name}: {problem}" if name else problem, name or None) from None
        options._check()
        return options

    @property
    def subjects(self) -> list[str]:
        return [self.subject] if isinstance(self.subject, str) else list(dict.fromkeys(self.subject or ()))

    @property
    def has_end(self) -> bool:
        return self.to_end or (self.limit, self.duration, self.until_idle, self.to) != (None,) * 4

    def times(self, near: int | None) -> tuple[int, int]:
        """From --from up to --to. A time with no date is taken to be `near`. Raises JobError."""
        if self.from_ is None and self.to is None:
            return NO_TIME, NEVER
        times = Slice(Job(from_=self.from_, to=self.to, timezone=self.timezone), near)
        return times.start, times.end

    def _check(self) -> None:
        if not self.subjects and self.stream is None:
            raise JobError("name a subject to record, or a stream with --stream", "subject")
        for subject in self.subjects:
            check_pattern(subject, "subject")
        check_stream_name(self.stream, "stream")
        for name, count in (("limit", self.limit), ("expect", self.expect)):
            if count is not None and count < 0:
                raise JobError(f"--{name} must be at least 0, not {count}", name)
        for name, duration in (("duration", self.duration), ("until_idle", self.until_idle)):
            if duration is not None:
                parse_duration(duration, name)
        if self.to_end and self.stream is None:
            raise JobError("--to-end needs --stream", "to_end")
        if self.summary is not None and os.path.realpath(self.summary) == os.path.realpath(self.out):
            raise JobError(f"--summary {self.summary}: the capture is written there", "summary")
