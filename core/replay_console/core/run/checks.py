"""Finds what is wrong with a job. `check` touches neither the disk nor the network."""

import math
import os
from collections import Counter

from msgspec.structs import replace

from replay_console.core.errors import JobError
from replay_console.core.job.destinations import output_specs
from replay_console.core.job.files import well_typed
from replay_console.core.job.model import Job, options, options_in
from replay_console.core.pacing.choice import check_pace
from replay_console.core.readers.formats import Formats
from replay_console.core.routing.route import Route
from replay_console.core.serializers.choice import serializer_for
from replay_console.core.sources.batching.batcher import Batcher
from replay_console.core.sources.choice import traits_of
from replay_console.core.stages.pipeline import Pipeline
from replay_console.core.system.plugins import plugin_names
from replay_console.core.system.units import parse_duration, parse_size
from replay_console.core.timeline.slicing import Slice
from replay_console.core.timeline.timeline import Timeline

_HAS_NUL = "a file's name cannot hold a NUL character"


def check(job: Job) -> Job:
    """Raises JobError, with the field at fault.

    Returns the job with path objects turned into text, and `~` expanded in the files beside its outputs.
    """
    job = well_typed(job)
    _check_values(job)
    _check_combinations(job)
    check_pace(job)
    Batcher(job)
    if job.format is not None:
        Formats(job, is_endless=traits_of(job).is_endless).reader(job.format.lower())
    Slice(job)
    Pipeline(job)
    for spec in output_specs(job):
        Route(spec, job)
    if job.junit == "-":
        raise JobError("--junit needs a file name", "junit")
    if job.given(options_in("check")):
        from replay_console.core.observing.options import check_observing

        check_observing(job)
    if not any(job.paths):
        raise JobError("the job names no file to play", "path")
    written = job.given(name for name, option in options().items() if option.about.is_written)
    return replace(job, **{name: os.path.expanduser(path) for name, path in written.items()})


def check_against_source(job: Job, timeline: Timeline) -> None:
    """Raises JobError for an option that needs what the opened source does not have."""
    for name in job.given(options()):
        option = options()[name]
        if option.about.needs_times and not timeline.is_timed:
            raise JobError(f"{option.flag} needs --timestamp or --timestamp-pattern", name)
        if option.about.needs_files and timeline.traits.is_read_once:
            raise JobError(f"{option.flag} needs files, since a pipe can be read only once", name)


def _check_values(job: Job) -> None:
    if "\0" in "".join(job.paths):
        raise JobError(_HAS_NUL, "path")
    for name, option in options().items():
        value, about = getattr(job, name), option.about
        if value is None:
            continue
        if about.kind == "duration":
            parse_duration(value, name)
        if about.kind == "size":
            parse_size(value, name)
        if about.kind == "file" and not value:
            raise JobError(f"{option.flag} needs a file name", name)
        if about.kind == "file" and "\0" in value:
            raise JobError(_HAS_NUL, name)
        if about.most is not None and value > about.most:
            raise JobError(f"{option.flag} must be at most {about.most}, not {value}", name)
        if about.least is not None and not about.least <= value < math.inf:
            bound = "more than 0" if 0 < about.least < 1 else f"at least {about.least}"
            raise JobError(f"{option.flag} must be {bound}, not {value}", name)
        if about.choices and value.lower() not in (names := about.choice_names()):
            raise JobError(f"{value!r} is not one of {', '.join(names)}", name)


def _check_combinations(job: Job) -> None:
    for name in job.given(options()):
        option = options()[name]
        for other in option.about.excludes:
            if job.is_given(other):
                raise JobError(f"{option.flag} and {options()[other].flag} cannot be used together", name)
        for other in option.about.needs:
            if not job.is_given(other):
                raise JobError(f"{option.flag} needs {options()[other].flag}", name)
    if job.fault_log == "-":
        raise JobError("--fault-log needs a file; /dev/stdout prints it", "fault_log")
    if job.retime and not job.has_timestamp:
        raise JobError("--retime needs --timestamp or --timestamp-pattern, to find the stamp", "retime")
    specs = output_specs(job)
    for name, count in Counter(spec.name for spec in specs).items():
        if count > 1:
            raise JobError(f"{count} outputs are named {name!r}; give each its own name", "ports")
    corrupts = any(text.strip().lower().startswith("corrupt") for text in job.fault)
    for spec in specs:
        if (
            corrupts
            and not spec.traits.is_paced
            and serializer_for(spec.format, spec.path or "").needs_valid_json
        ):
            raise JobError(
                "--fault corrupt makes invalid JSON, which only jsonl and text files can hold", "fault"
            )
        if spec.type not in (types := plugin_names("outputs")):
            raise JobError(
                f"output {spec.name!r}: type {spec.type!r} is not one of {', '.join(types)}", "ports"
            )
