"""Works out a job's outputs from its ports and its destination options."""

from msgspec.structs import replace

from replay_console.core.job.model import Job, OutputSpec

_NATS_OPTIONS = ("server", "local", "context", "subject", "header", "remap", "jetstream", "create_stream")


def names_nats(job: Job) -> bool:
    return any(getattr(job, name) for name in _NATS_OPTIONS)


def output_specs(job: Job, *, has_other_output: bool = False) -> list[OutputSpec]:
    """Every output of the job. A subject left as None means the record's own, else the default."""
    specs = [replace(spec, type=spec.type.lower()) for spec in job.ports.outputs]
    if job.out == "-":
        specs.append(OutputSpec(name="out", type="console", format=job.out_format))
    elif job.out is not None:
        specs.append(OutputSpec(name="out", type="file", path=job.out, format=job.out_format))
    wants_nats = names_nats(job) or not (specs or has_other_output)
    if wants_nats and not any(spec.is_nats for spec in specs):
        specs.insert(0, OutputSpec(name="nats"))
    return [_with_options(spec, job) if spec.is_nats else spec for spec in specs]


def _with_options(spec: OutputSpec, job: Job) -> OutputSpec:
    stream = job.create_stream or spec.create_stream
    return replace(
        spec,
        type="jetstream" if job.jetstream or stream else spec.type,
        subject=spec.subject if job.subject is None else job.subject,
        header=spec.header + job.header,
        create_stream=stream,
    )
