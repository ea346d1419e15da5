"""Spells a job as the equal `play` command."""

import shlex

from msgspec.structs import replace

from replay_console.core.errors import JobError
from replay_console.core.job.files import without_secrets
from replay_console.core.job.model import Job, OutputSpec, options
from replay_console.core.job.ports import Ports


def command_line(job: Job, job_file: str | None = None) -> str:
    """No secret is in it. Several outputs and Addax settings have no options, so they need `job_file`."""
    job = _as_options(without_secrets(job))
    if job.ports.outputs or job.addax is not None:
        if job_file is None:
            raise JobError("options cannot express this job's outputs or columns; save it, and use --job")
        return shlex.join(["replay-console", "play", "--job", job_file])
    words = ["replay-console", "play"]
    words += [f"./{path}" if path.startswith("-") and path != "-" else path for path in job.paths]
    for name, option in options().items():
        value = getattr(job, name)
        if option.type is bool:
            words += [option.flag] * value
        elif job.is_given(name):
            for one in value if option.type is list else [value]:
                words += [option.flag, str(one).removesuffix(".0") if option.type is float else str(one)]
    return shlex.join(words)


def _as_options(job: Job) -> Job:
    """A lone, ordinary NATS output says no more than the destination options do."""
    match job.ports.outputs:
        case [OutputSpec(where=None, map=None, required=True) as spec] if spec.is_nats and job.out is None:
            return replace(
                job,
                ports=Ports(),
                subject=job.subject or spec.subject,
                header=spec.header + job.header,
                jetstream=job.jetstream or spec.traits.acknowledges,
                create_stream=job.create_stream or spec.create_stream,
            )
    return job
