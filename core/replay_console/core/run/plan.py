"""A job that is ready to play: checked, its files found, its pace and outputs chosen."""

import os
from collections.abc import Callable, Generator
from contextlib import closing
from functools import partial
from itertools import takewhile
from pathlib import Path

from msgspec.structs import replace

from replay_console.core.archive.paths import would_read
from replay_console.core.batch import Batch
from replay_console.core.cursor import Cursor
from replay_console.core.errors import JobError
from replay_console.core.job.destinations import output_specs
from replay_console.core.job.model import Job, OutputSpec, options
from replay_console.core.job.secrets import Secrets
from replay_console.core.pacing.choice import pace_of
from replay_console.core.routing.route import Route
from replay_console.core.run.checks import check, check_against_source
from replay_console.core.run.outcome_files import may_replace
from replay_console.core.sources.choice import open_source, traits_of
from replay_console.core.stages.pipeline import Pipeline
from replay_console.core.system.units import parse_duration
from replay_console.core.system.workers import Workers
from replay_console.core.timeline.slicing import Target
from replay_console.core.timeline.timeline import Timeline

# Larger blocks are faster, but no control is obeyed while one is worked on.
_LARGE_BLOCK = 1024 * 1024


def _is_light(spec: OutputSpec) -> bool:
    return spec.traits.is_light and not (spec.where or spec.map)


def _absolute(path: str) -> str:
    return os.path.abspath(os.path.expanduser(path))


class Plan:
    def __init__(
        self, job: Job, function: Callable[..., object] | None = None, secrets: Secrets | None = None
    ) -> None:
        """`function` is one more output. Raises JobError."""
        self.function = function
        job = check(job)
        if job.dry_run and traits_of(job).is_endless:  # count what is there now
            pace = {} if job.interval or job.rate or job.has_timestamp else {"interval": "0"}
            job = replace(job, follow=False, from_end=False, checkpoint=None, **pace)
        self.job = job = replace(job, pause_when=None) if job.dry_run else job
        self.workers = Workers(job.workers)
        self.timeline = Timeline(open_source(job, secrets, self.workers))
        self.specs = self._output_specs()
        self.pipeline = Pipeline(job, order_may_change=self.timeline.traits.order_may_change)
        self.routes = [Route(spec, job) for spec in self.specs]
        self.pace = pace_of(job, self.specs, is_timed=self.timeline.is_timed)
        self.max_gap = None if job.max_gap is None else parse_duration(job.max_gap)
        has_rate = job.rate is not None or job.ramp is not None
        self.loop_pause = parse_duration(job.loop_pause or ("0" if has_rate else "1s"))
        ends = [self.pace.length, job.duration and parse_duration(job.duration)]
        self.duration = min((end for end in ends if isinstance(end, int)), default=None)
        fills_ramp = self.pace.length is not None and not self.timeline.traits.is_live
        self.passes = job.repeat or (None if job.loop or fills_ramp else 1)
        self._check_against_files()
        self.mask = self.timeline.source.batcher.mask
        if self.mask is not None:
            self.mask.use_drawn_key(os.urandom(16).hex())
        self.timeline.check_mask()
        is_shaped = job.where or job.map or job.pause_when or job.mask
        if self.pace.is_flat_out and all(map(_is_light, self.specs)) and not is_shaped:
            self.timeline.block_size = _LARGE_BLOCK

    def batches(
        self,
        cursor: Cursor | None = None,
        target: Target | None = None,
        until: Callable[[], bool] = lambda: False,
    ) -> Generator[Batch]:
        """One pass of messages: the timeline, sliced and shaped. The records end early once `until` holds."""
        with closing(self.timeline.batches(cursor, target)) as read:
            records = read if self.mask is None else self.mask.apply(read, self.workers)
            numbered = map(
                partial(self._in_pass, cursor or Cursor()), takewhile(lambda _: not until(), records)
            )
            yield from self.pipeline.apply(numbered, self.workers)

    def looking_ahead(self) -> closing[Generator[Batch]]:
        """The records from the start, not yet sliced or shaped, for a check before the run."""
        return closing(self.timeline.unsorted(Cursor(), inline=True))

    def next_pass(self, start: Cursor, end: Cursor) -> Cursor:
        """From the cursors at the start and the end of a pass."""
        earlier = start.earlier_records + max(end.number - self._skipped, 0)
        return Cursor(run_id=start.run_id, pass_index=start.pass_index + 1, earlier_records=earlier)

    @property
    def _skipped(self) -> int:
        return 0 if self.timeline.slice.is_timed else self.job.skip

    def _in_pass(self, start: Cursor, batch: Batch) -> Batch:
        batch.pass_index, batch.seq_offset = start.pass_index, start.earlier_records - self._skipped
        return batch

    @property
    def may_be_piped_capture(self) -> bool:
        """If so, only the first record tells the subjects and the pace."""
        return self.timeline.traits.is_read_once and (
            self.job.format is None or self.timeline.traits.is_timed
        )

    def close(self) -> None:
        self.timeline.close()
        self.workers.close()

    def _output_specs(self) -> list[OutputSpec]:
        return output_specs(self.job, has_function=self.function is not None)

    def _check_against_files(self) -> None:
        job = self.job
        check_against_source(job, self.timeline)
        for stage in self.pipeline.stages:
            if stage.needs_times and not self.timeline.is_timed:
                flag = options()[stage.needs_times].flag
                raise JobError(
                    f"a {flag} of time needs --timestamp or --timestamp-pattern", stage.needs_times
                )
        if job.remap and not (self.timeline.has_own_subjects or self.timeline.traits.is_live):
            raise JobError("--remap renames the subjects of a capture; use --subject", "remap")
        written = {_absolute(spec.path) for spec in self.specs if spec.path}
        for name, option in options().items():
            if not option.about.is_written or (path := getattr(job, name)) in (None, "-"):
                continue
            flag = option.flag
            if os.path.abspath(path) in written:
                raise JobError(f"{flag} {path}: the job already writes something else there", name)
            if os.path.abspath(path) in map(_absolute, job.paths):
                raise JobError(f"{flag} {path}: that file is being played", name)
            is_report = name == "junit" or (name == "summary" and not may_replace(path, name))
            if is_report and would_read(job, Path(path)):
                raise JobError(f"{flag} {path}: that file is part of the archive", name)
            if not Path(path).parent.is_dir() or Path(path).is_dir():
                raise JobError(f"{flag} {path}: not a file in a folder that exists", name)
            written.add(os.path.abspath(path))
