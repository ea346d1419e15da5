"""Chooses a job's pace."""

from collections.abc import Iterable
from fractions import Fraction

from replay_console.core.errors import JobError
from replay_console.core.job.model import DEFAULT_INTERVAL, Job, OutputSpec
from replay_console.core.pacing.pace import Pace, exactly
from replay_console.core.pacing.ramp import Ramp
from replay_console.core.sources.choice import traits_of
from replay_console.core.system.units import SECOND, parse_duration


def check_pace(job: Job) -> None:
    """Raises JobError for what is wrong with it, whatever the archive holds."""
    if job.rate is not None and job.rate < 1e-9 and job.ramp is None:
        raise JobError("--rate must be more than 0, unless a --ramp starts there", "rate")
    if job.duration is not None and not parse_duration(job.duration):
        raise JobError("--duration must be more than 0", "duration")
    pace_of(job, (), is_timed=True)


def pace_of(job: Job, outputs: Iterable[OutputSpec], *, is_timed: bool) -> Pace:
    """`is_timed` says that the records have times. Raises JobError."""
    is_paced = any(output.traits.is_paced for output in outputs)
    if job.ramp is not None:
        return Ramp.parse(job.ramp, job.rate or 0)
    if job.rate:
        return Pace(rate=exactly(job.rate))
    if job.interval is not None:
        interval = parse_duration(job.interval, "interval")
        return Pace(rate=Fraction(SECOND, interval) if interval else None)
    if job.speed is not None and not is_timed:
        raise JobError("--speed needs --timestamp or --timestamp-pattern; without one, use --rate", "speed")
    if job.has_timestamp or job.speed is not None or (is_timed and is_paced):
        return Pace(speed=exactly(job.speed or 1))
    if traits_of(job).is_endless or job.addax is not None or not is_paced:
        return Pace()
    return Pace(rate=Fraction(SECOND, parse_duration(DEFAULT_INTERVAL)), is_default=True)
