"""Applies options to a job. The options win."""

from typing import Any

from msgspec.structs import replace

from replay_console.core.job.destinations import names_nats
from replay_console.core.job.model import Job
from replay_console.core.job.model import options as job_options


def override(job: Job, **options: Any) -> Job:
    given = (option for name, option in job_options().items() if options.get(name) not in (None, False))
    cleared = [name for option in given for name in option.about.replaces]
    if job.addax is not None and job.out == "-" and names_nats(Job(**options)):
        cleared += ["out", "out_format"]
    for name in options.keys() & {"mask", "drop_header"}:  # to replace these would let hidden values out
        both = getattr(job, name), options[name]
        options[name] = [one for names in both for one in ([names] if isinstance(names, str) else names)]
    return replace(job.without(cleared), **options)
