"""Lays options over a job. Options win."""

from typing import Any

from msgspec.structs import replace

from replay_console.core.job.destinations import names_nats
from replay_console.core.job.model import Job

# Giving one of the first clears all of the second, because together they are one choice.
_RIVALS = (
    (("interval", "rate"), ("interval", "rate", "speed")),
    (("timestamp", "timestamp_pattern", "speed"), ("interval", "rate")),
    (("timestamp", "timestamp_pattern"), ("timestamp", "timestamp_pattern")),
    (("loop", "repeat"), ("loop", "repeat")),
    (("server", "local", "context"), ("server", "local")),
    (("local",), ("context",)),
)


def override(job: Job, **options: Any) -> Job:
    blank = Job()
    cleared = {
        name: getattr(blank, name)
        for choice, rivals in _RIVALS
        if any(options.get(name) not in (None, False) for name in choice)
        for name in rivals
    }
    if job.addax is not None and job.out == "-" and names_nats(replace(blank, **options)):
        cleared |= {"out": None, "out_format": None}
    return replace(job, **cleared | options)
