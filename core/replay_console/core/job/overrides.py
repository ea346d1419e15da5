"""Applies options to a job. The options win."""

from typing import Any

from msgspec.structs import replace

from replay_console.core.job.destinations import names_nats
from replay_console.core.job.model import Job
from replay_console.core.job.model import options as job_options


def override(job: Job, **options: Any) -> Job:
    blank = Job()
    cleared = {
        replaced: getattr(blank, replaced)
        for name, option in job_options().items()
        if options.get(name) not in (None, False)
        for replaced in option.about.replaces
    }
    if job.addax is not None and job.out == "-" and names_nats(replace(blank, **options)):
        cleared |= {"out": None, "out_format": None}
    return replace(job, **cleared | options)
